#include "keystore/table/repeats.h"

#include <xxhash.h>

constexpr int FIRST_CAPACITY = 4096;

typedef struct dk_seen_row {
  XXH128_hash_t key;
  uint64_t values; /* odd; 0 in a free slot */
} seen_row;

static seen_row *probe(const dk_repeats *repeats, XXH128_hash_t key) {
  for (size_t at = key.low64;; at++) {
    seen_row *slot = &repeats->seen[at & (repeats->capacity - 1)];
    if (slot->values == 0 || (slot->key.low64 == key.low64 && slot->key.high64 == key.high64)) {
      return slot;
    }
  }
}

static void free_slots(dk_repeats *repeats) {
  if (repeats->seen != nullptr) {
    dk_unmap_pages(repeats->seen, repeats->capacity * sizeof(seen_row));
  }
  repeats->seen = nullptr;
}

void dk_repeats_free(dk_repeats *repeats) {
  free_slots(repeats);
  *repeats = (dk_repeats){};
}

static dk_status grow(dk_repeats *repeats, dk_claim *claim, dk_error *error) {
  dk_repeats old = *repeats;
  const size_t capacity = DK_MAX(2 * old.capacity, FIRST_CAPACITY);
  const size_t bytes = (old.capacity + capacity) * sizeof(seen_row);
  DK_TRY(dk_claim_raise_or_count(claim, bytes, error));
  if (dk_claim_is_refused(claim)) {
    free_slots(repeats);
    repeats->capacity = capacity;
    /* The load's sorter will take an eighth of the larger share that is advised. */
    return dk_claim_raise_or_count(claim, bytes + bytes / 7, error);
  }
  repeats->capacity = capacity;
  repeats->seen = dk_map_pages(capacity * sizeof(seen_row));
  for (size_t i = 0; i < old.capacity; i++) {
    if (old.seen[i].values != 0) {
      *probe(repeats, old.seen[i].key) = old.seen[i];
    }
  }
  dk_repeats_free(&old);
  return DK_OK;
}

dk_status dk_repeats_note(dk_repeats *repeats, dk_bytes key, dk_bytes values, dk_claim *claim,
                          bool *differs, dk_error *error) {
  DK_TRY(repeats->count < repeats->capacity / 8 * 7 ? DK_OK : grow(repeats, claim, error));
  if (repeats->seen == nullptr) { /* the claim was refused */
    repeats->count++;
    *differs = false;
    return DK_OK;
  }
  const seen_row row = {XXH3_128bits(key.data, key.size),
                        XXH3_64bits(values.data, values.size) | 1};
  seen_row *slot = probe(repeats, row.key);
  *differs = slot->values != 0 && slot->values != row.values;
  repeats->count += slot->values == 0;
  *slot = row;
  return DK_OK;
}
