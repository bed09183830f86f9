#include "keystore/table/input.h"

#include "keystore/codec/ordered.h"
#include "keystore/codec/text.h"
#include "keystore/table/column_names.h"

static dk_status refuse_count(const dk_input_shape *shape, size_t given, dk_error *error) {
  DK_AUTO_BUFFER names = {};
  for (size_t i = 0; i < shape->field_count; i++) {
    dk_buffer_printf(&names, "%s%s%s", i > 0 ? ", " : "",
                     i == shape->min_count ? "and optionally " : "", shape->fields[i].name);
  }
  return dk_fail(error, DK_INVALID, "%zu %s given for %s", given,
                 given == 1 ? "value was" : "values were", dk_buffer_string(&names));
}

static dk_status place_columns(dk_input_reader *reader, const dk_table_input *input,
                               dk_error *error) {
  for (size_t i = 0; i < input->count; i++) {
    size_t field = i;
    DK_TRY(input->names == nullptr ? DK_OK
                                   : dk_fields_find(reader->fields, reader->field_count,
                                                    input->names[i], &field, error));
    const char *name = reader->fields[field].name;
    if (reader->columns[field] != nullptr) {
      return dk_fail(error, DK_INVALID, "column %s is given twice", name);
    }
    reader->columns[field] = &input->columns[i];
    reader->parser.for_keys = reader->is_key[field];
    if (dk_parser_check_column(&reader->parser, &reader->fields[field], &input->columns[i],
                               error) != DK_OK) {
      return dk_error_wrap(error, "column %s", name);
    }
  }
  return DK_OK;
}

dk_status dk_input_reader_open(dk_input_reader *reader, const dk_table_input *input,
                               dk_input_shape shape, dk_arena *arena, dk_error *error) {
  *reader = (dk_input_reader){
      .field_count = shape.field_count,
      .fields = shape.fields,
      .columns = DK_ARENA_NEW(arena, const dk_column *, shape.field_count),
      .is_key = DK_ARENA_NEW(arena, bool, shape.field_count),
      .values = DK_ARENA_NEW(arena, dk_value, shape.field_count),
  };
  DK_TRY(dk_parser_open(&reader->parser, input->text, arena, error));
  if (input->names == nullptr &&
      (input->count < shape.min_count || input->count > shape.field_count)) {
    return refuse_count(&shape, input->count, error);
  }
  for (size_t i = 0; shape.key != nullptr && i < shape.key->count; i++) {
    reader->is_key[shape.key->columns[i]] = true;
  }
  DK_TRY(place_columns(reader, input, error));
  for (size_t field = 0; field < shape.field_count; field++) {
    if (reader->is_key[field] && reader->columns[field] == nullptr) {
      return dk_fail(error, DK_INVALID, "column %s is missing, and is part of the row key",
                     shape.fields[field].name);
    }
  }
  return DK_OK;
}

static dk_status read_field(dk_input_reader *reader, size_t index, size_t row, dk_error *error) {
  const dk_field *field = &reader->fields[index];
  dk_value *value = &reader->values[index];
  reader->parser.for_keys = reader->is_key[index];
  DK_TRY(dk_parse_cell(&reader->parser, field, reader->columns[index], row, value, error));
  return field->type == DK_NOCASE && value->present
             ? dk_text_canonicalize(value->bytes, true, reader->parser.arena, &value->bytes, error)
             : DK_OK;
}

dk_status dk_input_reader_read(dk_input_reader *reader, size_t row, dk_error *error) {
  for (size_t i = 0; i < reader->field_count; i++) {
    if (reader->columns[i] != nullptr && read_field(reader, i, row, error) != DK_OK) {
      return dk_blame_row(dk_error_wrap(error, "column %s", reader->fields[i].name), row, error);
    }
  }
  return DK_OK;
}

static dk_status check_size(const char *what, size_t size, size_t limit, dk_error *error) {
  return size <= limit ? DK_OK
                       : dk_fail(error, DK_TOO_LARGE, "%s %zu bytes, and the limit is %zu", what,
                                 size, limit);
}

dk_status dk_check_row_key_size(size_t size, dk_error *error) {
  return check_size("the row key takes", size, DK_KEY_MAX_BYTES, error);
}

