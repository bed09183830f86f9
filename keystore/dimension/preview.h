/* What assigning some keys would create in one dimension. */
#pragma once

#include "keystore/dimension/index.h"
#include "keystore/dimension/keying.h"

constexpr int DK_PREVIEW_SAMPLES = 10;
constexpr int DK_PREVIEW_NEAR_MATCHES = 20;

/* A new key that differs from a known one only by case or leading zeros. */
typedef struct {
  char *new_key;
  char *known_key;
  int64_t known_id;
} dk_near_match;

typedef struct {
  const char *name;
  int64_t new_keys;
  char *samples[DK_PREVIEW_SAMPLES];
  uint64_t near_match_count;
  dk_near_match near_matches[DK_PREVIEW_NEAR_MATCHES];

  dk_entry *dimension;
  const dk_key_schema *schema;
  dk_claim claim;
  dk_arena arena;
  dk_index *distinct;
  dk_index *loosened; /* to the last new key of that loose form; NULL if they are not wanted */
  dk_buffer candidates;
} dk_preview;

dk_preview *dk_preview_new(dk_keystore *keystore, const dk_key_batch *batch, bool near_matches);
/* Counts the keys that a batch missed, and spoils its ids. */
dk_status dk_preview_add(dk_preview *preview, dk_key_batch *batch, size_t rows, dk_error *error);
/* Finds the near matches, if they are wanted, by reading the whole dimension. */
dk_status dk_preview_finish(dk_preview *preview, dk_error *error);
void dk_preview_free(dk_preview *preview);
