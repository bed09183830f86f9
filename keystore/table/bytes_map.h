/* A hash map from bytes to pointers, for the length of one call. One thread at a time. */
#pragma once

#include "base/arena.h"

/* Zeroed but for `arena`, which holds all of it, it is empty. */
typedef struct {
  dk_arena *arena;
  struct dk_bytes_map_slot *slots;
  size_t capacity;
  size_t count;
} dk_bytes_map;

/* The place of the key's pointer, which is NULL if the key is new. It holds until the next call.
 * The key is copied. */
void **dk_bytes_map_at(dk_bytes_map *map, dk_bytes key);

/* NULL if there is none. */
void *dk_bytes_map_find(const dk_bytes_map *map, dk_bytes key);
