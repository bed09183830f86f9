/* Changes plain cells by what they hold: increment, and check-and-put.
 *
 *   payload   as editor.h starts it, a byte for the operation, then for each row a dk_target and
 *             increment: the amount
 *             check:     a byte for whether a value is expected, that and the new value, sized,
 *                        and the dk_target to put it in
 *   answer    for each row the counter, or whether the check held */
#include "keystore/codec/number.h"
#include "keystore/table/column_names.h"
#include "keystore/table/editor.h"
#include "keystore/table/writes.h"

#include <stdckdint.h>

typedef enum {
  INCREMENT,
  CHECK_AND_PUT,
} operation;

/* The fields that follow the row, the family and the column. */
enum {
  AMOUNT = 3,
  EXPECTED = 3,
  VALUE,
  OTHER_FAMILY,
  OTHER_COLUMN
};

static dk_status read_place(dk_editor *editor, dk_column_names *names, dk_cell *cell) {
  const dk_target target = dk_target_decode(&editor->mutation->payload, editor->table);
  *cell = dk_table_cell(editor->table, target.row, target.family, 0);
  cell->time_micros = DK_CELL_NEWEST;
  return dk_column_names_add(names, editor->mutation, target.column_name, &cell->column);
}

static dk_status increment(dk_editor *editor, dk_cell cell, const dk_value *old) {
  dk_mutation *mutation = editor->mutation;
  int64_t counter = 0;
  if (old->present &&
      dk_integer_parse(old->bytes, DK_NUMBER_PLAIN, &counter, mutation->error) != DK_OK) {
    return dk_error_wrap(mutation->error, "the cell is not a counter");
  }
  if (ckd_add(&counter, counter, dk_read_signed(&mutation->payload))) {
    return dk_fail(mutation->error, DK_EXHAUSTED, "the counter would leave the range of int64");
  }
  dk_buffer_put_signed(mutation->answer, counter);
  editor->value.size = 0;
  dk_decimal_format(counter, 0, &editor->value);
  cell.value = dk_arena_copy(mutation->arena, dk_buffer_bytes(&editor->value));
  return dk_editor_put(editor, cell);
}

static dk_status check_and_put(dk_editor *editor, dk_column_names *names, const dk_value *old) {
  dk_reader *payload = &editor->mutation->payload;
  dk_value expected = {.present = dk_read_byte(payload)};
  expected.bytes = dk_read_sized(payload);
  const dk_bytes value = dk_read_sized(payload);
  dk_cell cell;
  DK_TRY(read_place(editor, names, &cell));
  cell.value = value;
  const bool holds = dk_value_compare(DK_BYTES, old, &expected) == 0;
  dk_buffer_put_signed(editor->mutation->answer, holds);
  return holds ? dk_editor_put(editor, cell) : DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  DK_AUTO_EDITOR editor;
  DK_TRY(dk_editor_open(&editor, mutation));
  editor.reads = true;
  DK_AUTO_COLUMN_NAMES names = {mutation->keystore->db, editor.entry_number};
  const operation kind = dk_read_byte(&mutation->payload);
  for (size_t row = 0; row < editor.rows; row++) {
    dk_cell cell;
    dk_value old;
    DK_TRY(read_place(&editor, &names, &cell));
    DK_TRY(dk_editor_newest(&editor, &cell, &old));
    DK_TRY(dk_blame_row(kind == INCREMENT ? increment(&editor, cell, &old)
                                          : check_and_put(&editor, &names, &old),
                        row, mutation->error));
  }
  return dk_mutation_check_payload(mutation);
}

const dk_mutation_type dk_table_update_mutation = {.name = "table_update", .apply = apply};

static dk_status encode_place(const dk_table *table, const dk_value *values, dk_arena *arena,
                              dk_buffer *payload, dk_error *error) {
  dk_target target;
  DK_TRY(dk_target_of(table, values, DK_CELL_COLUMN + 1, arena, &target, error));
  dk_target_encode(&target, payload);
  return DK_OK;
}

