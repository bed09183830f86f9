/* A table or a dimension as rows of typed fields, sorted by row key, and reading such rows. */
#pragma once

#include "keystore/table/column_names.h"

/* The numbers are those of TableKind in table.proto. */
typedef enum {
  DK_RELATION_CELLS = 0,
  DK_RELATION_MAPPED = 1,
  DK_RELATION_DIMENSION = 2,
} dk_relation_kind;

typedef struct {
  dk_relation_kind kind;
  dk_entry *entry;
  const dk_table *table; /* NULL for a dimension */
  size_t field_count;
  const dk_field *fields;
  dk_packing key;        /* the fields that a row key starts with */
  const size_t *sources; /* of a dimension's fields after those, as in history/columns.h */
} dk_relation;

/* Of a table or a dimension; it lives in `arena`. With `as_cells`, of a mapped table's cells. */
dk_relation dk_relation_of(dk_entry *entry, bool as_cells, dk_arena *arena);

/* The database of its records. For a dimension, this builds them first. */
dk_status dk_relation_database(dk_keystore *keystore, const dk_relation *relation, dk_db **db,
                               dk_error *error);

/* The row key in the record that a valid cursor is on. */
dk_status dk_relation_row_key(const dk_relation *relation, const dk_cursor *cursor,
                              dk_bytes *row_key, dk_error *error);

/* Set the first four fields, then open it. */
typedef struct {
  const dk_relation *relation;
  int64_t as_of_micros;
  size_t versions;
  const bool *needed; /* for each field: the others may be left unread */

  dk_cursor cursor;
  bool found;       /* whether the last read gave a row */
  dk_value *values; /* its fields, until the reader moves */
  dk_arena scratch; /* for those that cannot be borrowed */
  bool moved_on;    /* whether the read had to look at the next record */
  dk_version_counter counter;
  dk_column_names names;
  dk_buffer key;
  dk_buffer record;
  struct dk_member_reader *members; /* for a dimension */
} dk_relation_reader;

#define DK_AUTO_RELATION_READER DK_CLEANUP(dk_relation_reader_close) dk_relation_reader

dk_status dk_relation_reader_open(dk_relation_reader *reader, dk_keystore *keystore,
                                  dk_error *error);
void dk_relation_reader_close(dk_relation_reader *reader);

/* Reads from a valid cursor. */
dk_status dk_relation_read(dk_relation_reader *reader, dk_error *error);

/* After a read: goes to the first record that it did not take. Check the cursor before any row
 * is shown. */
static inline void dk_relation_next(dk_relation_reader *reader) {
  if (!reader->moved_on) {
    dk_cursor_next_unchecked(&reader->cursor);
  }
}

/* Goes to a table's row, family or column. */
void dk_relation_seek(dk_relation_reader *reader, const dk_cell *place, dk_cell_depth depth);

/* Reads a row that is one cell without versions, as it is now: faster than a seek. */
dk_status dk_relation_fetch(dk_relation_reader *reader, const dk_cell *place, dk_error *error);
