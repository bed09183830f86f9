#include "keystore/table/indexer.h"
#include "keystore/table/writes.h"
#include "service/handlers/entries.h"
#include "service/handlers/table_load.h"
#include "service/handlers/table_reads.h"
#include "service/handlers/table_specs.h"

static dk_status create(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__TableSpec *spec = message;
  /* A job may repeat its definition without admin rights once the table is there. */
  DK_TRY(dk_call_require(call, DK_RIGHT_READ, spec->name));
  dk_entry *entry = dk_catalog_find(call->keystore, spec->name);
  const bool missing = entry == nullptr;
  DK_TRY(missing ? dk_call_require(call, DK_RIGHT_ADMIN, spec->name) : DK_OK);
  dk_table table;
  DK_TRY(dk_table_from_wire(spec, call->arena, &table, call->error));
  DK_TRY(missing ? dk_table_create(call->keystore, spec->name, &table, &entry, call->error)
                 : DK_OK);
  DK_TRY(dk_table_check_alike(entry, &table, call->error));
  if (missing) {
    dk_call_audit(call, "created table %s", entry->name);
  }
  dk_relation_to_wire(entry, call->arena, reply);
  return DK_OK;
}

static dk_status describe(dk_call *call, const void *message, void *reply) {
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find_relation(call, ((const Dimkey__V1__TableName *)message)->name, &entry));
  dk_relation_to_wire(entry, call->arena, reply);
  return DK_OK;
}

static int compare_names(const void *a, const void *b) {
  return strcasecmp((*(dk_entry *const *)a)->name, (*(dk_entry *const *)b)->name);
}

static dk_status list(dk_call *call, const void *request, void *reply_message) {
  (void)request;
  Dimkey__V1__ListTablesReply *reply = reply_message;
  DK_AUTO_BUFFER entries = {};
  dk_buffer_reserve(&entries, 1); /* qsort takes no NULL */
  dk_call_list(call, &dk_table_kind, &entries);
  dk_call_list(call, &dk_dimension_kind, &entries);
  reply->n_tables = DK_BUFFER_COUNT(&entries, dk_entry *);
  qsort(entries.data, reply->n_tables, sizeof(dk_entry *), compare_names);
  reply->tables = DK_ARENA_NEW(call->arena, Dimkey__V1__Table *, reply->n_tables);
  for (size_t i = 0; i < reply->n_tables; i++) {
    reply->tables[i] = DK_MESSAGE_NEW(call->arena, table);
    dk_relation_to_wire(DK_BUFFER_ITEMS(&entries, dk_entry *)[i], call->arena, reply->tables[i]);
  }
  return DK_OK;
}

static dk_status send_progress(void *context, uint64_t rows, dk_error *error) {
  (void)error; /* it is the call's */
  Dimkey__V1__IndexProgress progress = DIMKEY__V1__INDEX_PROGRESS__INIT;
  progress.rows = rows;
  return dk_call_send(context, &progress);
}

static dk_status create_index(dk_call *call, const void *message, void *reply) {
  (void)reply;
  const Dimkey__V1__CreateIndexRequest *request = message;
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, &dk_table_kind, request->table, DK_RIGHT_ADMIN, &entry));
  size_t column = 0;
  DK_TRY(dk_blame_entry(
      call, entry,
      dk_index_find_column(dk_table_of(entry), request->column, &column, call->error)));
  /* Beforehand, since a build that is cut short has changed the table too. */
  dk_call_audit(call, "began to index column %s of table %s", request->column, entry->name);
  return dk_blame_entry(
      call, entry, dk_index_build(call->keystore, entry, column, send_progress, call, call->error));
}

/* What the requests that write have in common. */
typedef struct {
  dk_entry *entry;
  dk_table_input input;
  dk_text_options text;
} write_request;

static dk_status open_write(dk_call *call, const char *table, Dimkey__V1__Column *const *columns,
                            size_t count, ProtobufCBinaryData request_id, write_request *write) {
  *write = (write_request){
      .input = {.text = &write->text, .request_id = dk_bytes_from_wire(request_id)}};
  DK_TRY(dk_call_find(call, &dk_table_kind, table, DK_RIGHT_WRITE, &write->entry));
  return dk_table_input_from_wire(call, columns, count, &write->input);
}

