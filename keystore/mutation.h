/* The one way to change a store.
 *
 * A mutation is a value: its bytes hold its time and anything random, and applying the same
 * mutations in the same order gives the same store and the same answers on any machine. Each
 * keystore/.../NAME_mutation.c defines `dk_NAME_mutation`, and the encoding of its payload. */
#pragma once

#include "keystore/engine.h"
#include "keystore/store/record.h"

/* So that a mutation always fits a record of a shared log. */
constexpr size_t DK_MUTATION_MAX_BYTES = 48 * DK_MIB;

typedef struct {
  dk_keystore *keystore;
  dk_transaction transaction;
  int64_t time_micros; /* when it was submitted; use no other clock */
  dk_reader payload;
  dk_arena *arena;
  dk_buffer *answer;
  dk_error *error;

  /* See steps.h. */
  size_t step_bytes; /* of records for one commit; SIZE_MAX where it must be the only one */
  dk_bytes progress; /* empty, unless an earlier run was cut short */
  dk_bytes encoded;
  bool has_stored_steps;
} dk_mutation;

typedef struct {
  const char *name; /* part of the encoding */
  /* Runs with the turn. It may fail only before it changes anything in memory; its batch and hooks
   * are then dropped. The database shows earlier mutations only after dk_transaction_settle. */
  dk_status (*apply)(dk_mutation *mutation);
  /* For rare changes, as to the catalog: all earlier mutations are on disk before it is applied,
   * and its hooks have run before the next is. */
  bool alone;
} dk_mutation_type;

/* Puts a mutation in order, and returns once it is on disk. Its answer replaces the contents of
 * `answer`, which may be NULL. `request_id` is empty, or a dk_request_id's bytes: a repeat then
 * gets the first answer, and is not applied. */
dk_status dk_mutation_submit(dk_keystore *keystore, const dk_mutation_type *type, dk_bytes payload,
                             dk_bytes request_id, dk_buffer *answer, dk_error *error);
/* The same for a type whose `apply` can work in steps, which may then keep within the budget. */
dk_status dk_mutation_submit_in_steps(dk_keystore *keystore, const dk_mutation_type *type,
                                      dk_bytes payload, dk_bytes request_id, dk_buffer *answer,
                                      dk_error *error);
#define DK_NO_REQUEST_ID ((dk_bytes){})

/* For `apply`, once it has read its whole payload. */
dk_status dk_mutation_check_payload(const dk_mutation *mutation);

/* The rest are the steps of dk_mutation_submit, for keystore/replica.h. */

/* Stamps it with the time. */
void dk_mutation_encode(const dk_mutation_type *type, dk_bytes payload, dk_bytes request_id,
                        dk_buffer *out);
/* Refuses or delays a mutation of that size for what differs from machine to machine. */
dk_status dk_mutation_admit(dk_keystore *keystore, size_t size, dk_error *error);

/* Applies it in a single store, and waits until it is on disk. */
dk_status dk_mutation_commit_alone(dk_keystore *keystore, dk_bytes encoded, dk_buffer *answer,
                                   dk_error *error);

/* Runs last in the turn, given the status so far, and returns the final one. */
typedef struct {
  dk_status (*run)(dk_mutation *mutation, dk_status status, void *context);
  void *context;
} dk_mutation_ending;

/* `ending` may be NULL. Even a refusal may rest on earlier mutations, so it too must wait for
 * `*commit`. */
dk_status dk_mutation_apply(dk_keystore *keystore, dk_bytes encoded,
                            const dk_mutation_ending *ending, dk_buffer *answer, uint64_t *commit,
                            dk_error *error);
