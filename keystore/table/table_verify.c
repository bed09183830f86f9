/* Rows and index entries lie in different orders, so they are compared by a sum of hashes. */
#include "keystore/table/column_names.h"
#include "keystore/table/indexer.h"

#include <xxhash.h>

typedef struct {
  dk_indexer indexer;
  dk_column_names names;
  dk_version_counter versions;
  uint64_t sums[DK_TABLE_MAX_COLUMNS];
} table_check;

static void add_to_sum(void *context, size_t column, dk_bytes index_key) {
  ((uint64_t *)context)[column] += XXH3_64bits(index_key.data, index_key.size);
}

static dk_status check_cell(table_check *check, const dk_cursor *cursor, dk_error *error) {
  const dk_table *table = check->indexer.table;
  dk_cell cell;
  DK_TRY(dk_cell_at(cursor, &cell, error));
  const size_t rank = dk_version_rank(&check->versions, &cell);
  if (!dk_table_keeps(table, &cell, rank)) {
    return dk_db_damaged(cursor->db, "a cell does not fit its family", error);
  }
  if (!dk_table_is_mapped(table)) {
    dk_bytes name;
    return dk_column_names_spell(&check->names, cell.column, &name, error);
  }
  return rank > 0 ? DK_OK
                  : dk_indexer_visit(&check->indexer, &cell, add_to_sum, check->sums, error);
}

static dk_status check_index(table_check *check, dk_cursor *cursor, size_t column,
                             dk_error *error) {
  DK_AUTO_BUFFER prefix = {};
  dk_index_put_prefix(&prefix, check->indexer.entry_number, column);
  uint64_t sum = 0;
  dk_cursor_seek(cursor, dk_buffer_bytes(&prefix), prefix.size);
  for (; cursor->valid; dk_cursor_next(cursor)) {
    add_to_sum(&sum, 0, cursor->key);
  }
  DK_TRY(dk_cursor_check(cursor, error));
  DK_AUTO_FREE char *what = dk_format("the index of column %s does not match its rows",
                                      check->indexer.table->columns[column].name);
  return sum == check->sums[column] ? DK_OK : dk_db_damaged(cursor->db, what, error);
}

static void free_check(table_check *check) {
  dk_indexer_free(&check->indexer);
  dk_column_names_free(&check->names);
  dk_buffer_free(&check->versions.column);
}

/* An index may have become ready since the cursor's view, so its state is read in that view. The
 * record of an entry ends with the definition, and that with the states. */
static dk_status read_index_states(dk_cursor *cursor, const dk_entry *entry, uint8_t *states,
                                   dk_error *error) {
  const size_t count = dk_table_of(entry)->column_count;
  const dk_record_key key = dk_record_of(DK_SPACE_ENTRY, entry->number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&key), error));
  if (cursor->valid && cursor->value.size >= count) {
    memcpy(states, cursor->value.data + cursor->value.size - count, count);
  }
  return DK_OK;
}

dk_status dk_table_verify(dk_cursor *cursor, dk_entry *entry, dk_error *error) {
  uint8_t states[DK_TABLE_MAX_COLUMNS] = {};
  DK_TRY(read_index_states(cursor, entry, states, error));
  const dk_table *table = dk_table_of(entry);
  DK_CLEANUP(free_check)
  table_check check = {{cursor->db, entry->number, table}, {cursor->db, entry->number}};
  const dk_record_key cells = dk_record_of(DK_SPACE_CELL, entry->number);
  dk_cursor_seek(cursor, dk_record_bytes(&cells), cells.size);
  for (; cursor->valid; dk_cursor_next(cursor)) {
    DK_TRY(check_cell(&check, cursor, error));
  }
  DK_TRY(dk_cursor_check(cursor, error));
  for (size_t column = 0; column < table->column_count; column++) {
    DK_TRY(states[column] == DK_INDEX_READY ? check_index(&check, cursor, column, error) : DK_OK);
  }
  return DK_OK;
}
