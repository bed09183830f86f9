#include "keystore/history/parsing.h"

#include "keystore/codec/packed.h"
#include "keystore/codec/text.h"
#include "keystore/history/instant.h"

#include <math.h>

/* So that 9999-12-31 in any time zone is beyond it. */
constexpr int64_t NEVER_FROM = (DK_LAST_DATE - 1) * DK_DAY;

const dk_field dk_time_field = {"the time", DK_TIMESTAMP};
const dk_field dk_end_field = {"the end", DK_TIMESTAMP};

dk_status dk_parser_open_for(dk_parser *parser, const dk_dimension *definition,
                             const dk_text_options *options, dk_arena *arena, dk_error *error) {
  DK_TRY(dk_parser_open(parser, options, arena, error));
  if (definition->key.null_count > 0) {
    dk_key_add_stored_nulls(&definition->key, &parser->options, arena);
  }
  return DK_OK;
}

dk_status dk_check_beside_keys(const dk_parser *parser, const dk_field *field,
                               const dk_column *column, size_t rows, dk_error *error) {
  if (column == nullptr) {
    return DK_OK;
  }
  if (column->rows != rows) {
    return dk_fail(error, DK_INVALID, "%s has %zu rows, but there are %zu keys", field->name,
                   column->rows, rows);
  }
  return dk_parser_check_column(parser, field, column, error) == DK_OK
             ? DK_OK
             : dk_error_wrap(error, "%s", field->name);
}

dk_status dk_parse_integer_or(dk_parser *parser, const dk_field *field, const dk_column *column,
                              size_t row, int64_t fallback, int64_t *integer, dk_error *error) {
  dk_value value = {};
  if (column != nullptr && dk_parse_cell(parser, field, column, row, &value, error) != DK_OK) {
    return dk_error_wrap(error, "%s", field->name);
  }
  *integer = value.present ? value.integer : fallback;
  return DK_OK;
}

dk_status dk_parse_instant(dk_parser *parser, const char *text, int64_t *time, dk_error *error) {
  const dk_bytes bytes = dk_bytes_of_string(text);
  dk_parser iso = *parser;
  iso.options.date_format = "";
  dk_value value;
  if (dk_parse_text(parser, &dk_time_field, bytes, &value, error) != DK_OK &&
      dk_parse_text(&iso, &dk_time_field, bytes, &value, &(dk_error){}) != DK_OK) {
    return dk_error_wrap(error, "the time");
  }
  if (!value.present) {
    return dk_fail(error, DK_INVALID, "the time %s is NULL", dk_quote(bytes).text);
  }
  *time = value.integer;
  return DK_OK;
}

/* Moves a time on to the next midnight: at its own offset if its text has one, else in the zone. */
static dk_status end_of_day(dk_parser *parser, const dk_column *column, size_t row, int64_t *time,
                            dk_error *error) {
  dk_moment written = {};
  if (dk_type_has_offsets(column->type)) {
    DK_TRY(dk_moment_parse(dk_text_trim(dk_column_bytes(column, row)), parser->options.date_format,
                           &written, error));
  }
  dk_moment day = {.days = *time / DK_DAY - 2,
                   .offset_micros = written.offset_micros,
                   .has_offset = written.has_offset};
  int64_t midnight = DK_BEGINNING;
  for (; midnight <= *time; day.days++) {
    DK_TRY(dk_zone_resolve(&parser->zone, &day, &midnight, error));
  }
  *time = midnight;
  return DK_OK;
}

/* The last instant of 9999, west of Greenwich, is out of range as a time but a fine "never". */
static bool says_never(const dk_parser *parser, const dk_column *column, size_t row) {
  dk_moment written;
  return dk_type_has_offsets(column->type) &&
         dk_moment_parse(dk_text_trim(dk_column_bytes(column, row)), parser->options.date_format,
                         &written, &(dk_error){}) == DK_OK &&
         written.days == DK_LAST_DATE;
}

dk_status dk_parse_end(dk_parser *parser, const dk_column *column, size_t row, bool is_last_day,
                       int64_t *end, dk_error *error) {
  const dk_status status =
      dk_parse_integer_or(parser, &dk_end_field, column, row, DK_FOREVER, end, error);
  if (status != DK_OK ? says_never(parser, column, row) : *end >= NEVER_FROM) {
    *end = DK_FOREVER;
    return DK_OK;
  }
  return status == DK_OK && is_last_day ? end_of_day(parser, column, row, end, error) : status;
}

dk_status dk_value_packer_open(dk_value_packer *packer, const dk_attributes *attributes,
                               const char *const *names, size_t count, dk_arena *arena,
                               dk_error *error) {
  *packer = (dk_value_packer){.attributes = attributes,
                              .count = count,
                              .positions = DK_ARENA_NEW(arena, size_t, count),
                              .values = DK_ARENA_NEW(arena, dk_value, 2 * attributes->count)};
  for (size_t i = 0; i < count; i++) {
    DK_TRY(dk_attributes_find(attributes, names[i], &packer->positions[i], error));
    if (dk_set_has(&packer->names, packer->positions[i])) {
      return dk_fail(error, DK_INVALID, "attribute %s is given twice", names[i]);
    }
    dk_set_add(&packer->names, packer->positions[i]);
  }
  return DK_OK;
}

dk_status dk_value_packer_take(dk_value_packer *packer, const dk_parser *parser,
                               const dk_column *columns, size_t count, size_t rows,
                               dk_error *error) {
  if (count != packer->count) {
    return dk_fail(error, DK_INVALID, "%zu attributes are named, but %zu columns are given",
                   packer->count, count);
  }
  for (size_t i = 0; i < count; i++) {
    DK_TRY(dk_check_beside_keys(parser, &packer->attributes->fields[packer->positions[i]],
                                &columns[i], rows, error));
  }
  packer->columns = columns;
  return DK_OK;
}

dk_status dk_value_packer_read(dk_value_packer *packer, dk_parser *parser, size_t row,
                               dk_error *error) {
  const dk_attributes *attributes = packer->attributes;
  dk_value *kept = packer->values + attributes->count;
  for (size_t i = 0; i < packer->count; i++) {
    const size_t position = packer->positions[i];
    const dk_field *field = &attributes->fields[position];
    dk_value *value = &(dk_set_has(&attributes->kept, position) ? kept : packer->values)[position];
    if (dk_parse_cell(parser, field, &packer->columns[i], row, value, error) != DK_OK) {
      return dk_error_wrap(error, "attribute %s", field->name);
    }
    if (field->type == DK_FLOAT64 && value->present) {
      /* Values are compared by their bytes: so one zero, and one NaN. */
      value->real = isnan(value->real) ? __builtin_nan("") : value->real + 0.0;
    }
  }
  packer->packed.size = 0;
  dk_buffer_reserve(&packer->packed, 1);
  dk_packed_put(&packer->packed, attributes->fields, packer->values, attributes->count);
  const size_t split = packer->packed.size;
  dk_packed_put(&packer->packed, attributes->fields, kept, attributes->count);
  packer->overwritten = dk_bytes_of(packer->packed.data, split);
  packer->kept = dk_bytes_after(dk_buffer_bytes(&packer->packed), split);
  return packer->packed.size <= DK_ROW_MAX_VALUE_BYTES
             ? DK_OK
             : dk_fail(error, DK_TOO_LARGE, "the attributes of a row hold at most %zu KiB, not %zu",
                       DK_ROW_MAX_VALUE_BYTES / DK_KIB, packer->packed.size / DK_KIB + 1);
}

void dk_value_packer_close(dk_value_packer *packer) {
  dk_buffer_free(&packer->packed);
}
