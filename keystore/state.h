/* The record that describes the whole store. */
#pragma once

#include "keystore/keystore.h"
#include "keystore/store/committer.h"

constexpr int DK_FORMAT_VERSION = 1;

typedef struct {
  dk_store_identity identity;
  uint32_t entries_made; /* so that the number of a catalog entry is never used again */
  bool fenced;           /* restored or salvaged: it issues nothing until it is resumed */
  uint64_t skipped_ids;  /* that a counter made from now on leaves out */
} dk_store_state;

void dk_state_put(dk_batch *batch, const dk_store_state *state);
/* Refuses a format from a later release. */
dk_status dk_state_decode(dk_bytes record, dk_store_state *state, dk_error *error);
dk_status dk_state_read(dk_cursor *cursor, dk_store_state *state, dk_error *error);

/* As of the last commit. */
dk_store_state dk_state_get(dk_keystore *keystore);
/* For a mutation that runs alone. */
void dk_state_change(dk_keystore *keystore, dk_transaction *transaction,
                     const dk_store_state *state);
