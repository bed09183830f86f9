/* Which id each key of a dimension has.
 *
 * The index is loaded on first use. Usually it is whole. Where memory is short, or a large
 * dimension has been little used, it holds only what lies above the watermark of the sorted rows,
 * and the rows answer for the rest, through a cache. A small index is unloaded instead, since its
 * next use loads it again quickly. */
#pragma once

#include "keystore/dimension/dimension.h"
#include "keystore/dimension/index.h"

typedef struct {
  pthread_mutex_t loading;
  /* Held to use the next three. Replacing `index` also takes the turn, so whoever has the turn may
   * use that without the lock. */
  pthread_rwlock_t lock;
  _Atomic(dk_index *) index; /* NULL while it is not loaded */
  bool partial;
  dk_index *cache;
  pthread_mutex_t cache_writer;
  _Atomic uint64_t row_reads;      /* since the cache was last emptied */
  _Atomic uint64_t built_revision; /* of the watermark that was last read */

  struct dk_timelines *timelines;
  _Atomic uint64_t last_erasure; /* the number of its commit, set before that is written */

  _Atomic uint64_t lookups;
  _Atomic uint64_t hits;
  _Atomic uint64_t races;
} dk_members;

/* With its timelines, before anything is loaded. */
constexpr size_t DK_MEMBERS_EMPTY_BYTES = sizeof(dk_members) + 144;

static inline dk_members *dk_members_of(const dk_entry *dimension) {
  return dimension->state;
}

void *dk_members_open(dk_keystore *keystore, dk_entry *dimension);
void dk_members_close(void *state);

/* Does nothing if it is loaded. Only for whoever has the turn is it sure to stay so. */
dk_status dk_members_load(dk_keystore *keystore, dk_entry *dimension, dk_error *error);

/* Gives each key its id or DK_NO_ID, and says how many were found. DK_VIEW_PENDING is for whoever
 * has the turn, and DK_VIEW_DURABLE for all others. A key whose `data` is NULL is not found. */
dk_status dk_members_find(dk_keystore *keystore, dk_entry *dimension, const dk_bytes *keys,
                          size_t count, dk_view view, int64_t *ids, size_t *found, dk_error *error);
/* In the turn, before dk_index_assign, which looks at the index alone: gives at least the ids that
 * the index lacks, and DK_NO_ID for the other keys. */
dk_status dk_members_find_unindexed(dk_keystore *keystore, dk_entry *dimension,
                                    const dk_bytes *keys, size_t count, int64_t *ids,
                                    dk_error *error);

/* Writes the counter with the mutation, and shows what was added to the index once it commits. */
void dk_members_commit(dk_mutation *mutation, dk_entry *dimension);

/* Of the index and the caches. */
size_t dk_members_bytes(dk_entry *dimension);
void dk_members_empty_cache(dk_keystore *keystore, dk_entry *dimension);
/* Builds the sorted rows, and drops from the index all that they hold. */
dk_status dk_members_spill(dk_keystore *keystore, dk_entry *dimension, dk_error *error);

/* Whether the index would be quick to load again. */
bool dk_members_is_small(dk_entry *dimension);
/* Frees the index. For whoever has the turn, once that is settled. */
void dk_members_unload(dk_entry *dimension);
