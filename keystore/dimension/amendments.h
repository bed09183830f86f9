/* What is built from blocks moves forward by id. So a mutation that binds or unbinds a key at an
 * id that the counter has passed also leaves an amendment, under its commit's number. */
#pragma once

#include "keystore/dimension/index.h"

/* Keys, each with its id or DK_UNBOUND_ID. Zeroed is empty. The keys are borrowed. */
typedef struct {
  dk_buffer keys; /* dk_bytes */
  dk_buffer ids;  /* int64_t */
} dk_bindings;

#define DK_AUTO_BINDINGS DK_CLEANUP(dk_bindings_free) dk_bindings

static inline void dk_bindings_add(dk_bindings *bindings, dk_bytes key, int64_t id) {
  *DK_BUFFER_PUSH(&bindings->keys, dk_bytes) = key;
  *DK_BUFFER_PUSH(&bindings->ids, int64_t) = id;
}

static inline size_t dk_bindings_count(const dk_bindings *bindings) {
  return DK_BUFFER_COUNT(&bindings->ids, int64_t);
}

static inline dk_bytes dk_bindings_key(const dk_bindings *bindings, size_t i) {
  return DK_BUFFER_ITEMS(&bindings->keys, dk_bytes)[i];
}

static inline int64_t dk_bindings_id(const dk_bindings *bindings, size_t i) {
  return DK_BUFFER_ITEMS(&bindings->ids, int64_t)[i];
}

/* Puts them in the index, and empties the list. */
void dk_bindings_move_to(dk_bindings *bindings, dk_index *index);
void dk_bindings_free(dk_bindings *bindings);

/* Writes those of the bindings whose ids are not above `last_id`, if there are any. */
void dk_amendment_put(dk_transaction *transaction, uint32_t entry_number,
                      const dk_bindings *bindings, int64_t last_id);

/* May empty the list. */
typedef dk_status dk_amendment_visitor(dk_bindings *bindings, void *context, dk_error *error);
/* Visits, in order, the amendments after commit `*commit`, and moves that to the last. */
dk_status dk_amendments_visit(dk_cursor *cursor, uint32_t entry_number, uint64_t *commit,
                              dk_amendment_visitor *visit, void *context, dk_error *error);
