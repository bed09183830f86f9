/* A dimension's attributes, and their values.
 *
 * A member's values are packed in two groups: those that are overwritten, and those whose history
 * is kept. Each is packed over all attributes, with NULL for those of the other group. */
#pragma once

#include "base/arena.h"
#include "keystore/codec/value.h"
#include "keystore/history/attribute_set.h"

/* Attributes are only ever added at the end, so a later list reads what an earlier one packed. */
typedef struct {
  size_t count;
  const dk_field *fields;
  dk_attribute_set kept;
  dk_attribute_set overwritten;
} dk_attributes;

/* Puts the next field in its group, and counts it. */
static inline void dk_attributes_count_next(dk_attributes *attributes, bool history) {
  dk_set_add(history ? &attributes->kept : &attributes->overwritten, attributes->count++);
}

void dk_attributes_encode(const dk_attributes *attributes, dk_buffer *out);
dk_attributes dk_attributes_decode(dk_reader *reader, dk_arena *arena);

/* `count` if there is none of that name. */
size_t dk_attributes_position(const dk_attributes *attributes, const char *name);
/* The same, but fails with the near names. */
dk_status dk_attributes_find(const dk_attributes *attributes, const char *name, size_t *position,
                             dk_error *error);
bool dk_attributes_alike(const dk_attributes *a, size_t a_position, const dk_attributes *b,
                         size_t b_position);

/* The values of `base`, but those of `top` for the attributes in `names`. Both are of `group`. The
 * result is one of them, or lies in `arena`. Sets `*damaged` if either cannot be read. */
dk_bytes dk_values_overlay(const dk_attributes *attributes, const dk_attribute_set *group,
                           dk_bytes base, dk_bytes top, const dk_attribute_set *names,
                           dk_arena *arena, bool *damaged);

/* Appends for people the first attribute in which two groups of values differ: `size is "S", not
 * "M"`. */
void dk_values_describe_difference(const dk_attributes *attributes, dk_bytes a, dk_bytes b,
                                   dk_buffer *out);
