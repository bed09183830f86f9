/* Which version of a member is valid at a time. Versions are read from their pages for 32 ids at
 * once, and kept in memory while the indexes leave room. It shows only what is on disk. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/history/member.h"
#include "keystore/history/pages.h"

typedef struct dk_timelines dk_timelines;

dk_timelines *dk_timelines_new(dk_budget *budget);
void dk_timelines_free(dk_timelines *timelines);
void dk_timelines_empty(dk_timelines *timelines);
size_t dk_timelines_bytes(dk_timelines *timelines);

/* Drops those members once the mutation commits. They are in order of id. */
void dk_timelines_forget(dk_mutation *mutation, dk_entry *dimension, const dk_page_entry *members,
                         size_t count);

/* How a time lies to the version that it gets. */
typedef enum {
  DK_FIT_WITHIN,
  DK_FIT_EARLY,
  DK_FIT_AFTER_END,
  DK_FIT_INFERRED,
  DK_FIT_COUNT,
} dk_fit;

typedef struct {
  size_t count;
  /* Members' ids, which are replaced by those of their versions. DK_NO_ID is passed over. */
  int64_t *ids;
  const int64_t *times;
  /* NULL, or a place for each version, whose values are copied to `arena`. */
  dk_version_row *rows;
  dk_arena *arena;
  /* Once `arena` holds more, the query gives up: it sets `is_too_large`, and its answers are void.
   */
  size_t most_arena_bytes;
  bool is_too_large;
  size_t fits[DK_FIT_COUNT]; /* is added to */
} dk_timeline_query;

dk_status dk_timelines_find(dk_keystore *keystore, dk_entry *dimension, dk_timeline_query *query,
                            dk_error *error);
