#include "clients/c/table/messages.h"

#include "base/random.h"
#include "clients/c/columns.h"
#include "clients/c/requests.h"

dk_column_definition *dk_column_definitions_from_wire(Dimkey__V1__Field *const *fields,
                                                      size_t count, dk_arena *arena) {
  dk_column_definition *columns = DK_ARENA_NEW(arena, dk_column_definition, count);
  for (size_t i = 0; i < count; i++) {
    columns[i] = (dk_column_definition){fields[i]->name, (dk_type)fields[i]->type,
                                        fields[i]->precision, fields[i]->scale};
  }
  return columns;
}

Dimkey__V1__TextOptions *dk_key_options_to_text(const dk_key_options *options, dk_arena *arena) {
  return dk_key_request_new(options, arena)->text_options;
}

static dk_status check_rows(const dk_table_rows *rows, dk_error *error) {
  if (rows->table == nullptr || rows->count == 0) {
    return dk_fail(error, DK_INVALID, "rows need a table's name and at least one column");
  }
  for (size_t i = 0; i < rows->count; i++) {
    if (rows->columns[i].rows != rows->columns[0].rows) {
      return dk_fail(error, DK_INVALID, "column %zu has %zu rows, but column 1 has %zu", i + 1,
                     rows->columns[i].rows, rows->columns[0].rows);
    }
    if (dk_column_check(&rows->columns[i], error) != DK_OK) {
      return dk_error_wrap(error, "column %zu", i + 1);
    }
  }
  return DK_OK;
}

dk_status dk_send_slices(dk_client *client, const dk_table_rows *rows, bool writes,
                         dk_slice_sender *send, void *context, dk_error *error) {
  DK_TRY(check_rows(rows, error));
  const dk_outgoing whole = {&(dk_keys){rows->table, rows->count, rows->columns}, 1,
                             rows->columns[0].rows};
  DK_AUTO_ARENA arena = {};
  dk_table_slice slice = {.all = rows, .arena = &arena};
  do {
    const dk_request_id id = writes ? dk_request_id_new() : (dk_request_id){};
    slice.request_id = dk_bytes_to_wire(dk_bytes_of(id.bytes, sizeof id.bytes));
    const dk_row_span span = dk_outgoing_fit(&whole, slice.first);
    slice.rows = span.rows;
    slice.columns = dk_slices_to_wire(rows->columns, rows->count, span, &arena);
    if (send(client, &slice, context, error) != DK_OK) {
      return dk_span_blame(span, writes ? "rows were written" : nullptr, error);
    }
    dk_arena_reset(&arena);
    slice.first += slice.rows;
  } while (slice.first < whole.rows);
  return DK_OK;
}
