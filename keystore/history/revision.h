/* One change to some members of a dimension: open, read them, put each that changes, and write.
 * Without the last step it is a rehearsal, which any thread may run. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/history/ledger.h"
#include "keystore/history/merge.h"
#include "keystore/history/pages.h"

typedef struct {
  dk_entry *dimension; /* NULL in the rehearsal of one that is still to be made */
  dk_arena *arena;
  dk_error *error;
  dk_cursor cursor;
  dk_ledger ledger; /* as it will be */
  dk_load_times times;
  dk_merger merger;

  /* For each id that was read. */
  dk_bytes *member_entries;
  dk_bytes *observation_entries;

  dk_pages members;
  dk_pages observations;
  dk_buffer changes;
  dk_buffer bytes; /* that the changes point into */
  dk_buffer ids;
  dk_buffer draws; /* dk_sort_item: a row's number, and a place in `ids` */
  dk_buffer slots; /* dk_slot, in order of id: what the caller wants rewritten */
} dk_revision;

#define DK_AUTO_REVISION DK_CLEANUP(dk_revision_close) dk_revision

/* The revision must be zeroed, and not be moved afterwards. */
dk_status dk_revision_rehearse(dk_revision *revision, dk_keystore *keystore, dk_entry *dimension,
                               const dk_dimension *definition, dk_arena *arena, dk_error *error);
/* The same for `apply`. It is refused unless `importer` holds the dimension, 0 being nobody. */
dk_status dk_revision_open(dk_revision *revision, dk_mutation *mutation, uint32_t entry_number,
                           uint64_t importer);
void dk_revision_close(dk_revision *revision);

/* Reads the entries of members, in rising order of id. Once only. */
dk_status dk_revision_read(dk_revision *revision, const int64_t *ids, size_t count);
/* Decodes one that was read. The result holds until the next call. */
dk_status dk_revision_member(dk_revision *revision, size_t position, int64_t id, dk_member *member);

/* The next three take members in order of id, and then new ones in order of their first rows. */

/* Merges, and keeps the result. A new member has DK_OWN_ID. `first_row` is the one with the lowest
 * number, or NULL without rows. */
dk_status dk_revision_merge(dk_revision *revision, dk_merge *merge, const dk_load_row *first_row);
/* Marks a member as changed, for exports since a cursor. */
void dk_revision_touch(dk_revision *revision, dk_member *member);
void dk_revision_remove(dk_revision *revision, int64_t id);

/* How many ids its members and versions need. */
uint64_t dk_revision_draws(const dk_revision *revision);
/* Draws those ids in order of row, and writes all. Nothing may fail after it. */
dk_status dk_revision_write(dk_revision *revision, dk_mutation *mutation);
