#include "keystore/table/bytes_map.h"

#include <xxhash.h>

constexpr int FIRST_CAPACITY = 16;

typedef struct dk_bytes_map_slot {
  uint64_t hash;
  dk_bytes key; /* `data` is NULL in a free slot */
  void *value;
} slot;

/* Addresses differ from run to run, so no input is slow every time. */
static uint64_t hash_of(const dk_bytes_map *map, dk_bytes key) {
  return XXH3_64bits_withSeed(key.data, key.size, (uintptr_t)map->arena);
}

static slot *probe(const dk_bytes_map *map, uint64_t hash, dk_bytes key) {
  for (size_t at = hash;; at++) {
    slot *candidate = &map->slots[at & (map->capacity - 1)];
    if (candidate->key.data == nullptr ||
        (candidate->hash == hash && dk_bytes_equal(candidate->key, key))) {
      return candidate;
    }
  }
}

static void grow(dk_bytes_map *map) {
  const dk_bytes_map old = *map;
  map->capacity = DK_MAX(old.capacity * 4, FIRST_CAPACITY);
  map->slots = DK_ARENA_NEW(map->arena, slot, map->capacity);
  for (size_t i = 0; i < old.capacity; i++) {
    if (old.slots[i].key.data != nullptr) {
      *probe(map, old.slots[i].hash, old.slots[i].key) = old.slots[i];
    }
  }
}

void **dk_bytes_map_at(dk_bytes_map *map, dk_bytes key) {
  if (map->count >= map->capacity / 4 * 3) {
    grow(map);
  }
  const uint64_t hash = hash_of(map, key);
  slot *found = probe(map, hash, key);
  if (found->key.data == nullptr) {
    *found = (slot){hash, dk_arena_copy(map->arena, key)};
    map->count++;
  }
  return &found->value;
}

void *dk_bytes_map_find(const dk_bytes_map *map, dk_bytes key) {
  return map->count == 0 ? nullptr : probe(map, hash_of(map, key), key)->value;
}
