/* A dimension as a table of the multi-map: its row key is the natural key, and its id is a cell.
 *
 * These rows are derived from the blocks, when the store is idle or something needs them, into a
 * database of their own. A row's record is dk_record_of(DK_SPACE_CELL, number) and the row key;
 * its value is the id, as dk_buffer_put_signed writes it. A member's former keys have rows too. */
#pragma once

#include "keystore/dimension/dimension.h"

/* The rows hold every key up to `last_id`, and every amendment up to that commit. */
typedef struct {
  int64_t last_id;
  uint64_t amendment;
  uint64_t revision; /* of the counter, as far as they have come */
} dk_watermark;

#define DK_NO_WATERMARK ((dk_watermark){.last_id = DK_NO_ID})

struct dk_rows {
  pthread_mutex_t opening;
  _Atomic(dk_db *) db; /* opened on first use */
  pthread_mutex_t building;
  atomic_bool failed; /* a write did: the store must be reopened */
};

void dk_rows_open(dk_keystore *keystore);
void dk_rows_close(dk_keystore *keystore);

/* Makes the database if it is missing, and afresh if it cannot be opened. */
dk_status dk_rows_database(dk_keystore *keystore, dk_db **db, dk_error *error);

dk_status dk_rows_watermark(dk_keystore *keystore, const dk_entry *dimension,
                            dk_watermark *watermark, dk_error *error);
void dk_rows_put_watermark(dk_batch *batch, const dk_entry *dimension,
                           const dk_watermark *watermark);
/* Whether the watermark that was last read covers every slot. It reads nothing, so it is cheap to
 * ask of all dimensions. */
bool dk_rows_are_known_built(dk_entry *dimension);
/* About how many slots have no rows yet. */
dk_status dk_rows_backlog(dk_keystore *keystore, dk_entry *dimension, uint64_t *backlog,
                          dk_error *error);

/* Brings the rows up to all that was on disk when it was called. */
dk_status dk_rows_build(dk_keystore *keystore, dk_entry *dimension, dk_error *error);
/* The same for the first `*built` of several, which is at least one: as many as take a moment. They
 * share the syncs, which are most of the cost of a small dimension. */
dk_status dk_rows_build_some(dk_keystore *keystore, dk_entry *const *dimensions, size_t count,
                             size_t *built, dk_error *error);

/* Builds the rows, and opens cursors on the main database and on the rows that show the dimension
 * at the same commit. The caller closes both, also after a failure. */
dk_status dk_rows_open_views(dk_keystore *keystore, dk_entry *dimension, dk_cursor *main,
                             dk_cursor *rows, dk_error *error);

/* Replaces `out` with the record key of a key's row. */
void dk_rows_record_key(const dk_entry *dimension, dk_bytes key, dk_buffer *out);

typedef struct {
  const dk_entry *dimension;
  dk_db *db;
  dk_buffer key;
  dk_buffer value;
} dk_row_reader;

dk_status dk_row_reader_open(dk_row_reader *reader, dk_keystore *keystore,
                             const dk_entry *dimension, dk_error *error);
/* DK_NO_ID if the key has no row. */
dk_status dk_row_reader_find(dk_row_reader *reader, dk_bytes key, int64_t *id, dk_error *error);
void dk_row_reader_close(dk_row_reader *reader);
