/* Giving the rows of a request their ids: a lookup that blocks nobody, then one mutation for the
 * keys that it missed. */
#pragma once

#include "keystore/history/facts.h"

/* The keys of one dimension. The caller sets the first five fields. */
typedef struct {
  dk_entry *dimension; /* NULL for one that is only assumed, and so is empty */
  const dk_dimension_spec *assumed;
  const dk_column *parts;
  size_t part_count;
  dk_facts *facts; /* NULL for members' ids and no more */

  dk_bytes *keys; /* canonical; `data` is NULL for a NULL key and in a rejected row */
  int64_t *ids;   /* DK_NO_ID where missing or rejected */
  size_t found;
  size_t created;
  size_t missing;
  size_t null_keys;
} dk_key_batch;

typedef struct {
  dk_key_batch *batches;
  size_t batch_count;
  size_t rows;
  dk_text_options text_options;
  bool allow_rejects;

  const dk_reject *rejects; /* in order of row, one for a row */
  size_t reject_count;
} dk_key_request;

static inline const char *dk_batch_name(const dk_key_batch *batch) {
  return batch->dimension != nullptr ? batch->dimension->name : batch->assumed->name;
}

static inline const dk_dimension *dk_batch_definition(const dk_key_batch *batch) {
  return batch->dimension != nullptr ? dk_dimension_of(batch->dimension)
                                     : &batch->assumed->definition;
}

static inline bool dk_batch_misses(const dk_key_batch *batch, size_t row) {
  return batch->ids[row] == DK_NO_ID && batch->keys[row].data != nullptr;
}

/* Fills in the rest of the request and its batches, in `arena`. */
dk_status dk_keying_look_up(dk_keystore *keystore, dk_key_request *request, dk_arena *arena,
                            dk_error *error);

/* Finds the keys once more, after the store has caught up with its cluster. */
dk_status dk_keying_look_again(dk_keystore *keystore, dk_key_request *request, dk_error *error);

/* Creates what was missing, request by request, up to the first that is refused. Says how many
 * requests are complete and on disk, also when it fails. */
dk_status dk_keying_create(dk_keystore *keystore, dk_key_request *requests, size_t count,
                           size_t *completed, dk_error *error);

/* Adds a complete request to its dimensions' lookups and hits, as its reply counts them. */
void dk_keying_count(const dk_key_request *request);
