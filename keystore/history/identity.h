/* Changing which key a member has, and erasing it. Each call is one mutation. */
#pragma once

#include "keystore/dimension/dimension.h"

constexpr int DK_IDENTITY_MAX_ROWS = 100000;

/* A member may be named once. `*renamed` leaves out those whose member had the new key already. */
dk_status dk_rename(dk_keystore *keystore, const dk_entry *dimension, const dk_bytes *old_keys,
                    const dk_bytes *new_keys, size_t count, dk_bytes request_id, uint64_t *renamed,
                    dk_error *error);

typedef struct {
  uint64_t members;
  uint64_t ids;
  uint64_t unknown; /* rows */
} dk_erasure;

dk_status dk_erase(dk_keystore *keystore, const dk_entry *dimension, const dk_bytes *keys,
                   size_t count, dk_bytes request_id, dk_erasure *erased, dk_error *error);

/* For those two: a list of keys in a payload. */
static inline void dk_keys_put(dk_buffer *payload, const dk_bytes *keys, size_t count) {
  dk_buffer_put_varint(payload, count);
  for (size_t i = 0; i < count; i++) {
    dk_buffer_put_sized(payload, keys[i]);
  }
}

static inline dk_bytes *dk_keys_read(dk_mutation *mutation, size_t *count) {
  *count = dk_read_count(&mutation->payload);
  dk_bytes *keys = DK_ARENA_NEW(mutation->arena, dk_bytes, *count);
  for (size_t i = 0; i < *count; i++) {
    keys[i] = dk_read_sized(&mutation->payload);
    if (keys[i].size > DK_KEY_MAX_BYTES * 4) {
      dk_reader_fail(&mutation->payload);
    }
  }
  return keys;
}
