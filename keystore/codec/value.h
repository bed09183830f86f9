/* One typed value: comparing it, adding it to a column, and writing it as text. parser.h reads
 * values from columns and from text. */
#pragma once

#include "base/column.h"
#include "base/field.h"
#include "keystore/codec/number.h"

/* Zeroed, it is NULL. The type of its field says which member holds it. */
typedef struct {
  union {
    dk_bytes bytes;  /* text, nocase, bytes; borrowed */
    int64_t integer; /* int32, int64, date, timestamp, bool */
    double real;     /* float64 */
    __int128 units;  /* decimal: the number times ten to the field's scale */
  };
  bool present;
} dk_value;

static inline bool dk_type_is_text(dk_type type) {
  return type == DK_TEXT || type == DK_NOCASE;
}

/* Whether a value of this type lies in `bytes`. */
static inline bool dk_type_is_string(dk_type type) {
  return dk_type_is_text(type) || type == DK_BYTES;
}

static inline dk_value dk_value_of_bytes(dk_bytes bytes) {
  return (dk_value){.bytes = bytes, .present = true};
}

static inline dk_value dk_value_of_integer(int64_t integer) {
  return (dk_value){.integer = integer, .present = true};
}

/* The order of ordered.h: strings by their bytes, -0 equal to 0, NaN equal to itself and above
 * every number, and NULL equal to itself and above all. */
int dk_value_compare(dk_type type, const dk_value *a, const dk_value *b);

/* Adds a row to a builder of the field's type. */
static inline void dk_value_add_to_column(const dk_field *field, const dk_value *value,
                                          dk_column_builder *builder) {
  if (!value->present) {
    dk_column_add_null(builder);
  } else if (dk_type_is_string(field->type)) {
    dk_column_add_bytes(builder, value->bytes);
  } else if (field->type == DK_DECIMAL) {
    dk_decimal_format(value->units, field->scale, &builder->data);
    dk_column_end_row(builder);
  } else {
    dk_column_add_integer(builder, value->integer); /* a real's bits lie there too */
  }
}

/* Appends text that parser.h, PostgreSQL and DuckDB read back as the same value, unquoted, and
 * nothing for NULL: `2024-02-29`, `2024-02-29T09:30:00.25Z`, `-12.50`, `1e+22`, `NaN`, `true`.
 * Bytes stand as they are if they are UTF-8 with no ASCII control, backslash or outer space, and
 * otherwise as `\x00ff`. For bytes past printable ASCII, DuckDB needs `encode` or `unhex`. */
void dk_value_format(const dk_field *field, const dk_value *value, dk_buffer *out);

/* The same for a row of a column. */
void dk_column_format(const dk_column *column, size_t row, dk_buffer *out);

/* Appends the value for a message: strings as dk_quote gives them, and NULL as that word. */
void dk_value_describe(const dk_field *field, const dk_value *value, dk_buffer *out);

/* Likewise `count` values: `("west", NULL, 7)`, without the brackets if there is one. */
void dk_values_describe(const dk_field *fields, const dk_value *values, size_t count,
                        dk_buffer *out);
