/* From observations to versions and their ids: the second half of a merge. */
#pragma once

#include "keystore/history/merge.h"

typedef struct {
  dk_observation seen;
  /* The rest is set from the merge's `since` on. */
  dk_bytes kept;          /* holds the values that it names */
  const dk_version *was;  /* that was live then, before the merge */
  const dk_load_row *row; /* NULL for one that was only stored */
  bool is_new;            /* none was stored for its instant */
  bool changed;           /* its row has changed something */
} dk_event;

/* `events` are newest first: all from `since` on, and at least one before, if there is one. They
 * reach back to any whose end is still in force. */
void dk_derive_versions(dk_merger *merger, dk_merge *merge, dk_event *events, size_t count);

static inline dk_bytes dk_overlay_kept(dk_merger *merger, dk_bytes base, dk_bytes top,
                                       const dk_attribute_set *names) {
  const dk_attributes *attributes = &merger->definition->attributes;
  return dk_values_overlay(attributes, &attributes->kept, base, top, names, &merger->arena,
                           &merger->damaged);
}
