#include "keystore/table/relation.h"

#include "keystore/codec/ordered.h"
#include "keystore/dimension/rows.h"
#include "keystore/table/member_reader.h"

dk_relation dk_relation_of(dk_entry *entry, bool as_cells, dk_arena *arena) {
  if (entry->kind != &dk_table_kind) {
    return dk_member_relation(entry, arena);
  }
  const dk_table *table = dk_table_of(entry);
  const bool mapped = dk_table_is_mapped(table);
  if (mapped && !as_cells) {
    return (dk_relation){DK_RELATION_MAPPED,  entry,          table,
                         table->column_count, table->columns, table->row_key};
  }
  static const size_t row_field = DK_CELL_FIELD_ROW;
  const dk_packing key = {.count = mapped ? 0 : 1, .columns = &row_field, .fields = dk_cell_fields};
  return (dk_relation){DK_RELATION_CELLS, entry, table, DK_CELL_FIELD_COUNT, dk_cell_fields, key};
}

dk_status dk_relation_database(dk_keystore *keystore, const dk_relation *relation, dk_db **db,
                               dk_error *error) {
  if (relation->kind != DK_RELATION_DIMENSION) {
    *db = keystore->db;
    return DK_OK;
  }
  DK_TRY(dk_rows_build(keystore, relation->entry, error));
  return dk_rows_database(keystore, db, error);
}

dk_status dk_relation_row_key(const dk_relation *relation, const dk_cursor *cursor,
                              dk_bytes *row_key, dk_error *error) {
  dk_cell cell = {dk_bytes_after(cursor->key, DK_RECORD_PREFIX_BYTES)};
  DK_TRY(relation->kind == DK_RELATION_DIMENSION ? DK_OK : dk_cell_at(cursor, &cell, error));
  *row_key = cell.row;
  return DK_OK;
}

dk_status dk_relation_reader_open(dk_relation_reader *reader, dk_keystore *keystore,
                                  dk_error *error) {
  const dk_relation *relation = reader->relation;
  reader->values = dk_allocate(relation->field_count, sizeof(dk_value));
  if (relation->kind == DK_RELATION_DIMENSION) {
    return dk_member_reader_open(reader, keystore, error);
  }
  reader->names = (dk_column_names){keystore->db, relation->entry->number};
  reader->cursor = dk_cursor_open(keystore->db);
  return DK_OK;
}

void dk_relation_reader_close(dk_relation_reader *reader) {
  dk_member_reader_close(reader->members);
  dk_cursor_close(&reader->cursor);
  free(reader->values);
  dk_arena_free(&reader->scratch);
  dk_buffer_free(&reader->counter.column);
  dk_column_names_free(&reader->names);
  dk_buffer_free(&reader->key);
  dk_buffer_free(&reader->record);
}

static dk_status damaged(const dk_relation_reader *reader, dk_error *error) {
  return dk_db_damaged(reader->cursor.db, "a table's row cannot be read", error);
}

static bool is_visible(dk_relation_reader *reader, const dk_cell *cell) {
  return cell->time_micros <= reader->as_of_micros &&
         (!cell->versioned || dk_version_rank(&reader->counter, cell) < reader->versions);
}

static bool is_needed(const dk_relation_reader *reader, const dk_packing *packing) {
  for (size_t i = 0; i < packing->count; i++) {
    if (reader->needed[packing->columns[i]]) {
      return true;
    }
  }
  return false;
}

/* Adds a cell to a mapped row, which borrows from it and from `row_key`. */
static inline bool take_mapped_cell(dk_relation_reader *reader, dk_bytes row_key,
                                    const dk_cell *cell) {
  const dk_table *table = reader->relation->table;
  if (!is_visible(reader, cell)) {
    return true;
  }
  if (!reader->found) {
    reader->found = true;
    if (table->cell_count > 1) {
      memset(reader->values, 0, table->column_count * sizeof(dk_value));
    }
    if (is_needed(reader, &table->row_key) &&
        !dk_packing_read_key(&table->row_key, row_key, &reader->scratch, reader->values)) {
      return false;
    }
  }
  if (cell->column >= table->cell_count) {
    return false;
  }
  const dk_packing *packing = &table->cells[cell->column].packing;
  return !is_needed(reader, packing) ||
         dk_packing_read_cell(packing, cell->value, &reader->scratch, reader->values);
}

