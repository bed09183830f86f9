/* The counter of a dimension or a sequence. */
#pragma once

#include "keystore/mutation.h"

/* In an array of ids: there is none. No id is below DK_LOWEST_ID. */
constexpr int64_t DK_NO_ID = INT64_MIN;
constexpr int64_t DK_LOWEST_ID = INT64_MIN + 2;

typedef struct {
  int64_t last_id;
  int64_t max_id;
  uint64_t members;
  uint64_t slots;     /* in the dimension's blocks, to check that all were read */
  uint64_t key_bytes; /* in those slots, to tell what an index would take */
  uint64_t revision;  /* slots ever written */
  bool frozen;
  uint64_t importer; /* a random number that names an import that has not ended, or 0 */
} dk_counter_value;

typedef struct {
  dk_counter_value pending; /* belongs to whoever has the turn */
  pthread_mutex_t mutex;
  dk_counter_value durable;
} dk_counter;

struct dk_entry;

/* As of the last commit. */
dk_counter_value dk_counter_get(struct dk_entry *entry);
/* As of the cursor's view. DK_NOT_FOUND if the entry was dropped; if not, the view has all of it.
 */
dk_status dk_counter_read(dk_cursor *cursor, uint32_t entry_number, dk_counter_value *value,
                          dk_error *error);
void dk_counter_put(dk_batch *batch, uint32_t entry_number, const dk_counter_value *value);

dk_status dk_counter_check_range(int64_t start, int64_t max_id, dk_error *error);

static inline uint64_t dk_counter_headroom(const dk_counter_value *value) {
  return (uint64_t)value->max_id - (uint64_t)value->last_id;
}

/* Leaves out `count` ids, or as many as there are. */
void dk_counter_skip(dk_counter_value *value, uint64_t count);

/* Refuses unless `count` more ids may be issued now: names the fence or the limit. */
dk_status dk_counter_check_issue(const dk_mutation *mutation, const struct dk_entry *entry,
                                 uint64_t count);
/* The same as of the last commit, for those who do not have the turn. */
dk_status dk_counter_foresee_issue(dk_keystore *keystore, struct dk_entry *entry, uint64_t count,
                                   dk_error *error);
/* Writes the pending value with the mutation. */
void dk_counter_commit(dk_mutation *mutation, struct dk_entry *entry);

dk_status dk_counter_set_max_id(dk_keystore *keystore, struct dk_entry *entry, int64_t max_id,
                                dk_error *error);
