#include "keystore/table/packing.h"

#include "keystore/codec/ordered.h"
#include "keystore/codec/packed.h"
#include "keystore/codec/parser.h"

#include <jansson.h>
#include <math.h>

#define ESCAPE '\\'
#define DELIMITED_NULL "\\N"

static bool parse(const dk_field *field, dk_bytes text, dk_arena *arena, dk_value *value) {
  dk_parser parser = {.options = {.date_format = ""}, .arena = arena};
  dk_error cause;
  return dk_parse_text(&parser, field, text, value, &cause) == DK_OK;
}

static void put_delimited(const dk_packing *packing, const dk_value *values, size_t count,
                          dk_buffer *out) {
  DK_AUTO_BUFFER text = {};
  for (size_t i = 0; i < count; i++) {
    text.size = 0;
    dk_value_format(&packing->fields[i], &values[i], &text);
    dk_buffer_put(out, dk_bytes_of_string(values[i].present ? "" : DELIMITED_NULL));
    for (size_t at = 0; at < text.size; at++) {
      if (text.data[at] == ESCAPE || text.data[at] == packing->delimiter) {
        dk_buffer_put_byte(out, ESCAPE);
      }
      dk_buffer_put_byte(out, text.data[at]);
    }
    if (i + 1 < packing->count) {
      dk_buffer_put_byte(out, packing->delimiter);
    }
  }
}

static bool read_delimited(const dk_packing *packing, dk_bytes bytes, dk_arena *arena,
                           dk_value *row) {
  uint8_t *plain = dk_arena_take(arena, bytes.size);
  size_t at = 0;
  for (size_t i = 0; i < packing->count; i++, at++) {
    if (at > bytes.size) {
      return false;
    }
    const bool is_null =
        dk_bytes_start_with(dk_bytes_after(bytes, at), dk_bytes_of_string(DELIMITED_NULL));
    const uint8_t *start = plain;
    for (; at < bytes.size && bytes.data[at] != packing->delimiter; at++) {
      at += bytes.data[at] == ESCAPE && at + 1 < bytes.size;
      *plain++ = bytes.data[at];
    }
    dk_value *value = &row[packing->columns[i]];
    *value = (dk_value){};
    if (!is_null &&
        !parse(&packing->fields[i], dk_bytes_of(start, (size_t)(plain - start)), arena, value)) {
      return false;
    }
  }
  return at == bytes.size + 1;
}

/* What a JSON number cannot hold exactly is a string. */
static json_t *value_to_json(const dk_field *field, const dk_value *value) {
  if (field->type == DK_INT32 || field->type == DK_INT64) {
    return json_integer(value->integer);
  }
  if (field->type == DK_BOOL) {
    return json_boolean(value->integer);
  }
  if (field->type == DK_FLOAT64 && isfinite(value->real)) {
    return json_real(value->real);
  }
  DK_AUTO_BUFFER text = {};
  dk_value_format(field, value, &text);
  return json_stringn_nocheck(dk_buffer_string(&text), text.size);
}

static bool value_from_json(const dk_field *field, const json_t *json, dk_arena *arena,
                            dk_value *value) {
  *value = (dk_value){.present = json != nullptr};
  if (json_is_string(json)) {
    const dk_bytes text = dk_bytes_of(json_string_value(json), json_string_length(json));
    return parse(field, dk_arena_copy(arena, text), arena, value);
  }
  if (field->type == DK_FLOAT64) {
    value->real = json_real_value(json);
  } else {
    value->integer = json_is_true(json) ? 1 : json_integer_value(json);
  }
  return json == nullptr || !dk_type_has_offsets(field->type);
}

static int append_json(const char *text, size_t size, void *out) {
  dk_buffer_put(out, dk_bytes_of(text, size));
  return 0;
}

static void put_json(const dk_packing *packing, const dk_value *values, dk_buffer *out) {
  json_auto_t *object = json_object();
  for (size_t i = 0; i < packing->count; i++) {
    if (values[i].present) {
      json_object_set_new(object, packing->fields[i].name,
                          value_to_json(&packing->fields[i], &values[i]));
    }
  }
  DK_ASSERT(json_dump_callback(object, append_json, out, JSON_COMPACT) == 0);
}

static bool read_json(const dk_packing *packing, dk_bytes bytes, dk_arena *arena, dk_value *row) {
  json_auto_t *object = json_loadb((const char *)bytes.data, bytes.size, JSON_ALLOW_NUL, nullptr);
  bool valid = json_is_object(object);
  for (size_t i = 0; valid && i < packing->count; i++) {
    const dk_field *field = &packing->fields[i];
    valid = value_from_json(field, json_object_get(object, field->name), arena,
                            &row[packing->columns[i]]);
  }
  return valid;
}

void dk_packing_put_cell(const dk_packing *packing, const dk_value *row, dk_buffer *out) {
  dk_value values[DK_TABLE_MAX_COLUMNS];
  values[0] = (dk_value){};
  for (size_t i = 0; i < packing->count; i++) {
    values[i] = row[packing->columns[i]];
  }
  if (packing->encoding == DK_PACKING_BINARY) {
    dk_packed_put(out, packing->fields, values, packing->count);
  } else if (packing->encoding == DK_PACKING_DELIMITED) {
    put_delimited(packing, values, packing->count, out);
  } else {
    put_json(packing, values, out);
  }
}

bool dk_packing_read_cell(const dk_packing *packing, dk_bytes bytes, dk_arena *arena,
                          dk_value *row) {
  if (packing->encoding != DK_PACKING_BINARY) {
    return packing->encoding == DK_PACKING_JSON ? read_json(packing, bytes, arena, row)
                                                : read_delimited(packing, bytes, arena, row);
  }
  return dk_packed_read_to(bytes, packing->fields, packing->count, packing->columns, row);
}

void dk_packing_put_key(const dk_packing *packing, const dk_value *parts, size_t count,
                        dk_buffer *out) {
  if (packing->encoding == DK_PACKING_BINARY) {
    for (size_t i = 0; i < count; i++) {
      dk_ordered_put(out, packing->fields[i].type, &parts[i]);
    }
    return;
  }
  DK_AUTO_BUFFER text = {};
  put_delimited(packing, parts, count, &text);
  const dk_value whole = dk_value_of_bytes(dk_buffer_bytes(&text));
  dk_ordered_put(out, DK_BYTES, &whole);
  out->size -= count < packing->count ? DK_ORDERED_STRING_END_BYTES : 0;
}

bool dk_packing_read_key(const dk_packing *packing, dk_bytes key, dk_arena *arena, dk_value *row) {
  dk_reader reader = dk_reader_of(key);
  if (packing->encoding == DK_PACKING_DELIMITED) {
    const dk_value text = dk_ordered_read(&reader, DK_BYTES, arena);
    return !reader.failed && text.present && read_delimited(packing, text.bytes, arena, row);
  }
  for (size_t i = 0; i < packing->count; i++) {
    dk_ordered_read_to(&reader, packing->fields[i].type, arena, &row[packing->columns[i]]);
  }
  return !reader.failed;
}
