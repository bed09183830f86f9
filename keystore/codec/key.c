/* Reading canonical keys. key_batch.c makes them. */
#include "keystore/codec/key.h"

#include "keystore/codec/ordered.h"
#include "keystore/codec/scanner.h"
#include "keystore/codec/text.h"

static bool split(const dk_key_schema *schema, dk_bytes key, dk_arena *arena, dk_value *parts) {
  const bool is_null = key.data == nullptr;
  if (dk_key_is_bare(schema)) {
    parts[0] = (dk_value){.bytes = key, .present = !is_null};
    return true;
  }
  dk_reader reader = dk_reader_of(key);
  for (size_t i = 0; i < schema->part_count; i++) {
    parts[i] = is_null ? (dk_value){} : dk_ordered_read(&reader, schema->parts[i].type, arena);
  }
  return dk_reader_finished(&reader);
}

dk_status dk_key_to_columns(const dk_key_schema *schema, dk_bytes key, dk_column_builder *builders,
                            dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_value parts[DK_KEY_MAX_PARTS];
  if (!split(schema, key, &arena, parts)) {
    return dk_fail(error, DK_DAMAGED, "the stored key %s does not have its dimension's parts",
                   dk_quote(key).text);
  }
  for (size_t i = 0; i < schema->part_count; i++) {
    dk_value_add_to_column(&schema->parts[i], &parts[i], &builders[i]);
  }
  return DK_OK;
}

void dk_key_to_row_key(const dk_key_schema *schema, dk_bytes key, dk_buffer *out) {
  if (dk_key_is_bare(schema)) {
    const dk_value part = dk_value_of_bytes(key);
    dk_ordered_put(out, DK_BYTES, &part);
  } else {
    dk_buffer_put(out, key);
  }
}

dk_bytes dk_key_from_row_key(const dk_key_schema *schema, dk_bytes row_key, dk_arena *arena) {
  if (!dk_key_is_bare(schema)) {
    return row_key;
  }
  dk_reader reader = dk_reader_of(row_key);
  const dk_value part = dk_ordered_read(&reader, DK_BYTES, arena);
  return part.present && dk_reader_finished(&reader) ? part.bytes : (dk_bytes){};
}

void dk_key_format(const dk_key_schema *schema, dk_bytes key, dk_buffer *out) {
  DK_AUTO_ARENA arena = {};
  dk_value parts[DK_KEY_MAX_PARTS];
  if (split(schema, key, &arena, parts)) {
    dk_values_describe(schema->parts, parts, schema->part_count, out);
  } else {
    dk_buffer_printf(out, "%s", dk_quote(key).text);
  }
}

/* Folds case, and drops the zeros that lead any run of digits: CUS-0042 is like cus-42. */
static dk_bytes loosen_string(dk_bytes text, dk_arena *arena) {
  dk_error not_text;
  dk_bytes folded;
  if (dk_text_canonicalize(text, true, arena, &folded, &not_text) != DK_OK) {
    return text;
  }
  uint8_t *loose = dk_arena_take(arena, folded.size);
  size_t size = 0;
  for (size_t i = 0; i < folded.size; i++) {
    const bool leads = folded.data[i] == '0' && (size == 0 || !dk_is_digit(loose[size - 1])) &&
                       i + 1 < folded.size && dk_is_digit(folded.data[i + 1]);
    if (!leads) {
      loose[size++] = folded.data[i];
    }
  }
  return dk_bytes_of(loose, size);
}

void dk_key_loosen(const dk_key_schema *schema, dk_bytes key, dk_buffer *out) {
  DK_AUTO_ARENA arena = {};
  dk_value parts[DK_KEY_MAX_PARTS];
  if (!split(schema, key, &arena, parts)) {
    dk_buffer_put(out, key);
    return;
  }
  for (size_t i = 0; i < schema->part_count; i++) {
    if (parts[i].present && dk_type_is_string(schema->parts[i].type)) {
      parts[i].bytes = loosen_string(parts[i].bytes, &arena);
    }
    dk_ordered_put(out, schema->parts[i].type, &parts[i]);
  }
}
