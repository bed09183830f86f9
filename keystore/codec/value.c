#include "keystore/codec/value.h"

#include "keystore/codec/calendar.h"
#include "keystore/codec/number.h"
#include "keystore/codec/text.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int dk_value_compare(dk_type type, const dk_value *a, const dk_value *b) {
  if (!a->present || !b->present) {
    return ORDER(!a->present, !b->present);
  }
  if (dk_type_is_string(type)) {
    return dk_bytes_compare(a->bytes, b->bytes);
  }
  if (type == DK_FLOAT64) {
    const bool a_is_nan = isnan(a->real);
    const bool b_is_nan = isnan(b->real);
    return a_is_nan || b_is_nan ? ORDER(a_is_nan, b_is_nan) : ORDER(a->real, b->real);
  }
  return type == DK_DECIMAL ? ORDER(a->units, b->units) : ORDER(a->integer, b->integer);
}

static bool is_legible(dk_bytes bytes) {
  for (size_t i = 0; i < bytes.size; i++) {
    const uint8_t lowest = i == 0 || i + 1 == bytes.size ? '!' : ' ';
    if (bytes.data[i] < lowest || bytes.data[i] == 0x7f || bytes.data[i] == '\\') {
      return false;
    }
  }
  return dk_text_is_utf8(bytes);
}

static void format_bytes(dk_bytes bytes, dk_buffer *out) {
  static const char digits[] = "0123456789abcdef";
  if (is_legible(bytes)) {
    dk_buffer_put(out, bytes);
    return;
  }
  dk_buffer_put(out, dk_bytes_of_string("\\x"));
  for (size_t i = 0; i < bytes.size; i++) {
    dk_buffer_put_byte(out, digits[bytes.data[i] >> 4]);
    dk_buffer_put_byte(out, digits[bytes.data[i] & 0xf]);
  }
}

static void format(dk_type type, unsigned scale, const dk_value *value, dk_buffer *out) {
  switch (type) {
  case DK_TEXT:
  case DK_NOCASE:
    dk_buffer_put(out, value->bytes);
    break;
  case DK_BYTES:
    format_bytes(value->bytes, out);
    break;
  case DK_INT32:
  case DK_INT64:
    dk_decimal_format(value->integer, 0, out);
    break;
  case DK_DATE:
    dk_date_format(value->integer, out);
    break;
  case DK_TIMESTAMP:
    dk_timestamp_format(value->integer, out);
    break;
  case DK_FLOAT64:
    dk_real_format(value->real, out);
    break;
  case DK_DECIMAL:
    dk_decimal_format(value->units, scale, out);
    break;
  case DK_BOOL:
    dk_buffer_put(out, dk_bytes_of_string(value->integer != 0 ? "true" : "false"));
    break;
  }
}

void dk_value_format(const dk_field *field, const dk_value *value, dk_buffer *out) {
  if (value->present) {
    format(field->type, field->scale, value, out);
  }
}

void dk_column_format(const dk_column *column, size_t row, dk_buffer *out) {
  if (dk_column_is_null(column, row)) {
    return;
  }
  const dk_value value = dk_type_has_offsets(column->type)
                             ? dk_value_of_bytes(dk_column_bytes(column, row))
                             : dk_value_of_integer(dk_column_integer(column, row));
  format(column->type == DK_DECIMAL ? DK_TEXT : column->type, 0, &value, out);
}

void dk_value_describe(const dk_field *field, const dk_value *value, dk_buffer *out) {
  if (!value->present) {
    dk_buffer_printf(out, "NULL");
  } else if (dk_type_is_string(field->type)) {
    dk_buffer_printf(out, "%s", dk_quote(value->bytes).text);
  } else {
    dk_value_format(field, value, out);
  }
}

void dk_values_describe(const dk_field *fields, const dk_value *values, size_t count,
                        dk_buffer *out) {
  for (size_t i = 0; i < count; i++) {
    dk_buffer_printf(out, "%s", i > 0 ? ", " : count > 1 ? "(" : "");
    dk_value_describe(&fields[i], &values[i], out);
  }
  dk_buffer_printf(out, "%s", count > 1 ? ")" : "");
}
