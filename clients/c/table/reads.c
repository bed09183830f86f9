/* Gets, scans and splits. */
#include "clients/c/columns.h"
#include "clients/c/owned.h"
#include "clients/c/table/messages.h"

typedef struct {
  const dk_read_options *options;
  dk_batch_visitor *visit;
  void *context;
  dk_table_batch batch; /* whose fields outlive the first reply, in `arena` */
  dk_arena *arena;
  const dk_table_slice *keys; /* of a get */
} batch_reader;

static Dimkey__V1__ReadOptions *options_to_wire(const dk_read_options *options,
                                                const dk_key_options *text, dk_arena *arena) {
  Dimkey__V1__ReadOptions *message = DK_MESSAGE_NEW(arena, read_options);
  message->n_select = options->select.count;
  message->select = (char **)options->select.items;
  message->versions = options->versions;
  message->text_options = dk_key_options_to_text(text, arena);
  if (options->as_of_micros != nullptr || options->as_of != nullptr) {
    message->as_of = DK_MESSAGE_NEW(arena, as_of);
    message->as_of->micros = options->as_of_micros == nullptr ? 0 : *options->as_of_micros;
    /* The wire takes an empty time for none; a blank one is refused. */
    const bool is_empty = options->as_of != nullptr && options->as_of[0] == '\0';
    message->as_of->time = (char *)(is_empty ? " " : options->as_of);
  }
  return message;
}

static dk_status read_positions(batch_reader *reader, const Dimkey__V1__ScanReply *reply,
                                dk_arena *arena, dk_error *error) {
  size_t *positions = DK_ARENA_NEW(arena, size_t, reply->n_key_positions);
  bool valid = reply->n_key_positions == reader->batch.rows;
  for (size_t row = 0; row < reply->n_key_positions; row++) {
    valid &= reply->key_positions[row] < reader->keys->rows;
    positions[row] = reader->keys->first + reply->key_positions[row];
  }
  reader->batch.key_positions = positions;
  return valid ? DK_OK : dk_fail(error, DK_IO, "the server's rows do not match the keys asked for");
}

static dk_status visit_reply(void *context, const void *message, dk_error *error) {
  batch_reader *reader = context;
  const Dimkey__V1__ScanReply *reply = message;
  dk_table_batch *batch = &reader->batch;
  if (batch->fields == nullptr) {
    dk_column_definition *fields =
        dk_column_definitions_from_wire(reply->fields, reply->n_fields, reader->arena);
    for (size_t i = 0; i < reply->n_fields; i++) {
      fields[i].name = dk_arena_copy_string(reader->arena, fields[i].name);
    }
    *batch = (dk_table_batch){reply->n_fields, fields};
  }
  if (reply->rows == nullptr || reply->rows->n_columns != batch->field_count ||
      batch->field_count == 0) {
    return dk_fail(error, DK_IO, "the server's rows do not match its fields");
  }
  DK_AUTO_ARENA arena = {};
  dk_column *columns = nullptr;
  DK_TRY(dk_columns_from_wire(reply->rows->columns, batch->field_count, &arena, &columns, error));
  batch->columns = columns;
  batch->rows = columns[0].rows;
  DK_TRY(reader->keys == nullptr ? DK_OK : read_positions(reader, reply, &arena, error));
  return reader->visit(reader->context, batch, error);
}

static dk_status send_get(dk_client *client, const dk_table_slice *slice, void *context,
                          dk_error *error) {
  batch_reader *reader = context;
  reader->keys = slice;
  Dimkey__V1__GetRequest request = DIMKEY__V1__GET_REQUEST__INIT;
  request.table = (char *)slice->all->table;
  request.n_keys = slice->all->count;
  request.keys = slice->columns;
  request.options = options_to_wire(reader->options, slice->all->text, slice->arena);
  return dk_client_read(client, DK_RPC(tables, Get), &request, visit_reply, reader, error);
}

dk_status dk_client_table_get(dk_client *client, const dk_table_rows *keys,
                              const dk_read_options *options, dk_batch_visitor *visit,
                              void *context, dk_error *error) {
  static const dk_read_options defaults;
  DK_AUTO_ARENA arena = {};
  batch_reader reader = {options == nullptr ? &defaults : options, visit, context, .arena = &arena};
  return dk_send_slices(client, keys, false, send_get, &reader, error);
}