static dk_status encode_row(const dk_table *table, operation kind, const dk_input_reader *reader,
                            dk_buffer *payload, dk_error *error) {
  const dk_value *values = reader->values;
  for (size_t i = 0; i < reader->field_count; i++) {
    if (!values[i].present && reader->columns[i] != nullptr &&
        (kind == INCREMENT || i != EXPECTED)) {
      return dk_fail(error, DK_INVALID, "the %s is missing", reader->fields[i].name);
    }
  }
  DK_TRY(encode_place(table, values, reader->parser.arena, payload, error));
  if (kind == INCREMENT) {
    dk_buffer_put_signed(payload, values[AMOUNT].integer);
    return DK_OK;
  }
  DK_TRY(dk_check_value_size(values[VALUE].bytes.size, error));
  dk_buffer_put_byte(payload, values[EXPECTED].present);
  dk_buffer_put_sized(payload, values[EXPECTED].present ? values[EXPECTED].bytes : (dk_bytes){});
  dk_buffer_put_sized(payload, values[VALUE].bytes);
  const dk_value place[] = {
      values[DK_CELL_FIELD_ROW],
      values[values[OTHER_FAMILY].present ? OTHER_FAMILY : DK_CELL_FIELD_FAMILY],
      values[values[OTHER_COLUMN].present ? OTHER_COLUMN : DK_CELL_FIELD_COLUMN]};
  return encode_place(table, place, reader->parser.arena, payload, error);
}

static dk_status submit(dk_keystore *keystore, const dk_entry *entry, operation kind,
                        dk_input_shape shape, const dk_table_input *input, int64_t *answers,
                        dk_error *error) {
  const dk_table *table = dk_table_of(entry);
  if (dk_table_is_mapped(table)) {
    return dk_fail(error, DK_INVALID,
                   "increment and check-and-put need a table of plain cells, not one with columns");
  }
  DK_TRY(dk_editor_check_clock(keystore, table, error));
  DK_AUTO_ARENA arena = {};
  dk_input_reader reader;
  DK_TRY(dk_input_reader_open(&reader, input, shape, &arena, error));
  DK_AUTO_BUFFER payload = {};
  const size_t rows = dk_table_input_rows(input);
  dk_editor_start_payload(&payload, entry, rows);
  dk_buffer_put_byte(&payload, kind);
  for (size_t row = 0; row < rows; row++) {
    DK_TRY(dk_input_reader_read(&reader, row, error));
    DK_TRY(dk_blame_row(encode_row(table, kind, &reader, &payload, error), row, error));
  }
  return dk_editor_submit(keystore, &dk_table_update_mutation, &payload, input->request_id, answers,
                          rows, error);
}

dk_status dk_table_increment(dk_keystore *keystore, const dk_entry *entry,
                             const dk_table_input *input, int64_t *values, dk_error *error) {
  static const dk_field fields[] = {
      {"row", DK_BYTES}, {"family", DK_TEXT}, {"column", DK_TEXT}, {"amount", DK_INT64}};
  const dk_input_shape shape = {DK_LENGTH(fields), fields, DK_LENGTH(fields)};
  return submit(keystore, entry, INCREMENT, shape, input, values, error);
}

dk_status dk_table_check_and_put(dk_keystore *keystore, const dk_entry *entry,
                                 const dk_table_input *input, int64_t *applied, dk_error *error) {
  static const dk_field fields[] = {{"row", DK_BYTES},        {"family", DK_TEXT},
                                    {"column", DK_TEXT},      {"expected", DK_BYTES},
                                    {"value", DK_BYTES},      {"other_family", DK_TEXT},
                                    {"other_column", DK_TEXT}};
  const dk_input_shape shape = {DK_LENGTH(fields), fields, OTHER_FAMILY};
  return submit(keystore, entry, CHECK_AND_PUT, shape, input, applied, error);
}
