/* A step of snapshot_mutation.c that is cut short, because its members are too large for a whole
 * one. The sender sets the count, so that every node stops at the same member. */
#include "keystore/history/snapshot.h"

static dk_status apply(dk_mutation *mutation) {
  return dk_snapshot_apply(mutation, dk_read_varint(&mutation->payload));
}

const dk_mutation_type dk_short_snapshot_mutation = {.name = "short_snapshot", .apply = apply};
