#include "keystore/maintenance/twins.h"

#include "base/random.h"
#include "base/sort.h"

#include <xxhash.h>

typedef struct {
  dk_slot_cursor slots;
  uint64_t seed;
  uint64_t passes;
  dk_findings *findings;
  dk_buffer *twins;
} search;

static uint64_t hash_of(const search *work, dk_bytes key) {
  return XXH3_64bits_withSeed(key.data, key.size, work->seed);
}

/* Of the keys that lead to the item's id, the one with its hash. */
static dk_status read_key(search *work, dk_sort_item item, dk_buffer *key, dk_error *error) {
  dk_slot_cursor *slots = &work->slots;
  dk_slots_seek_block(slots, (int64_t)item.payload);
  for (; slots->valid && slots->slot.id <= (int64_t)item.payload; dk_slots_next(slots)) {
    if (dk_slot_binds(&slots->slot) && hash_of(work, slots->slot.bytes) == item.key) {
      key->size = 0;
      dk_buffer_put(key, slots->slot.bytes);
    }
  }
  return dk_slots_check(slots, error);
}

static dk_status compare_keys(search *work, dk_sort_item first, dk_sort_item second,
                              dk_error *error) {
  DK_AUTO_BUFFER first_key = {};
  DK_AUTO_BUFFER second_key = {};
  DK_TRY(read_key(work, first, &first_key, error));
  DK_TRY(read_key(work, second, &second_key, error));
  if (dk_bytes_equal(dk_buffer_bytes(&first_key), dk_buffer_bytes(&second_key))) {
    *DK_BUFFER_PUSH(work->twins, dk_twins) =
        (dk_twins){(int64_t)first.payload, (int64_t)second.payload};
  }
  return DK_OK;
}

static dk_status search_share(search *work, uint64_t pass, dk_buffer *hashes, dk_error *error) {
  dk_slot_cursor *slots = &work->slots;
  hashes->size = 0;
  for (dk_slots_seek_block(slots, INT64_MIN); slots->valid; dk_slots_next(slots)) {
    const uint64_t hash = hash_of(work, slots->slot.bytes);
    if (dk_slot_binds(&slots->slot) && (uint32_t)hash * work->passes >> 32 == pass) {
      *DK_BUFFER_PUSH(hashes, dk_sort_item) = (dk_sort_item){hash, (uint64_t)slots->slot.id};
    }
    DK_TRY(dk_findings_step(work->findings, error));
  }
  DK_TRY(dk_slots_check(slots, error));
  dk_sort_item *items = DK_BUFFER_ITEMS(hashes, dk_sort_item);
  dk_sort(items, DK_BUFFER_COUNT(hashes, dk_sort_item));
  for (size_t i = 1; i < DK_BUFFER_COUNT(hashes, dk_sort_item); i++) {
    if (items[i].key == items[i - 1].key && items[i].payload != items[i - 1].payload) {
      DK_TRY(compare_keys(work, items[i - 1], items[i], error));
    }
  }
  return DK_OK;
}

dk_status dk_twins_find(dk_cursor *view, uint32_t entry_number, uint64_t slot_count,
                        size_t memory_bytes, dk_findings *findings, dk_buffer *twins,
                        dk_error *error) {
  /* Sorting takes as much again. */
  const uint64_t passes = slot_count / (memory_bytes / (2 * sizeof(dk_sort_item))) + 1;
  search work = {{view, entry_number}, .passes = passes, .findings = findings, .twins = twins};
  dk_random_fill(&work.seed, sizeof work.seed);
  DK_AUTO_BUFFER hashes = {};
  for (uint64_t pass = 0; pass < passes; pass++) {
    DK_TRY(search_share(&work, pass, &hashes, error));
  }
  return DK_OK;
}
