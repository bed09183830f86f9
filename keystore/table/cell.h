/* The records of the multi-map: row -> family -> column -> timestamp -> value.
 *
 *   key      'C' entry(4) row family(1) column(3) form
 *   form     time(8) 01    one of many versions, newest first; the record's value is the cell's
 *            00            the only version; the record's value is time(varint), then the cell's
 *
 * No row key may be a prefix of another, which keystore/codec/ordered.h sees to. A column keeps to
 * one form. The second needs no seek: its key is known, so a Bloom filter can answer for it. */
#pragma once

#include "keystore/store/db.h"
#include "keystore/store/record.h"

constexpr int DK_CELL_MAX_COLUMN = 0xffffff;
constexpr int64_t DK_CELL_NEWEST = INT64_MAX;

typedef struct {
  dk_bytes row;
  uint8_t family;
  uint32_t column;
  bool versioned; /* which form it has */
  int64_t time_micros;
  dk_bytes value;
} dk_cell;

/* How much of a cell's key is meant. Each is a prefix of the next. */
typedef enum {
  DK_CELL_ROW,
  DK_CELL_FAMILY,
  DK_CELL_COLUMN,
  DK_CELL_VERSION,
} dk_cell_depth;

/* Replaces the contents of `key`, and returns them. */
dk_bytes dk_cell_key(uint32_t entry_number, const dk_cell *cell, dk_cell_depth depth,
                     dk_buffer *key);

/* `scratch` is any buffer, and is overwritten. */
void dk_cell_put(dk_batch *batch, uint32_t entry_number, const dk_cell *cell, dk_buffer *scratch);
void dk_cell_delete(dk_batch *batch, uint32_t entry_number, const dk_cell *cell,
                    dk_buffer *scratch);

/* Bounds the cursor's walk to the row, family or column of `cell`, and goes to its first version.
 * DK_CELL_VERSION walks the column from its newest version at or before the cell's time. */
void dk_cell_seek(dk_cursor *cursor, uint32_t entry_number, const dk_cell *cell,
                  dk_cell_depth depth, dk_buffer *scratch);

/* Takes a record apart, borrowing from it. Fails with DK_DAMAGED. */
dk_status dk_cell_decode(const dk_db *db, dk_bytes key, dk_bytes value, dk_cell *cell,
                         dk_error *error);

/* The cell that a valid cursor is on, until it moves. */
static inline dk_status dk_cell_at(const dk_cursor *cursor, dk_cell *cell, dk_error *error) {
  return dk_cell_decode(cursor->db, cursor->key, cursor->value, cell, error);
}

/* Numbers the versions of each column during a walk. Zeroed, or with `column` emptied, it starts
 * afresh. Free `column`. */
typedef struct {
  dk_buffer column;
  size_t rank;
} dk_version_counter;

/* How many versions of the cell's column were counted before it. */
size_t dk_version_rank(dk_version_counter *counter, const dk_cell *cell);
