/* Changing a table's cells in a mutation. The database never shows a mutation its own changes, so
 * the editor remembers them.
 *
 * The payload of such a mutation starts with the table's number and a count of rows. */
#pragma once

#include "keystore/table/bytes_map.h"
#include "keystore/table/table.h"

/* What one mutation may read and write. It is fixed, so that all nodes of a group refuse alike. */
constexpr size_t DK_EDITOR_MAX_BYTES = 256 * DK_MIB;

typedef struct {
  dk_mutation *mutation;
  size_t arena_start_bytes;
  dk_entry *entry;
  uint32_t entry_number;
  const dk_table *table;
  size_t rows;
  /* Set it before the first change, unless every put is the newest and dk_editor_newest is not
   * used. */
  bool reads;
  bool in_order;    /* a hint: cells come in the order of their keys */
  uint64_t dropped; /* puts that were older than all the versions that are kept */
  dk_bytes_map columns;
  bool settled;
  dk_cursor cursor;
  dk_buffer sought; /* if not empty, the cursor is on the first cell at or after this key */
  dk_buffer key;
  dk_buffer value;
  dk_buffer times;
} dk_editor;

#define DK_AUTO_EDITOR DK_CLEANUP(dk_editor_close) dk_editor

/* Reads the start of the payload. Refuses a store that waits for `resume`. */
dk_status dk_editor_open(dk_editor *editor, dk_mutation *mutation);
void dk_editor_close(dk_editor *editor);

/* What it has read and written since it was opened, or since the last step. */
size_t dk_editor_bytes(const dk_editor *editor);
/* As dk_steps_commit. It forgets what it has read, and resets the mutation's arena. */
dk_status dk_editor_commit_step(dk_editor *editor, dk_bytes progress);

/* Fails past DK_EDITOR_MAX_BYTES. Call it for each change that is not made by dk_editor_put. */
dk_status dk_editor_check_size(const dk_editor *editor);

/* Opens `cursor` on all that came before this mutation. */
dk_status dk_editor_open_cursor(dk_editor *editor);

/* The newest value of the cell's column, or NULL. It holds to the end of the mutation. */
dk_status dk_editor_newest(dk_editor *editor, const dk_cell *cell, dk_value *value);

/* Adds a version, and drops the oldest if the family keeps no more. A time of DK_CELL_NEWEST makes
 * it the newest. The value must hold to the end of the mutation. */
dk_status dk_editor_put(dk_editor *editor, dk_cell cell);

/* Before a put is submitted: refuses a clock that has jumped, if the table keeps versions. */
dk_status dk_editor_check_clock(dk_keystore *keystore, const dk_table *table, dk_error *error);

/* For submitters: starts such a payload. */
void dk_editor_start_payload(dk_buffer *payload, const dk_entry *entry, size_t rows);

/* Reads the `count` signed varints of the answer to such a payload. */
dk_status dk_editor_read_answer(const dk_buffer *payload, const dk_buffer *answer, int64_t *answers,
                                size_t count, dk_error *error);
/* Submits it, and reads its answer likewise. */
dk_status dk_editor_submit(dk_keystore *keystore, const dk_mutation_type *type,
                           const dk_buffer *payload, dk_bytes request_id, int64_t *answers,
                           size_t count, dk_error *error);
