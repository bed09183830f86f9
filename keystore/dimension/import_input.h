/* The pairs that an import has collected. */
#pragma once

#include "base/sort.h"
#include "keystore/dimension/import.h"

typedef struct {
  dk_slot slot;
  uint64_t row; /* from 1 */
} dk_import_pair;

void dk_import_keep_pair(dk_import *import, dk_buffer *pairs, const dk_slot *slot, uint64_t row);
dk_import_pair dk_import_read_pair(const dk_import *import, const dk_sort_item *item);

static inline size_t dk_import_pair_count(const dk_import *import) {
  return DK_BUFFER_COUNT(&import->pairs, dk_sort_item);
}

static inline dk_import_pair dk_import_pair_at(const dk_import *import, size_t position) {
  return dk_import_read_pair(import, &DK_BUFFER_ITEMS(&import->pairs, dk_sort_item)[position]);
}

/* Fills `slots` with one commit's worth, from that position on, and returns how many. */
size_t dk_import_read_step(const dk_import *import, size_t first, dk_buffer *slots);
/* Turns an `error->row` that counts within that step into the input's. Gives the status. */
dk_status dk_import_blame_pair(const dk_import *import, size_t first, dk_error *error);

/* For a type 2 table, once all its rows are in. */
dk_status dk_import_pair_versions(dk_import *import, dk_error *error);

/* Refuses two pairs of one id, unless they are the same. */
dk_status dk_import_check_same(const dk_import *import, const dk_sort_item *a,
                               const dk_sort_item *b, dk_error *error);
/* Leaves all of them in `pairs`, in order of id. Unless it is catching up, it leaves each once, and
 * refuses an id with two keys. */
dk_status dk_import_sort(dk_import *import, dk_error *error);
