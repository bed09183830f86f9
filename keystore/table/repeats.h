/* Finding a key that comes again with other values. Only hashes are kept. */
#pragma once

#include "keystore/budget.h"

/* Zeroed is empty. */
typedef struct {
  struct dk_seen_row *seen;
  size_t capacity;
  size_t count;
} dk_repeats;

/* Sets `*differs` if the key came before with other values. Raises `claim` as it grows; once that
 * is refused, it only counts keys. */
dk_status dk_repeats_note(dk_repeats *repeats, dk_bytes key, dk_bytes values, dk_claim *claim,
                          bool *differs, dk_error *error);
void dk_repeats_free(dk_repeats *repeats);
