/* Named, typed fields, and the rules for names. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

constexpr int DK_NAME_MAX = 128;
constexpr int DK_DECIMAL_MAX_DIGITS = 38;

typedef struct {
  char name[DK_NAME_MAX + 1];
  dk_type type;
  uint8_t precision; /* of DK_DECIMAL */
  uint8_t scale;
} dk_field;

/* How text is parsed into typed values; see TextOptions in types.proto. Zeroed is the default. */
typedef struct {
  size_t null_count;
  const char *const *nulls;
  const char *date_format; /* NULL or empty for none */
  const char *timezone;
  bool decimal_comma;
  bool decimal_point;
} dk_text_options;

/* Copies a valid name into `out`, or refuses it. `what` is "dimension", "key part" and so on. */
dk_status dk_name_copy(char out[DK_NAME_MAX + 1], const char *name, const char *what,
                       dk_error *error);
bool dk_name_equal(const char *a, const char *b);
/* Whether someone who typed `typed` may have meant `name`. */
bool dk_name_is_near(const char *typed, const char *name);

/* "text", "int32" and so on. */
const char *dk_type_name(dk_type type);
/* Parses a type's name, or "decimal(P,S)", into `field`. */
dk_status dk_field_parse_type(dk_field *field, const char *text, dk_error *error);
void dk_field_format_type(const dk_field *field, dk_buffer *out);
/* Refuses an unknown type, and a decimal's impossible precision or scale. */
dk_status dk_field_check_type(const dk_field *field, dk_error *error);
bool dk_field_equal(const dk_field *a, const dk_field *b);

void dk_field_encode(const dk_field *field, dk_buffer *out);
void dk_field_decode(dk_field *field, dk_reader *reader);
