/* The predicates of --where. */
#include "keystore/codec/scanner.h"
#include "keystore/codec/text.h"
#include "ops/command/table/table.h"

static bool is_name_byte(uint8_t byte) {
  return dk_is_letter(byte) || dk_is_digit(byte) || byte == '_';
}

static bool scan_token(dk_bytes *text, const char *token) {
  *text = dk_text_trim(*text);
  return dk_scan_word(text, token);
}

/* As in SQL, a quote inside the quotes is doubled. */
static bool scan_quoted(dk_bytes *text, dk_buffer *value) {
  const uint8_t quote = dk_scan_take(text, 1).data[0];
  while (text->size > 0) {
    const uint8_t byte = dk_scan_take(text, 1).data[0];
    if (byte == quote && !dk_scan_byte(text, quote)) {
      return true;
    }
    dk_buffer_put_byte(value, byte);
  }
  return false;
}

/* Adds a row: quoted text, or else all up to one of `ends`. */
static bool scan_value(dk_bytes *text, const char *ends, dk_column_builder *values) {
  *text = dk_text_trim(*text);
  if (dk_scan_peek(text) == '\'' || dk_scan_peek(text) == '"') {
    const bool closed = scan_quoted(text, &values->data);
    dk_column_end_row(values);
    return closed;
  }
  const size_t size = DK_MIN(strcspn((const char *)text->data, ends), text->size);
  const dk_bytes value = dk_text_trim(dk_scan_take(text, size));
  dk_column_add_bytes(values, value);
  /* Unquoted, `a=1 and b=2` would be a search for the text "1 and b=2". */
  const char *joined = strcasestr((const char *)value.data, " and ");
  joined = joined != nullptr ? joined : strcasestr((const char *)value.data, " or ");
  return value.size > 0 && (joined == nullptr || strpbrk(joined, "=<>") == nullptr);
}

static bool scan_list(dk_bytes *text, dk_column_builder *values) {
  bool valid = scan_token(text, "(");
  do {
    valid = valid && scan_value(text, ",)", values);
  } while (valid && scan_token(text, ","));
  return valid && scan_token(text, ")");
}

static bool scan_condition(dk_bytes *text, dk_comparison *comparison, dk_column_builder *values) {
  static const struct {
    const char *sign;
    dk_comparison comparison;
  } signs[] = {
      {"==", DK_WHERE_EQUAL},     {"=", DK_WHERE_EQUAL},          {"!=", DK_WHERE_NOT_EQUAL},
      {"<>", DK_WHERE_NOT_EQUAL}, {"<=", DK_WHERE_LESS_OR_EQUAL}, {">=", DK_WHERE_GREATER_OR_EQUAL},
      {"<", DK_WHERE_LESS},       {">", DK_WHERE_GREATER},        {"^=", DK_WHERE_STARTS_WITH}};
  for (size_t i = 0; i < DK_LENGTH(signs); i++) {
    if (scan_token(text, signs[i].sign)) {
      *comparison = signs[i].comparison;
      return scan_value(text, "", values);
    }
  }
  if (scan_token(text, "is ")) {
    *comparison = scan_token(text, "not ") ? DK_WHERE_IS_NOT_NULL : DK_WHERE_IS_NULL;
    return scan_token(text, "null");
  }
  *comparison = DK_WHERE_IN;
  return scan_token(text, "in") && scan_list(text, values);
}

dk_status dk_option_predicate(dk_invocation *invocation, const char *text,
                              dk_predicate *predicate) {
  dk_bytes rest = dk_text_trim(dk_bytes_of_string(text));
  const dk_bytes name = dk_scan_while(&rest, is_name_byte);
  DK_AUTO_COLUMN_BUILDER values = {.type = DK_TEXT};
  if (name.size == 0 || !scan_condition(&rest, &predicate->comparison, &values) || rest.size > 0) {
    return dk_fail_usage(invocation,
                         "--where %s is not one condition: write COL=VALUE (or != < <= > >= ^=), "
                         "COL in (A,B) or COL is [not] null, and put unusual text in 'quotes'",
                         dk_quote(dk_bytes_of_string(text)).text);
  }
  predicate->field = (const char *)dk_arena_copy(invocation->arena, name).data;
  predicate->values = dk_column_builder_copy(&values, invocation->arena);
  return DK_OK;
}
