#include "base/field.h"

#include <stdio.h>
#include <strings.h>

static const char *const type_names[] = {
    [DK_TEXT] = "text",       [DK_NOCASE] = "nocase",       [DK_BYTES] = "bytes",
    [DK_INT32] = "int32",     [DK_INT64] = "int64",         [DK_DATE] = "date",
    [DK_FLOAT64] = "float64", [DK_TIMESTAMP] = "timestamp", [DK_DECIMAL] = "decimal",
    [DK_BOOL] = "bool",
};

dk_status dk_name_copy(char out[DK_NAME_MAX + 1], const char *name, const char *what,
                       dk_error *error) {
  const size_t size =
      strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  if (size == 0 || size > DK_NAME_MAX || name[size] != '\0') {
    return dk_fail(error, DK_INVALID, "%s cannot name a %s: use 1 to %d letters, digits and _",
                   dk_quote(dk_bytes_of_string(name)).text, what, DK_NAME_MAX);
  }
  memcpy(out, name, size + 1);
  return DK_OK;
}

bool dk_name_equal(const char *a, const char *b) {
  return strcasecmp(a, b) == 0;
}

/* Whether at most `edits` insertions, deletions, changes or swaps turn one into the other. */
static bool within_edits(const char *a, const char *b, int edits) {
  while (*a != '\0' && strncasecmp(a, b, 1) == 0) {
    a++;
    b++;
  }
  if (*a == '\0' || *b == '\0' || edits == 0) {
    return strlen(a) + strlen(b) <= (size_t)edits;
  }
  const bool swapped = strncasecmp(a, b + 1, 1) == 0 && strncasecmp(a + 1, b, 1) == 0;
  return within_edits(a + 1, b, edits - 1) || within_edits(a, b + 1, edits - 1) ||
         within_edits(a + 1, b + 1, edits - 1) ||
         (swapped && within_edits(a + 2, b + 2, edits - 1));
}

bool dk_name_is_near(const char *typed, const char *name) {
  const size_t shorter = DK_MIN(strlen(typed), strlen(name));
  if (shorter >= 4 && (strcasestr(name, typed) != nullptr || strcasestr(typed, name) != nullptr)) {
    return true;
  }
  return within_edits(typed, name, shorter > 4 ? 2 : 1);
}

const char *dk_type_name(dk_type type) {
  return type_names[type];
}

dk_status dk_field_parse_type(dk_field *field, const char *text, dk_error *error) {
  char precision[3] = "";
  char scale[3] = "";
  int end = 0;
  sscanf(text, "%*1[dD]%*6[ecimalECIMAL] ( %2[0-9] , %2[0-9] )%n", precision, scale, &end);
  field->precision = (uint8_t)strtoul(precision, nullptr, 10);
  field->scale = (uint8_t)strtoul(scale, nullptr, 10);
  if (end > 0 && text[end] == '\0' && strncasecmp(text, "decimal", 7) == 0) {
    field->type = DK_DECIMAL;
    return dk_field_check_type(field, error);
  }
  for (size_t type = 0; type < DK_LENGTH(type_names); type++) {
    if (type != DK_DECIMAL && dk_name_equal(text, type_names[type])) {
      field->type = (dk_type)type;
      return DK_OK;
    }
  }
  return dk_fail(error, DK_INVALID,
                 "%s is not a type: use text, nocase, bytes, int32, int64, date or timestamp, and "
                 "outside keys also float64, decimal(P,S) or bool",
                 dk_quote(dk_bytes_of_string(text)).text);
}

void dk_field_format_type(const dk_field *field, dk_buffer *out) {
  dk_buffer_printf(out, "%s", dk_type_name(field->type));
  if (field->type == DK_DECIMAL) {
    dk_buffer_printf(out, "(%u,%u)", field->precision, field->scale);
  }
}

dk_status dk_field_check_type(const dk_field *field, dk_error *error) {
  if ((size_t)field->type >= DK_LENGTH(type_names)) {
    return dk_fail(error, DK_INVALID, "type %d is not known", (int)field->type);
  }
  if (field->type == DK_DECIMAL &&
      (field->precision == 0 || field->precision > DK_DECIMAL_MAX_DIGITS ||
       field->scale > field->precision)) {
    return dk_fail(error, DK_INVALID, "decimal(P,S) needs P from 1 to %d, and S from 0 to P",
                   DK_DECIMAL_MAX_DIGITS);
  }
  return DK_OK;
}

bool dk_field_equal(const dk_field *a, const dk_field *b) {
  return dk_name_equal(a->name, b->name) && a->type == b->type && a->precision == b->precision &&
         a->scale == b->scale;
}

void dk_field_encode(const dk_field *field, dk_buffer *out) {
  dk_buffer_put_sized(out, dk_bytes_of_string(field->name));
  dk_buffer_put_byte(out, (uint8_t)field->type);
  dk_buffer_put_byte(out, field->precision);
  dk_buffer_put_byte(out, field->scale);
}

void dk_field_decode(dk_field *field, dk_reader *reader) {
  dk_read_string(reader, field->name, sizeof field->name);
  field->type = (dk_type)dk_read_byte(reader);
  field->precision = dk_read_byte(reader);
  field->scale = dk_read_byte(reader);
  dk_error ignored;
  if (dk_field_check_type(field, &ignored) != DK_OK) {
    field->type = DK_TEXT;
    dk_reader_fail(reader);
  }
}
