/* A buffer of int64_t: add ids, sort them, and then search. */
#pragma once

#include "base/buffer.h"
#include "base/sort.h"

typedef dk_buffer dk_id_set;

static inline void dk_id_set_add(dk_id_set *set, int64_t id) {
  *DK_BUFFER_PUSH(set, int64_t) = id;
}

static inline void dk_id_set_sort(dk_id_set *set) {
  if (set->size > 0) {
    qsort(set->data, DK_BUFFER_COUNT(set, int64_t), sizeof(int64_t), dk_compare_int64);
  }
}

static inline bool dk_id_set_has(const dk_id_set *set, int64_t id) {
  return set->size > 0 && bsearch(&id, set->data, DK_BUFFER_COUNT(set, int64_t), sizeof id,
                                  dk_compare_int64) != nullptr;
}
