/* Ids back to keys. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/dimension.h"

/* The numbers are those of IdState in keys.proto. */
typedef enum {
  DK_ID_ABSENT = 0,
  DK_ID_MEMBER = 1,
  DK_ID_UNKNOWN = 2,
  DK_ID_SPECIAL = 3,
  DK_ID_ERASED = 4,
} dk_id_state;

/* Answers ids from the first on, until their keys reach about `limit_bytes`; always at least one.
 * Appends a byte to `states` for each, and a row to `parts`, which has a column for each key part.
 */
dk_status dk_reverse(dk_keystore *keystore, dk_entry *dimension, const dk_column *ids,
                     size_t limit_bytes, dk_rows_builder *parts, dk_buffer *states,
                     dk_error *error);

/* Adds a key's parts to a builder for each; NULLs if its `data` is NULL. */
dk_status dk_add_key_or_nulls(const dk_key_schema *schema, dk_bytes key, dk_column_builder *parts,
                              dk_error *error);

/* The key that a slot shows; `data` is NULL if there is none. */
static inline dk_bytes dk_slot_key(const dk_slot *slot) {
  return slot->kind == DK_SLOT_MEMBER || slot->kind == DK_SLOT_SPECIAL ? slot->bytes : (dk_bytes){};
}