static dk_status query_to_wire(const dk_table_query *query, dk_arena *arena,
                               Dimkey__V1__ScanRequest **request_out, dk_error *error) {
  Dimkey__V1__ScanRequest *request = *request_out = DK_MESSAGE_NEW(arena, scan_request);
  request->table = (char *)query->table;
  request->options = options_to_wire(&query->read, query->text, arena);
  request->options->cells = query->cells;
  request->limit = query->limit;
  request->no_pushdown = query->no_pushdown;
  if (query->split != nullptr) {
    request->split = DK_MESSAGE_NEW(arena, key_range);
    request->split->from = dk_bytes_to_wire(query->split->from);
    request->split->to = dk_bytes_to_wire(query->split->to);
  }
  request->n_where = query->where_count;
  request->where = DK_ARENA_NEW(arena, Dimkey__V1__Predicate *, query->where_count);
  for (size_t i = 0; i < query->where_count; i++) {
    const dk_predicate *given = &query->where[i];
    DK_TRY(dk_column_check(&given->values, error));
    request->where[i] = DK_MESSAGE_NEW(arena, predicate);
    request->where[i]->field = (char *)given->field;
    request->where[i]->comparison = (Dimkey__V1__Comparison)given->comparison;
    request->where[i]->values =
        dk_slice_to_wire(&given->values, (dk_row_span){0, given->values.rows}, arena);
  }
  return DK_OK;
}

/* Patient, since a dimension's sorted rows may have to be built first. */
dk_status dk_client_table_scan(dk_client *client, const dk_table_query *query,
                               dk_batch_visitor *visit, void *context, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__ScanRequest *request = nullptr;
  DK_TRY(query_to_wire(query, &arena, &request, error));
  batch_reader reader = {.visit = visit, .context = context, .arena = &arena};
  return dk_client_read(client, DK_PATIENT_RPC(tables, Scan), request, visit_reply, &reader, error);
}

static dk_status keep_explanation(void *context, const void *message, dk_error *error) {
  (void)error;
  const Dimkey__V1__Explanation *given = ((const Dimkey__V1__ScanReply *)message)->explanation;
  if (given != nullptr) {
    given = dk_message_copy(given, dk_owned_arena(context));
    *(dk_explanation *)context =
        (dk_explanation){{given->n_ranges, (const char *const *)given->ranges},
                         given->range_count,
                         given->index,
                         given->rows_read,
                         given->rows_returned};
  }
  return DK_OK;
}

static dk_status fetch_explanation(dk_client *client, const dk_table_query *query,
                                   dk_explanation *explanation, dk_error *error) {
  Dimkey__V1__ScanRequest *request = nullptr;
  DK_TRY(query_to_wire(query, dk_owned_arena(explanation), &request, error));
  request->explain = true;
  DK_TRY(dk_client_read(client, DK_PATIENT_RPC(tables, Scan), request, keep_explanation,
                        explanation, error));
  return explanation->index != nullptr ? DK_OK
                                       : dk_fail(error, DK_IO, "the server did not explain");
}

dk_status dk_client_table_explain(dk_client *client, const dk_table_query *query,
                                  dk_explanation **explanation, dk_error *error) {
  dk_explanation *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(fetch_explanation(client, query, made, error), made, explanation);
}

static dk_status fetch_splits(dk_client *client, const dk_table_query *query, uint32_t count,
                              dk_split_list *list, dk_error *error) {
  dk_arena *arena = dk_owned_arena(list);
  Dimkey__V1__SplitRequest request = DIMKEY__V1__SPLIT_REQUEST__INIT;
  request.count = count;
  DK_TRY(query_to_wire(query, arena, &request.scan, error));
  const Dimkey__V1__SplitReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_PATIENT_RPC(tables, Split), &request, arena, &reply, error));
  dk_split *items = DK_ARENA_NEW(arena, dk_split, reply->n_splits);
  for (size_t i = 0; i < reply->n_splits; i++) {
    items[i] = (dk_split){dk_bytes_from_wire(reply->splits[i]->from),
                          dk_bytes_from_wire(reply->splits[i]->to)};
  }
  *list = (dk_split_list){reply->n_splits, items};
  return DK_OK;
}

dk_status dk_client_table_split(dk_client *client, const dk_table_query *query, uint32_t count,
                                dk_split_list **splits, dk_error *error) {
  dk_split_list *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(fetch_splits(client, query, count, made, error), made, splits);
}