static dk_status read_mapped_row(dk_relation_reader *reader, dk_cell *cell, dk_error *error) {
  if (reader->relation->table->cell_count == 1 && !cell->versioned) {
    return take_mapped_cell(reader, cell->row, cell) ? DK_OK : damaged(reader, error);
  }
  dk_cursor *cursor = &reader->cursor;
  const dk_bytes row_key = dk_arena_copy(&reader->scratch, cell->row);
  reader->moved_on = true;
  do {
    cell->value = dk_arena_copy(&reader->scratch, cell->value);
    DK_TRY(take_mapped_cell(reader, row_key, cell) ? DK_OK : damaged(reader, error));
    dk_cursor_next(cursor);
    DK_TRY(cursor->valid ? dk_cell_at(cursor, cell, error) : dk_cursor_check(cursor, error));
  } while (cursor->valid && dk_bytes_equal(cell->row, row_key));
  return DK_OK;
}

static dk_status name_column(dk_relation_reader *reader, uint32_t column, dk_bytes *name,
                             dk_error *error) {
  const dk_table *table = reader->relation->table;
  if (!dk_table_is_mapped(table)) {
    return dk_column_names_spell(&reader->names, column, name, error);
  }
  if (column >= table->cell_count) {
    return damaged(reader, error);
  }
  *name = dk_bytes_of_string(table->cells[column].qualifier);
  return DK_OK;
}

static dk_status take_plain_cell(dk_relation_reader *reader, const dk_cell *cell, dk_error *error) {
  const dk_table *table = reader->relation->table;
  reader->found = is_visible(reader, cell);
  if (!reader->found) {
    return DK_OK;
  }
  dk_value *values = reader->values;
  dk_reader key = dk_reader_of(cell->row);
  const bool is_binary = dk_table_is_mapped(table) && table->row_key.encoding == DK_PACKING_BINARY;
  values[DK_CELL_FIELD_ROW] =
      is_binary ? dk_value_of_bytes(key.rest) : dk_ordered_read(&key, DK_BYTES, &reader->scratch);
  if (key.failed || cell->family >= table->family_count) {
    return damaged(reader, error);
  }
  values[DK_CELL_FIELD_FAMILY] =
      dk_value_of_bytes(dk_bytes_of_string(table->families[cell->family].name));
  values[DK_CELL_FIELD_TIMESTAMP] = dk_value_of_integer(cell->time_micros);
  values[DK_CELL_FIELD_VALUE] = dk_value_of_bytes(cell->value);
  values[DK_CELL_FIELD_COLUMN].present = true;
  return name_column(reader, cell->column, &values[DK_CELL_FIELD_COLUMN].bytes, error);
}

static void forget_row(dk_relation_reader *reader) {
  if (reader->scratch.used_bytes > 0) {
    dk_arena_reset(&reader->scratch);
  }
  reader->found = reader->moved_on = false;
}

dk_status dk_relation_read(dk_relation_reader *reader, dk_error *error) {
  forget_row(reader);
  if (reader->relation->kind == DK_RELATION_DIMENSION) {
    return dk_member_read(reader, error);
  }
  dk_cell cell;
  DK_TRY(dk_cell_at(&reader->cursor, &cell, error));
  return reader->relation->kind == DK_RELATION_MAPPED ? read_mapped_row(reader, &cell, error)
                                                      : take_plain_cell(reader, &cell, error);
}

void dk_relation_seek(dk_relation_reader *reader, const dk_cell *place, dk_cell_depth depth) {
  reader->counter.column.size = 0;
  dk_cell_seek(&reader->cursor, reader->relation->entry->number, place, depth, &reader->key);
}

dk_status dk_relation_fetch(dk_relation_reader *reader, const dk_cell *place, dk_error *error) {
  forget_row(reader);
  dk_db *db = reader->cursor.db;
  const dk_bytes key =
      dk_cell_key(reader->relation->entry->number, place, DK_CELL_VERSION, &reader->key);
  bool stored = false;
  DK_TRY(dk_db_get(db, key, &reader->record, &stored, error));
  if (!stored) {
    return DK_OK;
  }
  dk_cell cell;
  DK_TRY(dk_cell_decode(db, key, dk_buffer_bytes(&reader->record), &cell, error));
  if (reader->relation->kind == DK_RELATION_CELLS) {
    return take_plain_cell(reader, &cell, error);
  }
  return take_mapped_cell(reader, cell.row, &cell) ? DK_OK : damaged(reader, error);
}
