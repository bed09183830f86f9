/* Reading times and attributes from a request's columns. Failures name the column, not the row. */
#pragma once

#include "keystore/codec/parser.h"
#include "keystore/dimension/dimension.h"

/* Of the values in one row. */
constexpr size_t DK_ROW_MAX_VALUE_BYTES = 256 * DK_KIB;

/* A parser that also knows the dimension's spellings of NULL. */
dk_status dk_parser_open_for(dk_parser *parser, const dk_dimension *definition,
                             const dk_text_options *options, dk_arena *arena, dk_error *error);

/* Refuses a column that has not `rows` rows, or cannot hold the field's values. It may be NULL. */
dk_status dk_check_beside_keys(const dk_parser *parser, const dk_field *field,
                               const dk_column *column, size_t rows, dk_error *error);
/* A cell of an integer, time or bool field; `fallback` if it or the column is NULL. */
dk_status dk_parse_integer_or(dk_parser *parser, const dk_field *field, const dk_column *column,
                              size_t row, int64_t fallback, int64_t *integer, dk_error *error);

extern const dk_field dk_time_field;
extern const dk_field dk_end_field;

static inline bool dk_means_now(const char *text) {
  return dk_name_equal(text, "now");
}

/* One time that is given as an option. ISO 8601 is understood whatever the date format. */
dk_status dk_parse_instant(dk_parser *parser, const char *text, int64_t *time, dk_error *error);
/* DK_FOREVER for NULL, and for the last days of 9999, which warehouses write instead. */
dk_status dk_parse_end(dk_parser *parser, const dk_column *column, size_t row, bool is_last_day,
                       int64_t *end, dk_error *error);

/* Packs the attributes that some columns hold. */
typedef struct {
  dk_attribute_set names;
  /* The last row that was read. They hold until the next. */
  dk_bytes overwritten;
  dk_bytes kept;

  const dk_attributes *attributes;
  const dk_column *columns;
  size_t count;
  size_t *positions;
  dk_value *values; /* the overwritten ones, then the kept */
  dk_buffer packed;
} dk_value_packer;

#define DK_AUTO_VALUE_PACKER DK_CLEANUP(dk_value_packer_close) dk_value_packer

/* Finds the attributes that `count` columns are named for. */
dk_status dk_value_packer_open(dk_value_packer *packer, const dk_attributes *attributes,
                               const char *const *names, size_t count, dk_arena *arena,
                               dk_error *error);
/* Checks the columns that the next rows come from. */
dk_status dk_value_packer_take(dk_value_packer *packer, const dk_parser *parser,
                               const dk_column *columns, size_t count, size_t rows,
                               dk_error *error);
dk_status dk_value_packer_read(dk_value_packer *packer, dk_parser *parser, size_t row,
                               dk_error *error);
void dk_value_packer_close(dk_value_packer *packer);
