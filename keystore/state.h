/* The record that describes the whole store. */
#pragma once

#include "keystore/keystore.h"
#include "keystore/store/committer.h"

constexpr int DK_FORMAT_VERSION = 1;

typedef struct {
  dk_store_identity identity;
  uint32_t entries_made; /* so that the number of a catalog entry is never used again */
  bool fenced;           /* restored, salvaged or copied: it issues nothing until it is resumed */
  bool copied;           /* the reason for the fence, while there is one */
  uint64_t skipped_ids;  /* that a counter made from now on leaves out */
} dk_store_state;

void dk_state_put(dk_batch *batch, const dk_store_state *state);
/* Refuses a format from a later release. */
dk_status dk_state_decode(dk_bytes record, dk_store_state *state, dk_error *error);
dk_status dk_state_read(dk_cursor *cursor, dk_store_state *state, dk_error *error);
/* Reads it as a store is opened, before dk_head_open. If the folder is a copy, it first puts a
 * fence on disk. */
dk_status dk_state_open(const dk_folder *folder, dk_db *db, dk_store_state *state, dk_error *error);
/* For a refusal: why the store is fenced, and the way on. */
const char *dk_state_explain_fence(const dk_store_state *state);

/* As of the last commit. */
dk_store_state dk_state_get(dk_keystore *keystore);
/* For a mutation that runs alone. */
void dk_state_change(dk_keystore *keystore, dk_transaction *transaction,
                     const dk_store_state *state);
