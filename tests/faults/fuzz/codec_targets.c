/* Columns on the wire, values as text, and values as stored. */
#include "keystore/codec/key.h"
#include "keystore/codec/ordered.h"
#include "keystore/codec/packed.h"
#include "keystore/codec/parser.h"
#include "proto/wire.h"
#include "tests/faults/fuzz/fuzz.h"

static const dk_field fields[] = {{"a", DK_TEXT},      {"b", DK_NOCASE},  {"c", DK_BYTES},
                                  {"d", DK_INT32},     {"e", DK_INT64},   {"f", DK_DATE},
                                  {"g", DK_TIMESTAMP}, {"h", DK_FLOAT64}, {"i", DK_DECIMAL, 38, 4},
                                  {"j", DK_BOOL}};

static dk_error error;

/* A key's canonical form is its own canonical form. */
static void check_keys(const dk_field *field, const dk_column *column, dk_arena *arena) {
  const dk_key_schema schema = {.part_count = 1, .parts = field};
  const dk_text_options options = {};
  dk_bytes *keys = DK_ARENA_NEW(arena, dk_bytes, column->rows);
  DK_AUTO_BUFFER rejects = {};
  if (dk_keys_canonicalize(&schema, column, 1, &options, arena, keys, &rejects, &error) != DK_OK) {
    return;
  }
  for (size_t row = 0; row < column->rows; row++) {
    DK_AUTO_COLUMN_BUILDER builder = {field->type};
    if (keys[row].data == nullptr) {
      continue;
    }
    DK_ASSERT(dk_key_to_columns(&schema, keys[row], &builder, &error) == DK_OK);
    const dk_column shown = dk_column_builder_view(&builder);
    dk_bytes again;
    DK_ASSERT(dk_keys_canonicalize(&schema, &shown, 1, &options, arena, &again, nullptr, &error) ==
              DK_OK);
    DK_ASSERT(dk_bytes_equal(again, keys[row]));
  }
}

void dk_fuzz_columns(dk_bytes input) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__Column *message = nullptr;
  dk_column column;
  if (dk_message_unpack(&dimkey__v1__column__descriptor, input, &arena, &message, &error) !=
          DK_OK ||
      dk_message_check_known(message, &error) != DK_OK ||
      dk_column_from_wire(message, &arena, &column, &error) != DK_OK) {
    return;
  }
  for (size_t i = 0; fields[i].type <= DK_TIMESTAMP; i++) {
    check_keys(&fields[i], &column, &arena);
  }
}

/* What is written as text is read back as the same value. */
static void check_text(const dk_field *field, const dk_value *value, dk_arena *arena) {
  DK_AUTO_BUFFER text = {};
  dk_value_format(field, value, &text);
  dk_parser parser = {};
  DK_ASSERT(dk_parser_open(&parser, nullptr, arena, &error) == DK_OK);
  dk_value again;
  DK_ASSERT(dk_parse_text(&parser, field, dk_buffer_bytes(&text), &again, &error) == DK_OK);
  DK_ASSERT(dk_value_compare(field->type, value, &again) == 0);
}

static const char *take_line(dk_bytes *input, dk_arena *arena) {
  const uint8_t *end = memchr(input->data, '\n', input->size);
  const size_t size = end == nullptr ? 0 : (size_t)(end - input->data);
  const dk_bytes line = dk_arena_copy(arena, dk_bytes_of(input->data, size));
  *input = dk_bytes_after(*input, size + (end != nullptr));
  return (const char *)line.data;
}

/* A line with a date format, a line with a time zone, then the text. */
void dk_fuzz_text(dk_bytes input) {
  DK_AUTO_ARENA arena = {};
  dk_text_options options = {.decimal_comma = input.size % 2};
  options.date_format = take_line(&input, &arena);
  options.timezone = take_line(&input, &arena);
  dk_parser parser = {};
  if (dk_parser_open(&parser, &options, &arena, &error) != DK_OK) {
    return;
  }
  const dk_column column = {DK_TEXT, 1, input.data, (uint32_t[]){0, (uint32_t)input.size}};
  for (size_t i = 0; i < DK_LENGTH(fields); i++) {
    dk_value value;
    if (dk_parse_text(&parser, &fields[i], input, &value, &error) == DK_OK && value.present &&
        !dk_type_is_text(fields[i].type)) {
      check_text(&fields[i], &value, &arena);
    }
    if (fields[i].type <= DK_TIMESTAMP) {
      check_keys(&fields[i], &column, &arena);
    }
  }
}

static void check_ordered(const dk_field *field, dk_bytes input, dk_arena *arena) {
  dk_reader reader = dk_reader_of(input);
  const dk_value value = dk_ordered_read(&reader, field->type, arena);
  if (reader.failed) {
    return;
  }
  DK_AUTO_BUFFER out = {};
  dk_value_describe(field, &value, &out);
  out.size = 0;
  dk_ordered_put(&out, field->type, &value);
  reader = dk_reader_of(dk_buffer_bytes(&out));
  const dk_value again = dk_ordered_read(&reader, field->type, arena);
  DK_ASSERT(dk_reader_finished(&reader) && dk_value_compare(field->type, &value, &again) == 0);
}

static void check_packed(const dk_field *first, size_t count, dk_bytes input) {
  dk_value values[DK_LENGTH(fields)];
  dk_value again[DK_LENGTH(fields)];
  if (!dk_packed_read(input, first, values, count)) {
    return;
  }
  DK_AUTO_BUFFER out = {};
  dk_packed_put(&out, first, values, count);
  DK_ASSERT(dk_packed_read(dk_buffer_bytes(&out), first, again, count));
  for (size_t i = 0; i < count; i++) {
    DK_ASSERT(dk_value_compare(first[i].type, &values[i], &again[i]) == 0);
  }
}

void dk_fuzz_values(dk_bytes input) {
  DK_AUTO_ARENA arena = {};
  for (size_t i = 0; i < DK_LENGTH(fields); i++) {
    check_ordered(&fields[i], input, &arena);
    check_packed(&fields[i], DK_LENGTH(fields) - i, input);
  }
}
