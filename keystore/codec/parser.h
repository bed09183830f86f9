/* Reading a field's values from text, or from a column of any type that suits it.
 *
 * Text stays as it is: only key.h gives it a canonical form. A value borrows from its source or
 * from the parser's arena. Failures are DK_INVALID, and name the value but not the field or row. */
#pragma once

#include "keystore/codec/value.h"
#include "keystore/codec/zone.h"

/* One thread at a time. Zeroed, it may be closed. */
typedef struct {
  dk_text_options options;
  dk_arena *arena;
  dk_zone zone;
  /* Set it to refuse floats, and times finer than a microsecond, which are otherwise cut. */
  bool for_keys;
} dk_parser;

/* Borrows what `options`, which may be NULL, points to. Refuses a bad date format or time zone. */
dk_status dk_parser_open(dk_parser *parser, const dk_text_options *options, dk_arena *arena,
                         dk_error *error);

/* A spelling of NULL is NULL, and so is blank text for any type but text, nocase and bytes. */
dk_status dk_parse_text(dk_parser *parser, const dk_field *field, dk_bytes text, dk_value *value,
                        dk_error *error);

/* Refuses a type of column that cannot hold the field's values, such as numbers for text. */
dk_status dk_parser_check_column(const dk_parser *parser, const dk_field *field,
                                 const dk_column *column, dk_error *error);

/* Reads a row of a column that has passed that check. */
dk_status dk_parse_cell(dk_parser *parser, const dk_field *field, const dk_column *column,
                        size_t row, dk_value *value, dk_error *error);
