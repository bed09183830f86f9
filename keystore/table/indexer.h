/* Secondary indexes. Each row has an entry in each index, for its newest value:
 *
 *   'I' entry(4) column(4) ordered value, row key      with an empty record */
#pragma once

#include "keystore/table/table.h"

typedef void dk_index_visitor(void *context, size_t column, dk_bytes index_key);

/* Set the first three fields. */
typedef struct {
  dk_db *db;
  uint32_t entry_number;
  const dk_table *table;
  dk_arena arena;
  dk_buffer key;
} dk_indexer;

#define DK_AUTO_INDEXER DK_CLEANUP(dk_indexer_free) dk_indexer

bool dk_table_has_index(const dk_table *table);

/* Appends what the keys of a column's index start with. */
void dk_index_put_prefix(dk_buffer *out, uint32_t entry_number, size_t column);
constexpr size_t DK_INDEX_PREFIX_BYTES = DK_RECORD_PREFIX_BYTES + sizeof(uint32_t);

/* Visits the entries that the newest version of a cell stands for. Cell 0 also stands for those of
 * the row key's columns. */
dk_status dk_indexer_visit(dk_indexer *indexer, const dk_cell *cell, dk_index_visitor *visit,
                           void *context, dk_error *error);
void dk_indexer_free(dk_indexer *indexer);

/* Visitors whose context is a dk_batch. */
dk_index_visitor dk_index_add_entry;
dk_index_visitor dk_index_remove_entry;

/* A failure stops the build. */
typedef dk_status dk_index_progress(void *context, uint64_t rows, dk_error *error);

/* Where a column that is to be indexed lies in a row. */
dk_status dk_index_find_column(const dk_table *table, const char *name, size_t *column,
                               dk_error *error);

/* Builds the index in many small mutations, between which other writes go on. Does nothing if it
 * is ready. */
dk_status dk_index_build(dk_keystore *keystore, dk_entry *entry, size_t column,
                         dk_index_progress *progress, void *context, dk_error *error);

/* Checks that every cell of the table can be read, and that each index that is ready matches the
 * rows. It moves the cursor. Fails with DK_DAMAGED. */
dk_status dk_table_verify(dk_cursor *cursor, dk_entry *entry, dk_error *error);