dk_status dk_check_value_size(size_t size, dk_error *error) {
  return check_size("the row's values take", size, DK_TABLE_MAX_VALUE_BYTES, error);
}

static dk_status read_cell_target(const dk_table *table, const dk_value *values, size_t count,
                                  dk_target *target, dk_error *error) {
  size_t given = 0;
  while (given < count && values[given].present) {
    given++;
  }
  for (size_t i = given; i < count; i++) {
    if (given == 0 || values[i].present) {
      return dk_fail(error, DK_INVALID, "the %s is missing", dk_cell_fields[given].name);
    }
  }
  target->depth = (dk_cell_depth)(given - 1);
  if (target->depth >= DK_CELL_FAMILY) {
    DK_TRY(dk_table_find_family(table, values[DK_CELL_FIELD_FAMILY].bytes, &target->family, error));
  }
  if (target->depth >= DK_CELL_COLUMN) {
    target->column_name = values[DK_CELL_FIELD_COLUMN].bytes;
  }
  if (target->depth == DK_CELL_VERSION) {
    target->time_micros = values[DK_CELL_FIELD_TIMESTAMP].integer;
  }
  return check_size("the column's name takes", target->column_name.size, DK_COLUMN_NAME_MAX_BYTES,
                    error);
}

dk_status dk_target_of(const dk_table *table, const dk_value *values, size_t count, dk_arena *arena,
                       dk_target *target, dk_error *error) {
  *target = (dk_target){.depth = DK_CELL_ROW, .time_micros = DK_CELL_NEWEST};
  DK_AUTO_BUFFER row = {};
  if (dk_table_is_mapped(table)) {
    dk_packing_put_key(&table->row_key, values, count, &row);
  } else {
    DK_TRY(read_cell_target(table, values, count, target, error));
    dk_ordered_put(&row, DK_BYTES, &values[DK_CELL_FIELD_ROW]);
  }
  target->row = dk_arena_copy(arena, dk_buffer_bytes(&row));
  return dk_check_row_key_size(row.size, error);
}

dk_status dk_targets_read(const dk_table *table, const dk_table_input *keys, dk_cell_depth depth,
                          dk_arena *arena, dk_target **targets, dk_error *error) {
  static const size_t in_order[DK_KEY_MAX_PARTS] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
  const dk_packing key = {.count = table->row_key.count, .columns = in_order};
  const dk_input_shape shape =
      dk_table_is_mapped(table)
          ? (dk_input_shape){key.count, table->row_key.fields, key.count, &key}
          : (dk_input_shape){depth + 1, dk_cell_fields, 1};
  dk_input_reader reader;
  DK_TRY(dk_input_reader_open(&reader, keys, shape, arena, error));
  *targets = DK_ARENA_NEW(arena, dk_target, dk_table_input_rows(keys));
  for (size_t row = 0; row < dk_table_input_rows(keys); row++) {
    DK_TRY(dk_input_reader_read(&reader, row, error));
    DK_TRY(dk_blame_row(
        dk_target_of(table, reader.values, keys->count, arena, &(*targets)[row], error), row,
        error));
  }
  return DK_OK;
}

void dk_target_encode(const dk_target *target, dk_buffer *out) {
  dk_buffer_put_byte(out, (uint8_t)target->depth);
  dk_buffer_put_sized(out, target->row);
  dk_buffer_put_byte(out, target->family);
  dk_buffer_put_sized(out, target->column_name);
  if (target->depth == DK_CELL_VERSION) {
    dk_buffer_put_signed(out, target->time_micros);
  }
}

dk_target dk_target_decode(dk_reader *reader, const dk_table *table) {
  dk_target target = {.depth = (dk_cell_depth)dk_read_byte(reader)};
  target.row = dk_read_sized(reader);
  target.family = dk_read_byte(reader);
  target.column_name = dk_read_sized(reader);
  target.time_micros = target.depth == DK_CELL_VERSION ? dk_read_signed(reader) : DK_CELL_NEWEST;
  if (target.depth > DK_CELL_VERSION || target.family >= table->family_count ||
      target.row.size == 0) {
    dk_reader_fail(reader);
    target.family = 0;
  }
  return target;
}
