/* The file `mark`, which vouches for the database from outside it.
 *
 * It holds the number of a recent commit, so a database that has lost its tail falls short of it.
 * It also says which file it is, and in which folder, so in a copy it is wrong. Each opening of the
 * store makes a new file, so it is also wrong once an older copy is written over the store. */
#pragma once

#include "keystore/store/folder.h"

typedef struct {
  bool has_commit; /* false if the file is missing or damaged */
  uint64_t commit;
  bool is_copy; /* false too if the file does not say */
} dk_mark;

/* Changes nothing. */
dk_status dk_mark_read(const dk_folder *folder, dk_mark *mark, dk_error *error);
/* Puts a new file in its place, on disk, after which the folder no longer shows as a copy. The
 * caller closes `*descriptor`. */
dk_status dk_mark_renew(const dk_folder *folder, uint64_t commit, int *descriptor, dk_error *error);
/* It is not synced. */
dk_status dk_mark_advance(int descriptor, uint64_t commit, dk_error *error);
