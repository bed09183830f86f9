#include "tests/support/values.h"

#include "keystore/codec/calendar.h"
#include "tests/support/unit.h"

#include <math.h>

dk_field dk_test_field(const char *name, const char *type) {
  dk_field field = {};
  EXPECT_OK(dk_name_copy(field.name, name, "field", &dk_test_error));
  EXPECT_OK(dk_field_parse_type(&field, type, &dk_test_error));
  return field;
}

static dk_bytes random_string(dk_type type, uint64_t *seed, dk_arena *arena) {
  static const char *const pieces[] = {"a",  "b", "N", "x",  "0",      " ",    "#",   "\\",
                                       "\"", ",", "",  "\1", "\u00e9", "\xff", "\xfe"};
  const size_t choices = DK_LENGTH(pieces) - (type == DK_BYTES ? 0 : 2);
  DK_AUTO_BUFFER text = {};
  for (size_t count = dk_test_random_below(seed, 4); count > 0; count--) {
    const char *piece = pieces[dk_test_random_below(seed, choices)];
    dk_buffer_put(&text, dk_bytes_of(piece, DK_MAX(strlen(piece), 1))); /* "" gives a zero byte */
  }
  return dk_arena_copy(arena, dk_buffer_bytes(&text));
}

static __int128 random_between(__int128 lowest, __int128 highest, uint64_t *seed) {
  const __int128 edges[] = {lowest, highest, 0, 1, -1, 255, 256, -256};
  const __int128 edge = edges[dk_test_random_below(seed, DK_LENGTH(edges))];
  if (dk_test_random_below(seed, 2) == 0 && edge >= lowest && edge <= highest) {
    return edge;
  }
  unsigned __int128 bits = (unsigned __int128)dk_test_random(seed) << 64;
  bits |= dk_test_random(seed);
  const unsigned __int128 span = (unsigned __int128)highest - (unsigned __int128)lowest + 1;
  return (__int128)((unsigned __int128)lowest + bits % span);
}

static double random_real(uint64_t *seed) {
  static const double edges[] = {0, -0.0, INFINITY, -INFINITY, NAN, 5e-324, 0.1, -1.5, 1e22};
  const dk_value bits = {.integer = (int64_t)dk_test_random(seed)};
  switch (isnan(bits.real) ? 0 : dk_test_random_below(seed, 3)) {
  case 0:
    return edges[dk_test_random_below(seed, DK_LENGTH(edges))];
  case 1:
    return (double)(bits.integer % 100000000) / 100;
  default:
    return bits.real;
  }
}

dk_value dk_test_value(const dk_field *field, uint64_t *seed, dk_arena *arena) {
  static const int64_t ranges[][2] = {
      [DK_INT32] = {INT32_MIN, INT32_MAX},
      [DK_INT64] = {INT64_MIN, INT64_MAX},
      [DK_DATE] = {DK_FIRST_DATE, DK_LAST_DATE},
      [DK_TIMESTAMP] = {DK_FIRST_DATE * DK_DAY, (DK_LAST_DATE + 1) * DK_DAY - 1},
      [DK_BOOL] = {0, 1},
  };
  dk_value value = {.present = dk_test_random_below(seed, 8) > 0};
  if (!value.present) {
    return value;
  }
  if (dk_type_is_string(field->type)) {
    value.bytes = random_string(field->type, seed, arena);
  } else if (field->type == DK_FLOAT64) {
    value.real = random_real(seed);
  } else if (field->type == DK_DECIMAL) {
    __int128 highest = 0;
    for (unsigned i = 0; i < field->precision; i++) {
      highest = highest * 10 + 9;
    }
    value.units = random_between(-highest, highest, seed);
  } else {
    value.integer = (int64_t)random_between(ranges[field->type][0], ranges[field->type][1], seed);
  }
  return value;
}

dk_column dk_test_text_column(const char *const *texts, size_t count, dk_arena *arena) {
  DK_AUTO_COLUMN_BUILDER builder = {.type = DK_TEXT};
  for (size_t i = 0; i < count; i++) {
    if (texts[i] == nullptr) {
      dk_column_add_null(&builder);
    } else {
      dk_column_add_bytes(&builder, dk_bytes_of_string(texts[i]));
    }
  }
  return dk_column_builder_copy(&builder, arena);
}

dk_status dk_test_parse_column(dk_parser *parser, const dk_field *field, const dk_column *column,
                               dk_value *values, size_t stride, dk_error *error) {
  dk_status status = dk_parser_check_column(parser, field, column, error);
  for (size_t row = 0; status == DK_OK && row < column->rows; row++) {
    status = dk_parse_cell(parser, field, column, row, &values[row * stride], error);
    if (status != DK_OK) {
      error->row = row + 1;
    }
  }
  return status == DK_OK ? DK_OK : dk_error_wrap(error, "column %s", field->name);
}
