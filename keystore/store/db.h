/* LevelDB, with every check turned on and every error reported. */
#pragma once

#include "base/buffer.h"

typedef struct dk_db dk_db;

typedef struct {
  bool create; /* only ever for a folder that does not exist: LevelDB would empty a damaged one */
  size_t write_buffer_bytes;
  size_t block_bytes;
  bool derived;              /* whatever was written since the last dk_db_flush may be lost */
  const char *damage_advice; /* ends the message of a DK_DAMAGED error; a literal */
} dk_db_options;

dk_status dk_db_open(const char *path, const dk_db_options *options, dk_db **db, dk_error *error);
/* Opens whatever tables and logs lie in the folder, which it changes. A table that is damaged is
 * moved into lost/ there, and its sound blocks are kept. The logs must be sound. Read the result
 * only through cursors. */
dk_status dk_db_open_remains(const char *path, const dk_db_options *options, dk_db **db,
                             dk_error *error);
/* Takes NULL. */
void dk_db_close(dk_db *db);

#define DK_AUTO_DB DK_CLEANUP(dk_db_close_variable) dk_db

static inline void dk_db_close_variable(dk_db **db) {
  dk_db_close(*db);
}

/* Removes a closed database, however damaged. */
dk_status dk_db_destroy(const char *path, dk_error *error);

/* Replaces the contents of `value`. Absence is as sure as a cursor's, and far quicker. */
dk_status dk_db_get(dk_db *db, dk_bytes key, dk_buffer *value, bool *found, dk_error *error);
/* About how much disk the keys from `from` up to `to` take, recent writes aside. */
uint64_t dk_db_size_between(dk_db *db, dk_bytes from, dk_bytes to);
/* Fails with DK_DAMAGED and the way out. `what` is, say, "a key block". */
dk_status dk_db_damaged(const dk_db *db, const char *what, dk_error *error);

/* Changes that are written together. Zeroed is empty. */
typedef struct {
  struct leveldb_writebatch_t *changes;
  size_t bytes;
} dk_batch;

#define DK_AUTO_BATCH DK_CLEANUP(dk_batch_free) dk_batch

void dk_batch_put(dk_batch *batch, dk_bytes key, dk_bytes value);
void dk_batch_delete(dk_batch *batch, dk_bytes key);
/* Moves all of `source` to the end of `batch`. */
void dk_batch_take(dk_batch *batch, dk_batch *source);
void dk_batch_free(dk_batch *batch);

/* Writes and empties the batch. After one failure every write fails, until the database is
 * reopened: LevelDB would go on, and lose what it then acknowledged. One thread at a time. */
dk_status dk_db_write(dk_db *db, dk_batch *batch, bool sync, dk_error *error);
/* Moves what was written from the log into synced tables. The next write fails if this did. */
void dk_db_flush(dk_db *db);
/* Gives back the disk that deleted records from `from` to `to` take, as far as it can. Any thread,
 * and slow. */
void dk_db_reclaim(dk_db *db, dk_bytes from, dk_bytes to);

/* One consistent view of the whole database, as of dk_cursor_open. Seek as often as needed. */
typedef struct {
  bool valid; /* false past the last record of the prefix, and after an error */
  dk_bytes key;
  dk_bytes value; /* both hold until the cursor moves */
  dk_db *db;
  struct leveldb_iterator_t *iterator;
  dk_buffer prefix;
} dk_cursor;

#define DK_AUTO_CURSOR DK_CLEANUP(dk_cursor_close) dk_cursor

dk_cursor dk_cursor_open(dk_db *db);
/* Goes to the first record at or after `from`; its first `prefix_size` bytes bound the walk. */
void dk_cursor_seek(dk_cursor *cursor, dk_bytes from, size_t prefix_size);
void dk_cursor_next(dk_cursor *cursor);
/* Faster, but it may step over damage: call dk_cursor_check before showing what was read. */
void dk_cursor_next_unchecked(dk_cursor *cursor);
/* Goes to the first record of all, for a walk without a bound. */
static inline void dk_cursor_rewind(dk_cursor *cursor) {
  dk_cursor_seek(cursor, dk_bytes_of("", 0), 0);
}
/* Call it once `valid` is false, before taking anything for absent. */
dk_status dk_cursor_check(const dk_cursor *cursor, dk_error *error);
/* Seeks exactly `key`: `valid` says whether it is there. */
dk_status dk_cursor_find(dk_cursor *cursor, dk_bytes key, dk_error *error);
void dk_cursor_close(dk_cursor *cursor);
