/* The mutations of an import. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/members.h"

/* Compares slots, in order of id, with the dimension, and keeps only those that it lacks. A clash
 * fails with DK_CONFLICT, and `error->row` counts the slot from 1. */
dk_status dk_import_compare(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                            dk_slot *slots, size_t *count, dk_error *error);

/* Appends a slot's key, or what else it is, for people. */
void dk_slot_format(const dk_key_schema *schema, const dk_slot *slot, dk_buffer *out);

/* Any step but a take-over is refused unless `importer` holds the dimension; 0 stands for nobody.
 */
typedef struct {
  bool take_over;
  uint64_t importer;
  uint64_t next_importer; /* who holds it afterwards */
  const dk_slot *slots;
  size_t slot_count;

  uint64_t previous_importer;
  uint64_t imported;
} dk_import_step;

dk_status dk_import_submit(dk_keystore *keystore, dk_entry *dimension, dk_import_step *step,
                           dk_error *error);