static dk_status put(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__PutRequest *request = message;
  Dimkey__V1__PutReply *reply = reply_message;
  write_request write;
  DK_TRY(open_write(call, request->table, request->columns, request->n_columns, request->request_id,
                    &write));
  DK_TRY(dk_table_input_name(call, request->names, request->n_names, &write.input));
  write.text = dk_text_options_from_wire(request->text_options);
  reply->rows = dk_table_input_rows(&write.input);
  const dk_put_counts counts = {.replaced = request->count_replaced ? &reply->replaced : nullptr,
                                .dropped = request->count_dropped ? &reply->dropped : nullptr};
  return dk_blame_entry(
      call, write.entry,
      dk_table_put(call->keystore, write.entry, &write.input, counts, call->error));
}

static dk_status delete_rows(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__DeleteRequest *request = message;
  write_request write;
  DK_TRY(open_write(call, request->table, request->keys, request->n_keys, request->request_id,
                    &write));
  write.text = dk_text_options_from_wire(request->text_options);
  return dk_blame_entry(call, write.entry,
                        dk_table_delete(call->keystore, write.entry, &write.input,
                                        &((Dimkey__V1__DeleteReply *)reply)->deleted, call->error));
}

static dk_status increment(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__IncrementRequest *request = message;
  Dimkey__V1__IncrementReply *reply = reply_message;
  write_request write;
  DK_TRY(open_write(call, request->table, request->columns, request->n_columns, request->request_id,
                    &write));
  reply->n_values = dk_table_input_rows(&write.input);
  reply->values = DK_ARENA_NEW(call->arena, int64_t, reply->n_values);
  return dk_blame_entry(
      call, write.entry,
      dk_table_increment(call->keystore, write.entry, &write.input, reply->values, call->error));
}

static dk_status check_and_put(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__CheckAndPutRequest *request = message;
  Dimkey__V1__CheckAndPutReply *reply = reply_message;
  write_request write;
  DK_TRY(open_write(call, request->table, request->columns, request->n_columns, request->request_id,
                    &write));
  reply->n_applied = dk_table_input_rows(&write.input);
  reply->applied = DK_ARENA_NEW(call->arena, protobuf_c_boolean, reply->n_applied);
  int64_t *applied = DK_ARENA_NEW(call->arena, int64_t, reply->n_applied);
  DK_TRY(dk_blame_entry(
      call, write.entry,
      dk_table_check_and_put(call->keystore, write.entry, &write.input, applied, call->error)));
  for (size_t row = 0; row < reply->n_applied; row++) {
    reply->applied[row] = applied[row] != 0;
  }
  return DK_OK;
}

static const dk_method methods[] = {
    {"CreateTable", DK_CALL_UNARY, create},
    {"DescribeTable", DK_CALL_UNARY, describe},
    {"ListTables", DK_CALL_UNARY, list},
    {"CreateIndex", DK_CALL_SERVER_STREAM, create_index},
    {"Put", DK_CALL_UNARY, put, DK_LOCAL},
    {"LoadTable", DK_CALL_CLIENT_STREAM, dk_handle_table_load},
    {"Delete", DK_CALL_UNARY, delete_rows, DK_LOCAL},
    {"Increment", DK_CALL_UNARY, increment, DK_LOCAL},
    {"CheckAndPut", DK_CALL_UNARY, check_and_put, DK_LOCAL},
    {"Get", DK_CALL_SERVER_STREAM, dk_handle_table_get},
    {"Scan", DK_CALL_SERVER_STREAM, dk_handle_table_scan},
    {"Split", DK_CALL_UNARY, dk_handle_table_split},
};

const dk_handlers dk_table_handlers = {.service = &dimkey__v1__tables__descriptor,
                                       .methods = methods,
                                       .method_count = DK_LENGTH(methods)};
