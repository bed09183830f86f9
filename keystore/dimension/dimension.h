/* A dimension's definition, and making one. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/codec/key.h"
#include "keystore/history/attributes.h"

constexpr int DK_DIMENSION_MAX_NULLS = 64;

typedef struct {
  dk_key_schema key;
  int64_t start;
  int64_t unknown_id;
  dk_attributes attributes;
} dk_dimension;

extern const dk_kind dk_dimension_kind;

static inline const dk_dimension *dk_dimension_of(const dk_entry *entry) {
  return atomic_load(&entry->definition);
}

static inline bool dk_dimension_has_history(const dk_dimension *definition) {
  return !dk_set_is_empty(definition->attributes.kept);
}

void dk_dimension_encode(const dk_dimension *definition, dk_buffer *out);
/* Refuses an attribute whose name an export would show twice. */
dk_status dk_dimension_check_attributes(const char *name, const dk_dimension *definition,
                                        dk_error *error);
/* Passes over those that it has already, alike. */
dk_status dk_dimension_add_attributes(dk_keystore *keystore, const dk_entry *dimension,
                                      const dk_attributes *attributes, dk_error *error);

/* All that a dimension is made from. */
typedef struct {
  const char *name;
  dk_dimension definition;
  int64_t max_id;
} dk_dimension_spec;

dk_status dk_dimension_check_spec(const dk_dimension_spec *spec, dk_error *error);

/* Makes it, or gives the one that exists. Unless `if_missing`, that must be defined alike. */
dk_status dk_dimension_create(dk_keystore *keystore, const dk_dimension_spec *spec, bool if_missing,
                              dk_entry **entry, dk_error *error);

/* Puts "dimension NAME: " before the message. */
static inline dk_status dk_dimension_blame(const char *name, dk_error *error) {
  return dk_error_wrap(error, "dimension %s", name);
}
