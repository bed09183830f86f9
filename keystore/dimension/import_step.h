/* The mutations of an import. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/members.h"

/* A slot of an import, beside what the dimension holds. */
typedef struct {
  size_t position; /* among the slots */
  const dk_slot *slot;
  const dk_slot *stored; /* what the slot's id names, or NULL */
  int64_t holder;        /* the id that the slot's key leads to, or DK_NO_ID */
} dk_import_match;

typedef dk_status dk_import_match_visitor(const dk_import_match *match, void *context,
                                          dk_error *error);

/* Visits slots, which are in order of id. A NULL `dimension` is an empty one. If the visitor fails,
 * `error->row` counts its slot from 1. */
dk_status dk_import_match_all(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                              const dk_slot *slots, size_t count, dk_import_match_visitor *visit,
                              void *context, dk_error *error);
/* Fails with DK_CONFLICT if the slot's id or its key is otherwise taken. */
dk_status dk_import_check_match(const dk_key_schema *schema, const dk_import_match *match,
                                dk_error *error);

/* Checks slots with those two, and keeps only the ones that the dimension lacks. */
dk_status dk_import_compare(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                            dk_slot *slots, size_t *count, dk_error *error);

/* Appends a slot's key, or what else it is, for people. */
void dk_slot_format(const dk_key_schema *schema, const dk_slot *slot, dk_buffer *out);

/* The ids of a whole input, which must never be issued, however much of it gets written. */
typedef struct {
  int64_t last_id;
  /* The counter's before it was moved to `last_id`. Only slots up to it fill gaps. */
  int64_t earlier_last_id;
  /* The counter's when the input was checked. If it has changed, a take-over without slots reserves
   * nothing, since the input may yet be refused. */
  uint64_t checked_revision;
} dk_import_reservation;

/* Any step but a take-over is refused unless `importer` holds the dimension; 0 stands for nobody.
 */
typedef struct {
  bool take_over;
  uint64_t importer;
  uint64_t next_importer; /* who holds it afterwards */
  const dk_slot *slots;
  size_t slot_count;
  /* May be NULL, unless a slot is erased. Nodes of every release know a step without one. */
  const dk_import_reservation *reservation;

  uint64_t previous_importer;
  uint64_t imported;
  int64_t previous_last_id; /* only with a reservation */
} dk_import_step;

dk_status dk_import_submit(dk_keystore *keystore, dk_entry *dimension, dk_import_step *step,
                           dk_error *error);

/* For the two mutations of a step. */
extern const dk_mutation_type dk_import_reserving_mutation;
void dk_import_reservation_put(dk_buffer *payload, const dk_import_reservation *reservation);
dk_status dk_import_apply(dk_mutation *mutation, const dk_import_reservation *reservation);
