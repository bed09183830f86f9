/* Walks a dimension's slots in rounds, each with its members' entries, through one cursor: so all
 * of it is one consistent view. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/history/pages.h"

/* Set the first three fields. */
typedef struct {
  dk_cursor *cursor;
  uint32_t entry_number;
  int64_t next_id; /* DK_NO_ID after the last round */

  size_t count;
  const dk_slot *slots; /* without aliases */
  const int64_t *ids;
  const dk_bytes *entries;
  dk_arena arena; /* is reset for each round */
} dk_slot_round;

#define DK_AUTO_SLOT_ROUND DK_CLEANUP(dk_slot_round_free) dk_slot_round

dk_status dk_slot_round_next(dk_slot_round *round, dk_error *error);
/* The entries of another series, for the same slots. If they are large, it shortens the round. */
dk_status dk_slot_round_read(dk_slot_round *round, dk_series series, const dk_bytes **entries,
                             dk_error *error);
void dk_slot_round_free(dk_slot_round *round);
