/* Entries of neighbouring members, packed about a kilobyte to a cell of the multi-map. A record for
 * each member would make a load several times slower. A page's row is its series and an id: it
 * holds the members above the page before it, up to that id. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/mutation.h"

/* Apart, so that a row that changes nothing writes only the small one. The numbers are stored. */
typedef enum {
  DK_SERIES_MEMBERS = 0,
  DK_SERIES_OBSERVATIONS = 1,
} dk_series;

typedef struct {
  int64_t id;
  dk_bytes bytes;
} dk_page_entry;

/* Set the first three fields. */
typedef struct {
  uint32_t entry_number;
  dk_series series;
  dk_arena *arena;
  dk_buffer read; /* a dk_page_entry for each page: its id and its contents */
} dk_pages;

#define DK_AUTO_PAGES DK_CLEANUP(dk_pages_free) dk_pages

/* Gives each id, in rising order, its entry in the arena: empty if it has none. Once only. */
dk_status dk_pages_read(dk_pages *pages, dk_cursor *cursor, const int64_t *ids, size_t count,
                        dk_bytes *entries, dk_error *error);

/* The same, but it stops once it has read about `most_bytes`, and lowers `*count` to the ids that
 * it has served: one at least. */
dk_status dk_pages_read_some(dk_pages *pages, dk_cursor *cursor, const int64_t *ids, size_t *count,
                             size_t most_bytes, dk_bytes *entries, dk_error *error);

/* Puts entries, in order of id, in place; an empty one is removed. Each id was read, or lies above
 * all that the dimension had issued. */
void dk_pages_write(const dk_pages *pages, dk_mutation *mutation, const dk_page_entry *edits,
                    size_t count);
void dk_pages_free(dk_pages *pages);

/* Walks a series in order of id. Set the first three fields; nothing else may move the cursor. */
typedef struct {
  dk_cursor *cursor;
  uint32_t entry_number;
  dk_series series;
  bool valid;
  dk_page_entry entry; /* until the next move */
  dk_reader rest;
  int64_t page_id;
} dk_page_walk;

/* Goes to the first entry at or above `id`. */
dk_status dk_page_walk_seek(dk_page_walk *walk, int64_t id, dk_error *error);
/* The same after a seek, for an id that is no lower than the last; quicker if it is near. */
dk_status dk_page_walk_skip_to(dk_page_walk *walk, int64_t id, dk_error *error);
dk_status dk_page_walk_next(dk_page_walk *walk, dk_error *error);

/* Lowers `*count` to the first of those ids, which are in order and may repeat, whose pages of both
 * series come to about `most_bytes`. It leaves one at least. */
dk_status dk_pages_fit(dk_keystore *keystore, const dk_entry *dimension, const int64_t *ids,
                       size_t most_bytes, size_t *count, dk_error *error);

/* Whether the pages of all ids from `first_id` to `last_id` surely take less, by the disk that they
 * take. It reads none of them. Nodes of a group may differ in it, so it is not for `apply`. */
bool dk_pages_surely_fit(dk_keystore *keystore, const dk_entry *dimension, int64_t first_id,
                         int64_t last_id, size_t most_bytes);

/* Fails with DK_DAMAGED. */
dk_status dk_history_damaged(const dk_db *db, dk_error *error);
