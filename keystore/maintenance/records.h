/* Records taken as they are, whatever they mean. */
#pragma once

#include "keystore/state.h"
#include "keystore/store/record.h"

/* Walks one entry's records through all its spaces, from the first at or after `from`. */
void dk_owned_seek(dk_cursor *cursor, uint32_t entry_number, dk_bytes from);
void dk_owned_next(dk_cursor *cursor, uint32_t entry_number);
/* Gives back the disk that an entry's deleted records take. */
void dk_owned_reclaim(dk_db *db, uint32_t entry_number);

typedef dk_status dk_record_visitor(void *context, dk_bytes key, dk_bytes value, dk_error *error);

/* Visits, in order, what a copy of the store needs: not the head, amendments, or the records of
 * dropped entries. */
dk_status dk_records_visit(dk_cursor *view, dk_record_visitor *visit, void *context,
                           dk_error *error);

/* Fills the database of a new store. Set the first fields, add records in order, and finish. */
typedef struct {
  dk_db *db;
  bool fenced; /* if so, the copy waits for `resume`, and belongs to no group */
  dk_batch batch;
} dk_copy;

#define DK_AUTO_COPY DK_CLEANUP(dk_copy_free) dk_copy

/* A dk_record_visitor for a dk_copy. It leaves out answers that have expired. */
dk_status dk_copy_add(void *context, dk_bytes key, dk_bytes value, dk_error *error);
/* Puts it all on disk, as the store was after that commit. */
dk_status dk_copy_finish(dk_copy *copy, uint64_t commit, dk_error *error);
void dk_copy_free(dk_copy *copy);
