#include "service/handlers/table_reads.h"

#include "dimkey/v1/table.pb-c.h"
#include "keystore/table/reads.h"
#include "service/handlers/entries.h"

dk_status dk_call_find_relation(dk_call *call, const char *name, dk_entry **entry) {
  DK_TRY(dk_call_require(call, DK_RIGHT_READ, name));
  *entry = dk_catalog_find(call->keystore, name);
  return *entry != nullptr && (*entry)->kind == &dk_dimension_kind
             ? DK_OK
             : dk_call_find(call, &dk_table_kind, name, DK_RIGHT_READ, entry);
}

dk_status dk_table_input_from_wire(dk_call *call, Dimkey__V1__Column *const *columns, size_t count,
                                   dk_table_input *input) {
  dk_column *read = nullptr;
  DK_TRY(dk_columns_from_wire(columns, count, call->arena, &read, call->error));
  input->count = count;
  input->columns = read;
  return dk_table_input_rows(input) <= DK_MESSAGE_MAX_KEYS
             ? DK_OK
             : dk_fail(call->error, DK_TOO_LARGE, "a request has at most %d rows",
                       DK_MESSAGE_MAX_KEYS);
}

dk_status dk_table_input_name(dk_call *call, char *const *names, size_t count,
                              dk_table_input *input) {
  if (count > 0 && count != input->count) {
    return dk_fail(call->error, DK_INVALID, "there are %zu names for %zu columns", count,
                   input->count);
  }
  input->names = count == 0 ? nullptr : (const char *const *)names;
  return DK_OK;
}

static dk_read_spec read_spec_from_wire(const Dimkey__V1__ReadOptions *options) {
  if (options == nullptr) {
    return (dk_read_spec){};
  }
  const Dimkey__V1__AsOf *as_of = options->as_of;
  return (dk_read_spec){
      .select_count = options->n_select,
      .select = (const char *const *)options->select,
      .count_only = options->count_only,
      .versions = options->versions,
      .as_of_micros = as_of == nullptr ? nullptr : &as_of->micros,
      .as_of_text = as_of == nullptr || as_of->time[0] == '\0' ? nullptr : as_of->time,
      .cells = options->cells,
      .text = dk_text_options_from_wire(options->text_options),
  };
}

static dk_status scan_from_wire(dk_call *call, const Dimkey__V1__ScanRequest *request,
                                dk_entry **entry, dk_scan_spec *spec) {
  DK_TRY(dk_call_find_relation(call, request->table, entry));
  dk_filter_spec *filters = DK_ARENA_NEW(call->arena, dk_filter_spec, request->n_where);
  *spec = (dk_scan_spec){.read = read_spec_from_wire(request->options),
                         .filter_count = request->n_where,
                         .filters = filters,
                         .limit = request->limit,
                         .explain = request->explain,
                         .no_pushdown = request->no_pushdown,
                         .exact_text = request->exact_text};
  if (request->split != nullptr) {
    spec->split = (dk_row_range){dk_bytes_from_wire(request->split->from),
                                 dk_bytes_from_wire(request->split->to)};
  }
  for (size_t i = 0; i < request->n_where; i++) {
    filters[i].field = request->where[i]->field;
    filters[i].kind = (dk_filter_kind)request->where[i]->comparison;
    DK_TRY(dk_column_from_wire(request->where[i]->values, call->arena, &filters[i].values,
                               call->error));
  }
  return DK_OK;
}

static Dimkey__V1__Explanation *explanation_to_wire(const dk_row_batch *batch, dk_arena *arena) {
  const dk_plan *plan = batch->plan;
  Dimkey__V1__Explanation *message = DK_MESSAGE_NEW(arena, explanation);
  message->n_ranges = DK_MIN(plan->count, DK_PLAN_DESCRIBED_RANGES);
  message->ranges = (char **)plan->descriptions;
  message->range_count = plan->count;
  message->index = plan->index == nullptr ? message->index : (char *)plan->index->name;
  message->rows_read = batch->rows_read;
  message->rows_returned = batch->rows_returned;
  return message;
}

static dk_status send_batch(void *context, dk_row_batch *batch, dk_error *error) {
  (void)error; /* it is the call's */
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__ScanReply reply = DIMKEY__V1__SCAN_REPLY__INIT;
  if (batch->is_first) {
    reply.n_fields = batch->field_count;
    reply.fields = dk_fields_to_wire(batch->fields, batch->field_count, &arena);
  }
  reply.rows = dk_rows_to_wire(&batch->rows, &arena);
  reply.row_count = batch->row_count;
  reply.n_key_positions = DK_BUFFER_COUNT(&batch->key_positions, uint32_t);
  reply.key_positions = DK_BUFFER_ITEMS(&batch->key_positions, uint32_t);
  reply.explanation = batch->plan == nullptr ? nullptr : explanation_to_wire(batch, &arena);
  return batch->is_last ? dk_call_send_last(context, &reply) : dk_call_send(context, &reply);
}

dk_status dk_handle_table_get(dk_call *call, const void *request, void *reply) {
  (void)reply;
  const Dimkey__V1__GetRequest *get = request;
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, &dk_table_kind, get->table, DK_RIGHT_READ, &entry));
  const dk_read_spec spec = read_spec_from_wire(get->options);
  dk_table_input keys = {.text = &spec.text};
  DK_TRY(dk_table_input_from_wire(call, get->keys, get->n_keys, &keys));
  const dk_row_sink sink = {send_batch, call};
  return dk_blame_entry(call, entry,
                        dk_table_get(call->keystore, entry, &keys, &spec, sink, call->error));
}

dk_status dk_handle_table_scan(dk_call *call, const void *request, void *reply) {
  (void)reply;
  dk_entry *entry = nullptr;
  dk_scan_spec spec;
  DK_TRY(scan_from_wire(call, request, &entry, &spec));
  const dk_row_sink sink = {send_batch, call};
  return dk_blame_entry(call, entry,
                        dk_table_scan(call->keystore, entry, &spec, sink, call->error));
}

dk_status dk_handle_table_split(dk_call *call, const void *request, void *reply) {
  const Dimkey__V1__SplitRequest *split = request;
  if (split->scan == nullptr || split->scan->split != nullptr) {
    return dk_fail(call->error, DK_INVALID, "the request needs a `scan` that has no `split`");
  }
  dk_entry *entry = nullptr;
  dk_scan_spec spec;
  DK_TRY(scan_from_wire(call, split->scan, &entry, &spec));
  DK_AUTO_BUFFER ranges = {};
  DK_TRY(dk_blame_entry(call, entry,
                        dk_table_split(call->keystore, entry, &spec, split->count, call->arena,
                                       &ranges, call->error)));
  Dimkey__V1__SplitReply *answer = reply;
  answer->n_splits = DK_BUFFER_COUNT(&ranges, dk_row_range);
  answer->splits = DK_ARENA_NEW(call->arena, Dimkey__V1__KeyRange *, answer->n_splits);
  for (size_t i = 0; i < answer->n_splits; i++) {
    answer->splits[i] = DK_MESSAGE_NEW(call->arena, key_range);
    answer->splits[i]->from = dk_bytes_to_wire(DK_BUFFER_ITEMS(&ranges, dk_row_range)[i].from);
    answer->splits[i]->to = dk_bytes_to_wire(DK_BUFFER_ITEMS(&ranges, dk_row_range)[i].to);
  }
  return DK_OK;
}
