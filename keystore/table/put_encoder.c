#include "keystore/table/put_encoder.h"

constexpr int SUFFIX_RANDOM_BYTES = 4;

dk_status dk_put_encoder_open(dk_put_encoder *encoder, const dk_table *table,
                              const dk_table_input *input, dk_arena *arena, dk_error *error) {
  *encoder = (dk_put_encoder){.table = table};
  if (table->force_unique) {
    dk_buffer_put_int64(&encoder->suffix, dk_wall_micros());
    dk_random_fill(dk_buffer_extend(&encoder->suffix, SUFFIX_RANDOM_BYTES), SUFFIX_RANDOM_BYTES);
  }
  const dk_input_shape shape =
      dk_table_is_mapped(table)
          ? (dk_input_shape){table->column_count, table->columns, table->column_count,
                             &table->row_key}
          : (dk_input_shape){DK_CELL_FIELD_COUNT, dk_cell_fields, DK_CELL_FIELD_COUNT};
  return dk_input_reader_open(&encoder->reader, input, shape, arena, error);
}

static void gather_key(const dk_put_encoder *encoder, dk_value parts[DK_KEY_MAX_PARTS]) {
  const dk_packing *key = &encoder->table->row_key;
  for (size_t i = 0; i < key->count; i++) {
    parts[i] = encoder->reader.values[key->columns[i]];
  }
}

static dk_status add_mapped(dk_put_encoder *encoder, size_t row, dk_buffer *out, size_t *key_end,
                            dk_error *error) {
  const dk_table *table = encoder->table;
  dk_buffer *scratch = &encoder->scratch;
  dk_value parts[DK_KEY_MAX_PARTS];
  gather_key(encoder, parts);
  dk_buffer *key = &encoder->row_key;
  dk_packing_put_key(&table->row_key, parts, table->row_key.count, key);
  const size_t key_size = key->size;
  DK_TRY(dk_check_row_key_size(key_size, error));
  if (table->force_unique) {
    dk_buffer_put(key, dk_buffer_bytes(&encoder->suffix));
    dk_buffer_put_uint32(key, (uint32_t)row);
  }
  dk_buffer_put_sized(out, dk_buffer_bytes(key));
  key->size = key_size;
  *key_end = out->size;
  for (size_t i = 0; i < table->cell_count; i++) {
    scratch->size = 0;
    dk_packing_put_cell(&table->cells[i].packing, encoder->reader.values, scratch);
    dk_buffer_put_sized(out, dk_buffer_bytes(scratch));
  }
  return dk_check_value_size(out->size - *key_end, error);
}

static dk_status add_cell(dk_put_encoder *encoder, dk_buffer *out, size_t *key_end,
                          dk_error *error) {
  const dk_value *values = encoder->reader.values;
  for (size_t i = 0; i < DK_CELL_FIELD_COUNT; i++) {
    if (!values[i].present && i != DK_CELL_FIELD_TIMESTAMP) {
      return dk_fail(error, DK_INVALID, "the %s is missing", dk_cell_fields[i].name);
    }
  }
  dk_target target;
  DK_TRY(dk_target_of(encoder->table, values, DK_CELL_FIELD_VALUE, encoder->reader.parser.arena,
                      &target, error));
  encoder->has_times |= target.depth == DK_CELL_VERSION;
  dk_buffer_put(&encoder->row_key, target.row);
  dk_target_encode(&target, out);
  *key_end = out->size;
  dk_buffer_put_sized(out, values[DK_CELL_FIELD_VALUE].bytes);
  return dk_check_value_size(values[DK_CELL_FIELD_VALUE].bytes.size, error);
}

dk_status dk_put_encoder_add(dk_put_encoder *encoder, size_t row, dk_buffer *out, size_t *key_end,
                             dk_error *error) {
  DK_TRY(dk_input_reader_read(&encoder->reader, row, error));
  encoder->row_key.size = 0;
  return dk_blame_row(dk_table_is_mapped(encoder->table)
                          ? add_mapped(encoder, row, out, key_end, error)
                          : add_cell(encoder, out, key_end, error),
                      row, error);
}

void dk_put_encoder_describe(const dk_put_encoder *encoder, dk_buffer *out) {
  if (!dk_table_is_mapped(encoder->table)) {
    dk_values_describe(dk_cell_fields, encoder->reader.values, DK_CELL_FIELD_VALUE, out);
    return;
  }
  dk_value parts[DK_KEY_MAX_PARTS];
  gather_key(encoder, parts);
  dk_values_describe(encoder->table->row_key.fields, parts, encoder->table->row_key.count, out);
}

void dk_put_encoder_close(dk_put_encoder *encoder) {
  dk_buffer_free(&encoder->scratch);
  dk_buffer_free(&encoder->row_key);
  dk_buffer_free(&encoder->suffix);
}
