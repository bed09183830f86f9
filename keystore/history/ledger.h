/* What is kept of a dimension's history as a whole. */
#pragma once

#include "keystore/catalog.h"

typedef struct {
  uint64_t revision;   /* counts the mutations that changed members */
  uint64_t backfilled; /* the last revision that imported ids below the counter */
  int64_t clock;       /* the last time that was given out as "now" */
  int64_t latest;      /* no observation is later */
} dk_ledger;

dk_status dk_ledger_read(dk_cursor *cursor, uint32_t entry_number, dk_ledger *ledger,
                         dk_error *error);
/* For `apply`: waits for all earlier mutations, then reads. */
dk_status dk_ledger_settle(dk_mutation *mutation, uint32_t entry_number, dk_ledger *ledger);
void dk_ledger_put(dk_mutation *mutation, uint32_t entry_number, const dk_ledger *ledger);
