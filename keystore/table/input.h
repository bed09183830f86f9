/* The rows of a request to a table, read as typed values. A failure sets `error->row` if one row is
 * at fault. */
#pragma once

#include "keystore/codec/parser.h"
#include "keystore/table/table.h"

typedef struct {
  size_t count;
  const dk_column *columns; /* equally long */
  const char *const *names; /* of their fields; NULL for the first fields, in order */
  const dk_text_options *text;
  dk_bytes request_id;
} dk_table_input;

static inline size_t dk_table_input_rows(const dk_table_input *input) {
  return input->count == 0 ? 0 : input->columns[0].rows;
}

typedef struct {
  dk_parser parser;
  size_t field_count;
  const dk_field *fields;
  const dk_column **columns; /* for each field; NULL if it was left out */
  bool *is_key;
  dk_value *values; /* of the last row read, borrowed from the input or the arena */
} dk_input_reader;

/* Which fields an input may have, and which it must. */
typedef struct {
  size_t field_count;
  const dk_field *fields;
  size_t min_count;      /* of an input without names */
  const dk_packing *key; /* the fields that form a row key, which must be there; or NULL */
} dk_input_shape;

dk_status dk_input_reader_open(dk_input_reader *reader, const dk_table_input *input,
                               dk_input_shape shape, dk_arena *arena, dk_error *error);
dk_status dk_input_reader_read(dk_input_reader *reader, size_t row, dk_error *error);

/* Passes `status` on, and blames a failure on `row`, which counts from 0. */
static inline dk_status dk_blame_row(dk_status status, size_t row, dk_error *error) {
  if (status != DK_OK) {
    error->row = row + 1;
  }
  return status;
}

/* A row, or a part of one, that a request names. */
typedef struct {
  dk_cell_depth depth;
  dk_bytes row; /* as stored, but for the suffix of a force-unique key */
  uint8_t family;
  dk_bytes column_name;
  int64_t time_micros;
} dk_target;

/* From the parts of a mapped table's key, or else from up to four of dk_cell_fields. It lives in
 * `arena` and the values. */
dk_status dk_target_of(const dk_table *table, const dk_value *values, size_t count, dk_arena *arena,
                       dk_target *target, dk_error *error);

/* One for each row of `keys`, none deeper than `depth`. */
dk_status dk_targets_read(const dk_table *table, const dk_table_input *keys, dk_cell_depth depth,
                          dk_arena *arena, dk_target **targets, dk_error *error);

void dk_target_encode(const dk_target *target, dk_buffer *out);
dk_target dk_target_decode(dk_reader *reader, const dk_table *table);

dk_status dk_check_row_key_size(size_t size, dk_error *error);
dk_status dk_check_value_size(size_t size, dk_error *error);
