/* Revises many members in one mutation, in steps that fit in memory; see keystore/steps.h. */
#pragma once

#include "keystore/history/revision.h"

typedef struct {
  dk_entry *dimension;
  const int64_t *ids; /* of the members, in rising order */
  size_t count;
  bool rewrites_versions; /* the slots of their versions, beside their own */
  /* Changes the members from `first` up to `end`, which the revision has read, and counts them in
   * `totals`. Whatever could refuse a member has been checked before. */
  dk_status (*revise)(dk_revision *revision, size_t first, size_t end, void *context);
  void *context;
  /* Plain numbers, which are stored with each step and come back after a crash. */
  void *totals;
  size_t totals_bytes;
} dk_member_steps;

/* Finds `dimension`, unless an import holds it, and waits until earlier mutations are on disk. */
dk_status dk_member_steps_open(dk_member_steps *steps, dk_mutation *mutation,
                               uint32_t entry_number);
dk_status dk_member_steps_apply(const dk_member_steps *steps, dk_mutation *mutation);

/* Submits a mutation of `rows` members: in steps, unless so few fit in one at any size. */
dk_status dk_member_steps_submit(dk_keystore *keystore, const dk_mutation_type *type,
                                 dk_bytes payload, size_t rows, dk_bytes request_id,
                                 dk_buffer *answer, dk_error *error);
