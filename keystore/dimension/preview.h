/* What assigning some keys would create in one dimension. New keys are told apart in an index
 * until that is full, and the rest by sorting, so any number fits the budget. */
#pragma once

#include "keystore/dimension/index.h"
#include "keystore/dimension/keying.h"
#include "keystore/store/sorter.h"

constexpr int DK_PREVIEW_SAMPLES = 10;
constexpr int DK_PREVIEW_NEAR_MATCHES = 20;

/* A new key that differs from a known one only by case or leading zeros. */
typedef struct {
  char *new_key;
  char *known_key;
  int64_t known_id;
  uint64_t order; /* of the new key among those that were sorted */
} dk_near_match;

typedef struct {
  const char *name;
  int64_t new_keys; /* this and the near matches are known at the end */
  char *samples[DK_PREVIEW_SAMPLES];
  uint64_t near_match_count;
  dk_near_match near_matches[DK_PREVIEW_NEAR_MATCHES];

  dk_entry *dimension;
  const dk_key_schema *schema;
  dk_claim claim;
  dk_index *distinct;
  int64_t distinct_count;
  size_t index_bytes; /* at which `distinct` is full */
  dk_sorter sorter;
  uint64_t sorted_count;
  /* A bit for the hash of each new key's loose form; NULL if near matches are not wanted. */
  uint8_t *filter;
  size_t filter_bytes;
} dk_preview;

/* It shares a call's memory with `peers` previews, itself included. */
dk_preview *dk_preview_new(dk_keystore *keystore, const dk_key_batch *batch, bool near_matches,
                           size_t peers);
/* Counts the keys that a batch missed, and spoils its ids. */
dk_status dk_preview_add(dk_preview *preview, dk_key_batch *batch, size_t rows, dk_error *error);
/* Counts the new keys. Finds the near matches, if they are wanted, by reading the whole dimension.
 */
dk_status dk_preview_finish(dk_preview *preview, dk_error *error);
void dk_preview_free(dk_preview *preview);
