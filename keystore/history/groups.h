/* Rows brought together by member: known members in order of id, as their entries are stored, then
 * new keys in order of first sight. A former key goes with its member. */
#pragma once

#include "base/sort.h"
#include "keystore/dimension/members.h"

typedef struct {
  /* For each row: a key that is equal within a group, and the row's position. */
  dk_sort_item *rows;
  size_t row_count;
  size_t known_rows; /* which come first */
  size_t count;
} dk_groups;

/* `dimension` may be NULL: no key is known. */
dk_status dk_groups_make(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                         const dk_bytes *keys, size_t count, dk_arena *arena, dk_groups *groups,
                         dk_error *error);

/* Where the group that begins at `first` ends. */
static inline size_t dk_groups_end(const dk_groups *groups, size_t first) {
  const size_t limit = first < groups->known_rows ? groups->known_rows : groups->row_count;
  size_t end = first + 1;
  while (end < limit && groups->rows[end].key == groups->rows[first].key) {
    end++;
  }
  return end;
}

/* For one of the known rows. */
static inline int64_t dk_groups_id(const dk_groups *groups, size_t place) {
  return (int64_t)dk_sort_key((int64_t)groups->rows[place].key);
}

/* The ids of the known members, each once. */
int64_t *dk_groups_known_ids(const dk_groups *groups, dk_arena *arena, size_t *count);

/* Whether a group is that member's. Ask in rising order of id, with `*place` 0 at first. */
static inline bool dk_groups_have(const dk_groups *groups, int64_t id, size_t *place) {
  while (*place < groups->known_rows && dk_groups_id(groups, *place) < id) {
    ++*place;
  }
  return *place < groups->known_rows && dk_groups_id(groups, *place) == id;
}
