/* Writing to tables. Each sender's context is where its answer goes. */
#include "clients/c/table/messages.h"

static dk_status check_answer_count(const dk_table_slice *slice, size_t count, dk_error *error) {
  return count == slice->rows ? DK_OK : dk_fail(error, DK_IO, "the server did not answer each row");
}

/* Each may be NULL. */
typedef struct {
  uint64_t *replaced;
  uint64_t *dropped;
} put_counts;

static void add_count(uint64_t *total, const dk_table_slice *slice, uint64_t count) {
  if (total != nullptr) {
    *total = (slice->first == 0 ? 0 : *total) + count;
  }
}

static dk_status send_put(dk_client *client, const dk_table_slice *slice, void *context,
                          dk_error *error) {
  const put_counts *counts = context;
  Dimkey__V1__PutRequest request = DIMKEY__V1__PUT_REQUEST__INIT;
  request.table = (char *)slice->all->table;
  request.n_names = slice->all->names == nullptr ? 0 : slice->all->count;
  request.names = (char **)slice->all->names;
  request.n_columns = slice->all->count;
  request.columns = slice->columns;
  request.text_options = dk_key_options_to_text(slice->all->text, slice->arena);
  request.request_id = slice->request_id;
  request.count_replaced = counts->replaced != nullptr;
  request.count_dropped = counts->dropped != nullptr;
  const Dimkey__V1__PutReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(tables, Put), &request, slice->arena, &reply, error));
  add_count(counts->replaced, slice, reply->replaced);
  add_count(counts->dropped, slice, reply->dropped);
  return DK_OK;
}

dk_status dk_client_table_put(dk_client *client, const dk_table_rows *rows, uint64_t *replaced,
                              dk_error *error) {
  return dk_send_slices(client, rows, true, send_put, &(put_counts){.replaced = replaced}, error);
}

dk_status dk_client_table_put_versions(dk_client *client, const dk_table_rows *rows,
                                       uint64_t *dropped, dk_error *error) {
  return dk_send_slices(client, rows, true, send_put, &(put_counts){.dropped = dropped}, error);
}

static dk_status send_delete(dk_client *client, const dk_table_slice *slice, void *context,
                             dk_error *error) {
  uint64_t *deleted = context;
  Dimkey__V1__DeleteRequest request = DIMKEY__V1__DELETE_REQUEST__INIT;
  request.table = (char *)slice->all->table;
  request.n_keys = slice->all->count;
  request.keys = slice->columns;
  request.text_options = dk_key_options_to_text(slice->all->text, slice->arena);
  request.request_id = slice->request_id;
  const Dimkey__V1__DeleteReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(tables, Delete), &request, slice->arena, &reply, error));
  add_count(deleted, slice, reply->deleted);
  return DK_OK;
}

dk_status dk_client_table_delete(dk_client *client, const dk_table_rows *keys, uint64_t *deleted,
                                 dk_error *error) {
  return dk_send_slices(client, keys, true, send_delete, deleted, error);
}

static dk_status send_increment(dk_client *client, const dk_table_slice *slice, void *values,
                                dk_error *error) {
  Dimkey__V1__IncrementRequest request = DIMKEY__V1__INCREMENT_REQUEST__INIT;
  request.table = (char *)slice->all->table;
  request.n_columns = slice->all->count;
  request.columns = slice->columns;
  request.request_id = slice->request_id;
  const Dimkey__V1__IncrementReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(tables, Increment), &request, slice->arena, &reply, error));
  DK_TRY(check_answer_count(slice, reply->n_values, error));
  for (size_t row = 0; row < slice->rows; row++) {
    ((int64_t *)values)[slice->first + row] = reply->values[row];
  }
  return DK_OK;
}

dk_status dk_client_table_increment(dk_client *client, const dk_table_rows *rows, int64_t *values,
                                    dk_error *error) {
  return dk_send_slices(client, rows, true, send_increment, values, error);
}

static dk_status send_check_and_put(dk_client *client, const dk_table_slice *slice, void *applied,
                                    dk_error *error) {
  Dimkey__V1__CheckAndPutRequest request = DIMKEY__V1__CHECK_AND_PUT_REQUEST__INIT;
  request.table = (char *)slice->all->table;
  request.n_columns = slice->all->count;
  request.columns = slice->columns;
  request.request_id = slice->request_id;
  const Dimkey__V1__CheckAndPutReply *reply = nullptr;
  DK_TRY(
      dk_client_call(client, DK_RPC(tables, CheckAndPut), &request, slice->arena, &reply, error));
  DK_TRY(check_answer_count(slice, reply->n_applied, error));
  for (size_t row = 0; row < slice->rows; row++) {
    ((bool *)applied)[slice->first + row] = reply->applied[row];
  }
  return DK_OK;
}

dk_status dk_client_table_check_and_put(dk_client *client, const dk_table_rows *rows, bool *applied,
                                        dk_error *error) {
  return dk_send_slices(client, rows, true, send_check_and_put, applied, error);
}
