#include "keystore/codec/parser.h"

#include "keystore/codec/calendar.h"
#include "keystore/codec/number.h"
#include "keystore/codec/scanner.h"
#include "keystore/codec/text.h"

#include <inttypes.h>
#include <math.h>

constexpr double LARGEST_EXACT_REAL = 9007199254740992.0;

dk_status dk_parser_open(dk_parser *parser, const dk_text_options *options, dk_arena *arena,
                         dk_error *error) {
  *parser = (dk_parser){.arena = arena};
  if (options != nullptr) {
    parser->options = *options;
  }
  if (parser->options.date_format == nullptr) {
    parser->options.date_format = "";
  }
  if (parser->options.decimal_comma && parser->options.decimal_point) {
    return dk_fail(error, DK_INVALID, "give --decimal-comma or --decimal-point, not both");
  }
  DK_TRY(dk_date_format_check(parser->options.date_format, error));
  const char *zone = parser->options.timezone;
  return zone == nullptr ? DK_OK : dk_zone_open(&parser->zone, zone, error);
}

static dk_number_style number_style(const dk_text_options *options) {
  if (options->decimal_comma) {
    return DK_NUMBER_COMMA;
  }
  return options->decimal_point ? DK_NUMBER_POINT : DK_NUMBER_UNSAID;
}

static dk_status check_range(dk_type type, int64_t integer, dk_error *error) {
  if ((type == DK_INT32 && integer != (int32_t)integer) ||
      (type == DK_BOOL && integer != 0 && integer != 1)) {
    return dk_fail(error, DK_INVALID, "%" PRId64 " is outside the range of %s", integer,
                   dk_type_name(type));
  }
  if ((type == DK_DATE && !dk_date_in_range(integer)) ||
      (type == DK_TIMESTAMP && !dk_timestamp_in_range(integer))) {
    return dk_fail(error, DK_INVALID, "the %s lies outside the years 1 to 9999",
                   dk_type_name(type));
  }
  return DK_OK;
}

static int hex_value(uint8_t byte) {
  if (dk_is_digit(byte)) {
    return byte - '0';
  }
  return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
}

/* Undoes the hexadecimal form of dk_value_format. Any other text is its own bytes. */
static dk_bytes parse_bytes(dk_bytes text, dk_arena *arena) {
  if (text.size < 4 || text.size % 2 != 0 || !dk_bytes_start_with(text, dk_bytes_of("\\x", 2))) {
    return text;
  }
  const size_t size = text.size / 2 - 1;
  uint8_t *bytes = dk_arena_take(arena, size);
  for (size_t i = 0; i < size; i++) {
    const int high = hex_value(text.data[2 * i + 2]);
    const int low = hex_value(text.data[2 * i + 3]);
    if (high < 0 || low < 0) {
      return text;
    }
    bytes[i] = (uint8_t)(high << 4 | low);
  }
  return dk_bytes_of(bytes, size);
}

static dk_status parse_bool(dk_bytes text, int64_t *truth, dk_error *error) {
  static const char *const words[] = {"false", "true", "0", "1", "f",   "t",
                                      "no",    "yes",  "n", "y", "off", "on"};
  for (size_t i = 0; i < DK_LENGTH(words); i++) {
    if (dk_is_word(text, words[i])) {
      *truth = (int64_t)(i % 2);
      return DK_OK;
    }
  }
  return dk_fail(error, DK_INVALID, "%s is not a bool: use true or false, yes or no, 1 or 0",
                 dk_quote(text).text);
}

static dk_status parse_time(dk_parser *parser, dk_type type, dk_bytes text, int64_t *integer,
                            dk_error *error) {
  dk_moment moment;
  DK_TRY(dk_moment_parse(text, parser->options.date_format, &moment, error));
  if (type == DK_DATE) {
    *integer = moment.days;
    return moment.time_micros == 0 && !moment.truncated
               ? DK_OK
               : dk_fail(error, DK_INVALID, "%s is not a date: it has a time of day",
                         dk_quote(text).text);
  }
  if (moment.truncated && parser->for_keys) {
    return dk_fail(error, DK_INVALID, "%s is finer than the microseconds that a timestamp holds",
                   dk_quote(text).text);
  }
  if (dk_zone_resolve(&parser->zone, &moment, integer, error) != DK_OK ||
      check_range(type, *integer, error) != DK_OK) {
    return dk_error_wrap(error, "%s", dk_quote(text).text);
  }
  return DK_OK;
}

static dk_status parse_number(const dk_field *field, dk_bytes text, dk_number_style style,
                              dk_value *value, dk_error *error) {
  if (field->type == DK_FLOAT64) {
    return dk_real_parse(text, style, &value->real, error);
  }
  if (field->type == DK_DECIMAL) {
    return dk_decimal_parse(text, style, field->precision, field->scale, &value->units, error);
  }
  DK_TRY(dk_integer_parse(text, style, &value->integer, error));
  return check_range(field->type, value->integer, error);
}

