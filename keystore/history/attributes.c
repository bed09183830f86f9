#include "keystore/history/attributes.h"

#include "keystore/codec/packed.h"

void dk_attributes_encode(const dk_attributes *attributes, dk_buffer *out) {
  dk_buffer_put_varint(out, attributes->count);
  for (size_t i = 0; i < attributes->count; i++) {
    dk_field_encode(&attributes->fields[i], out);
    dk_buffer_put_byte(out, dk_set_has(&attributes->kept, i));
  }
}

dk_attributes dk_attributes_decode(dk_reader *reader, dk_arena *arena) {
  const size_t count = dk_read_count(reader);
  if (count > DK_MAX_ATTRIBUTES) {
    dk_reader_fail(reader);
    return (dk_attributes){};
  }
  dk_field *fields = DK_ARENA_NEW(arena, dk_field, count);
  dk_attributes attributes = {.fields = fields};
  for (size_t i = 0; i < count; i++) {
    dk_field_decode(&fields[i], reader);
    dk_attributes_count_next(&attributes, dk_read_byte(reader));
  }
  return attributes;
}

size_t dk_attributes_position(const dk_attributes *attributes, const char *name) {
  size_t position = 0;
  while (position < attributes->count && !dk_name_equal(attributes->fields[position].name, name)) {
    position++;
  }
  return position;
}

dk_status dk_attributes_find(const dk_attributes *attributes, const char *name, size_t *position,
                             dk_error *error) {
  *position = dk_attributes_position(attributes, name);
  if (*position < attributes->count) {
    return DK_OK;
  }
  const dk_quoted quoted = dk_quote(dk_bytes_of_string(name));
  for (size_t i = 0; i < attributes->count; i++) {
    if (dk_name_is_near(name, attributes->fields[i].name)) {
      return dk_fail(error, DK_INVALID, "there is no attribute %s; did you mean %s?", quoted.text,
                     attributes->fields[i].name);
    }
  }
  return dk_fail(error, DK_INVALID, "there is no attribute %s: add it with `dimkey alter --attr`",
                 quoted.text);
}

bool dk_attributes_alike(const dk_attributes *a, size_t a_position, const dk_attributes *b,
                         size_t b_position) {
  return dk_field_equal(&a->fields[a_position], &b->fields[b_position]) &&
         dk_set_has(&a->kept, a_position) == dk_set_has(&b->kept, b_position);
}

static dk_bytes mix(const dk_attributes *attributes, dk_bytes base, dk_bytes top,
                    const dk_attribute_set *names, dk_arena *arena, bool *damaged) {
  dk_value values[DK_MAX_ATTRIBUTES];
  dk_value above[DK_MAX_ATTRIBUTES];
  if (!dk_packed_read(base, attributes->fields, values, attributes->count) ||
      !dk_packed_read(top, attributes->fields, above, attributes->count)) {
    *damaged = true;
    return base;
  }
  for (size_t i = 0; i < attributes->count; i++) {
    values[i] = dk_set_has(names, i) ? above[i] : values[i];
  }
  DK_AUTO_BUFFER packed = {};
  dk_packed_put(&packed, attributes->fields, values, attributes->count);
  return dk_arena_copy(arena, dk_buffer_bytes(&packed));
}

dk_bytes dk_values_overlay(const dk_attributes *attributes, const dk_attribute_set *group,
                           dk_bytes base, dk_bytes top, const dk_attribute_set *names,
                           dk_arena *arena, bool *damaged) {
  if (dk_set_is_empty(dk_set_without(*group, *names))) {
    return top;
  }
  if (dk_set_is_empty(dk_set_shared(*group, *names)) || dk_bytes_equal(base, top)) {
    return base;
  }
  return mix(attributes, base, top, names, arena, damaged);
}

void dk_values_describe_difference(const dk_attributes *attributes, dk_bytes a, dk_bytes b,
                                   dk_buffer *out) {
  dk_value first[DK_MAX_ATTRIBUTES];
  dk_value second[DK_MAX_ATTRIBUTES];
  const bool readable = dk_packed_read(a, attributes->fields, first, attributes->count) &&
                        dk_packed_read(b, attributes->fields, second, attributes->count);
  for (size_t i = 0; readable && i < attributes->count; i++) {
    const dk_field *field = &attributes->fields[i];
    if (dk_value_compare(field->type, &first[i], &second[i]) != 0) {
      dk_buffer_printf(out, "%s is ", field->name);
      dk_value_describe(field, &first[i], out);
      dk_buffer_printf(out, ", not ");
      dk_value_describe(field, &second[i], out);
      return;
    }
  }
  dk_buffer_printf(out, "a value differs");
}
