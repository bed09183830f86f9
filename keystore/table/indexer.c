#include "keystore/table/indexer.h"

#include "keystore/codec/ordered.h"

bool dk_table_has_index(const dk_table *table) {
  for (size_t column = 0; column < table->column_count; column++) {
    if (table->indexes[column] != DK_INDEX_NONE) {
      return true;
    }
  }
  return false;
}

void dk_index_put_prefix(dk_buffer *out, uint32_t entry_number, size_t column) {
  const dk_record_key prefix = dk_record_of(DK_SPACE_INDEX, entry_number);
  dk_buffer_put(out, dk_record_bytes(&prefix));
  dk_buffer_put_uint32(out, (uint32_t)column);
}

static void visit_columns(dk_indexer *indexer, const dk_packing *packing, const dk_value *row,
                          dk_bytes row_key, dk_index_visitor *visit, void *context) {
  for (size_t i = 0; i < packing->count; i++) {
    const size_t column = packing->columns[i];
    if (indexer->table->indexes[column] != DK_INDEX_NONE) {
      indexer->key.size = 0;
      dk_index_put_prefix(&indexer->key, indexer->entry_number, column);
      dk_ordered_put(&indexer->key, packing->fields[i].type, &row[column]);
      dk_buffer_put(&indexer->key, row_key);
      visit(context, column, dk_buffer_bytes(&indexer->key));
    }
  }
}

dk_status dk_indexer_visit(dk_indexer *indexer, const dk_cell *cell, dk_index_visitor *visit,
                           void *context, dk_error *error) {
  const dk_table *table = indexer->table;
  dk_value row[DK_TABLE_MAX_COLUMNS];
  dk_arena_reset(&indexer->arena);
  if (cell->column >= table->cell_count ||
      !dk_packing_read_cell(&table->cells[cell->column].packing, cell->value, &indexer->arena,
                            row) ||
      (cell->column == 0 &&
       !dk_packing_read_key(&table->row_key, cell->row, &indexer->arena, row))) {
    return dk_db_damaged(indexer->db, "a table's row cannot be read", error);
  }
  visit_columns(indexer, &table->cells[cell->column].packing, row, cell->row, visit, context);
  if (cell->column == 0) {
    visit_columns(indexer, &table->row_key, row, cell->row, visit, context);
  }
  return DK_OK;
}

void dk_indexer_free(dk_indexer *indexer) {
  dk_arena_free(&indexer->arena);
  dk_buffer_free(&indexer->key);
}

void dk_index_add_entry(void *context, size_t column, dk_bytes index_key) {
  (void)column;
  dk_batch_put(context, index_key, dk_bytes_of("", 0));
}

void dk_index_remove_entry(void *context, size_t column, dk_bytes index_key) {
  (void)column;
  dk_batch_delete(context, index_key);
}
