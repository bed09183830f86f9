/* Radix sorts, several times faster than qsort on millions of items. */
#pragma once

#include "base/bytes.h"

typedef struct {
  uint64_t key;
  uint64_t payload;
} dk_sort_item;

/* The key under which signed numbers sort in their order. */
static inline uint64_t dk_sort_key(int64_t number) {
  return (uint64_t)number ^ ((uint64_t)1 << 63);
}

/* For qsort and bsearch. */
static inline int dk_compare_int64(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* By key; equal ones keep their order. */
void dk_sort(dk_sort_item *items, size_t count);

/* By the strings that their payloads name, of which none may be a prefix of another. Each payload
 * is an offset into `heap` of a string as dk_buffer_put_sized writes it. Overwrites the keys. */
void dk_sort_strings(dk_sort_item *items, size_t count, dk_bytes heap);
