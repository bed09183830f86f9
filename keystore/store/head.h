/* Finds commits that LevelDB lost in silence.
 *
 * Every write replaces the head record of the write before it, so a lost write leaves two. A lost
 * tail is found by the mark, a file that gets the commit's number after each sync. */
#pragma once

#include "keystore/store/folder.h"

typedef struct {
  dk_db *db;
  int mark;        /* a descriptor */
  uint64_t commit; /* the last that was written */
  bool has_written;
} dk_head;

/* Fails with DK_DAMAGED if a commit is missing. It renews the mark, so a copy must have been fenced
 * before: see dk_state_open. */
dk_status dk_head_open(dk_head *head, const dk_folder *folder, dk_db *db, dk_error *error);
void dk_head_close(dk_head *head);

/* Writes and syncs the batch, which holds all commits up to `commit`. */
dk_status dk_head_write(dk_head *head, dk_batch *batch, uint64_t commit, dk_error *error);

/* For a new store: the one head record that it starts with. */
void dk_head_put(dk_batch *batch, uint64_t commit);
/* The last commit that the cursor's view holds. */
dk_status dk_head_read(dk_cursor *cursor, uint64_t *commit, dk_error *error);
/* The same but quick, for a view that is known to hold `*commit`. It notices no lost commit. */
dk_status dk_head_read_from(dk_cursor *cursor, uint64_t *commit, dk_error *error);

/* For a repair: the last head record, and how many there are. */
dk_status dk_head_find(dk_cursor *cursor, uint64_t *commit, size_t *heads, dk_error *error);
