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

/* For a type 2 table, once all its rows are in. */
dk_status dk_import_pair_versions(dk_import *import, dk_error *error);

/* Leaves all of them in `pairs`, in order of id and each once. Refuses an id with two keys. */
dk_status dk_import_sort(dk_import *import, dk_error *error);
