/* The bad rows of a whole input, where the caller wants them set aside. */
#pragma once

#include "keystore/codec/key.h"

constexpr int DK_INPUT_MAX_REJECTS = 10000;

typedef struct {
  bool allowed;
  dk_buffer items; /* dk_reject, with rows counted through the whole input */
  dk_arena arena;
} dk_reject_list;

/* Takes the failure in `error` as that of a row, counted from 1. Passes it on unless the row can be
 * set aside. */
dk_status dk_reject_list_add(dk_reject_list *list, uint64_t row, dk_error *error);
void dk_reject_list_free(dk_reject_list *list);

static inline size_t dk_reject_list_count(const dk_reject_list *list) {
  return DK_BUFFER_COUNT(&list->items, dk_reject);
}

/* Canonical keys, and for each row the cause if its key is bad, else NULL. All lie in `arena`. */
typedef struct {
  dk_bytes *keys;
  const dk_reject **bad;
} dk_checked_keys;

dk_status dk_keys_check(const dk_key_schema *schema, const dk_column *parts, size_t part_count,
                        const dk_text_options *options, dk_arena *arena, dk_checked_keys *keys,
                        dk_error *error);

/* The keys of members: refuses a bad one, or one that is NULL in every part, by its row. */
dk_status dk_checked_keys_require(const dk_checked_keys *keys, size_t row, dk_error *error);