static bool is_null_spelling(const dk_text_options *options, dk_bytes trimmed) {
  for (size_t i = 0; i < options->null_count; i++) {
    if (dk_bytes_equal(trimmed, dk_text_trim(dk_bytes_of_string(options->nulls[i])))) {
      return true;
    }
  }
  return false;
}

dk_status dk_parse_text(dk_parser *parser, const dk_field *field, dk_bytes text, dk_value *value,
                        dk_error *error) {
  const dk_bytes trimmed = dk_text_trim(text);
  *value = (dk_value){.present = (trimmed.size > 0 || dk_type_is_string(field->type)) &&
                                 !is_null_spelling(&parser->options, trimmed)};
  if (!value->present) {
    return DK_OK;
  }
  switch (field->type) {
  case DK_TEXT:
  case DK_NOCASE:
    value->bytes = text;
    return dk_text_check(text, error);
  case DK_BYTES:
    value->bytes = parse_bytes(text, parser->arena);
    return DK_OK;
  case DK_DATE:
  case DK_TIMESTAMP:
    return parse_time(parser, field->type, trimmed, &value->integer, error);
  case DK_BOOL:
    return parse_bool(trimmed, &value->integer, error);
  default:
    return parse_number(field, trimmed, number_style(&parser->options), value, error);
  }
}

static bool is_number(dk_type type) {
  return type == DK_INT32 || type == DK_INT64 || type == DK_FLOAT64 || type == DK_DECIMAL;
}

static bool is_time(dk_type type) {
  return type == DK_DATE || type == DK_TIMESTAMP;
}

dk_status dk_parser_check_column(const dk_parser *parser, const dk_field *field,
                                 const dk_column *column, dk_error *error) {
  const dk_type from = column->type;
  const dk_type to = field->type;
  if (from == DK_FLOAT64 && parser->for_keys) {
    return dk_fail(error, DK_INVALID,
                   "a float is never a key, as it may have lost digits: send integers or text");
  }
  if (dk_type_is_string(from) || from == to || (is_number(from) && is_number(to)) ||
      (is_time(from) && is_time(to)) || (from == DK_INT64 && to == DK_BOOL)) {
    return DK_OK;
  }
  if (is_number(from) && dk_type_is_string(to)) {
    return dk_fail(error, DK_INVALID,
                   "a number is refused for %s, as it may have lost leading zeros: send text",
                   dk_type_name(to));
  }
  return dk_fail(error, DK_INVALID, "a column of %s cannot be read as %s", dk_type_name(from),
                 dk_type_name(to));
}

static dk_status convert_time(dk_parser *parser, dk_type from, int64_t *integer, dk_error *error) {
  DK_TRY(check_range(from, *integer, error));
  if (from == DK_DATE) {
    DK_TRY(dk_zone_resolve(&parser->zone, &(dk_moment){.days = *integer}, integer, error));
    return check_range(DK_TIMESTAMP, *integer, error);
  }
  if (*integer % DK_DAY != 0) {
    return dk_fail(error, DK_INVALID, "the timestamp is not a date: it is not at midnight in UTC");
  }
  *integer /= DK_DAY;
  return DK_OK;
}

/* From an int64 or a float64 to another type of number. Data frames have NaN for NULL. */
static dk_status convert_number(const dk_field *field, const dk_column *column, size_t row,
                                dk_value *value, dk_error *error) {
  if (column->type == DK_FLOAT64 && isnan(value->real)) {
    *value = (dk_value){};
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {};
  dk_column_format(column, row, &text);
  if (column->type == DK_FLOAT64 && fabs(value->real) >= LARGEST_EXACT_REAL) {
    return dk_fail(error, DK_INVALID, "the float %s is too large to be an exact %s",
                   dk_buffer_string(&text), dk_type_name(field->type));
  }
  return parse_number(field, dk_buffer_bytes(&text), DK_NUMBER_PLAIN, value, error);
}

dk_status dk_parse_cell(dk_parser *parser, const dk_field *field, const dk_column *column,
                        size_t row, dk_value *value, dk_error *error) {
  if (dk_column_is_null(column, row)) {
    *value = (dk_value){};
    return DK_OK;
  }
  if (dk_type_has_offsets(column->type)) {
    const dk_bytes bytes = dk_column_bytes(column, row);
    *value = dk_value_of_bytes(bytes);
    if (column->type == DK_DECIMAL) {
      return parse_number(field, bytes, DK_NUMBER_PLAIN, value, error);
    }
    return column->type == DK_BYTES && field->type == DK_BYTES
               ? DK_OK
               : dk_parse_text(parser, field, bytes, value, error);
  }
  *value = dk_value_of_integer(dk_column_integer(column, row));
  if (column->type == dk_column_type(field->type) || field->type == DK_BOOL) {
    return check_range(field->type, value->integer, error);
  }
  return is_time(field->type) ? convert_time(parser, column->type, &value->integer, error)
                              : convert_number(field, column, row, value, error);
}
