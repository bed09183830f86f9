#include "keystore/table/column_names.h"

constexpr size_t KEPT_BYTES = 8 * DK_MIB;

typedef enum {
  BY_NAME,
  BY_NUMBER,
  COUNT,
} record_kind;

static void choose(dk_column_names *names, record_kind kind, dk_bytes name, uint32_t column) {
  const dk_record_key prefix = dk_record_of(DK_SPACE_COLUMN_NAME, names->entry_number);
  names->key.size = 0;
  dk_buffer_put(&names->key, dk_record_bytes(&prefix));
  dk_buffer_put_byte(&names->key, kind);
  dk_buffer_put(&names->key, name);
  if (kind == BY_NUMBER) {
    dk_buffer_put_uint32(&names->key, column);
  }
}

static const dk_bytes *remember(dk_column_names *names, dk_bytes value) {
  dk_bytes *kept = DK_ARENA_NEW(&names->arena, dk_bytes, 1);
  *kept = dk_arena_copy(&names->arena, value);
  names->records.arena = &names->arena;
  *dk_bytes_map_at(&names->records, dk_buffer_bytes(&names->key)) = kept;
  return kept;
}

/* Of the chosen record; NULL if there is none. */
static dk_status read_value(dk_column_names *names, const dk_bytes **value, dk_error *error) {
  *value = dk_bytes_map_find(&names->records, dk_buffer_bytes(&names->key));
  bool found = false;
  DK_TRY(*value != nullptr
             ? DK_OK
             : dk_db_get(names->db, dk_buffer_bytes(&names->key), &names->value, &found, error));
  if (found) {
    *value = remember(names, dk_buffer_bytes(&names->value));
  }
  return DK_OK;
}

static dk_status read_number(dk_column_names *names, uint32_t *number, bool *found,
                             dk_error *error) {
  const dk_bytes *value = nullptr;
  DK_TRY(read_value(names, &value, error));
  *found = value != nullptr;
  dk_reader reader = dk_reader_of(*found ? *value : dk_bytes_of("\0", 1));
  *number = (uint32_t)dk_read_varint(&reader);
  return dk_reader_finished(&reader) && *number <= DK_CELL_MAX_COLUMN
             ? DK_OK
             : dk_db_damaged(names->db, "a column's number cannot be read", error);
}

static void write_number(dk_column_names *names, dk_batch *batch, uint32_t number) {
  names->value.size = 0;
  dk_buffer_put_varint(&names->value, number);
  dk_batch_put(batch, dk_buffer_bytes(&names->key),
               *remember(names, dk_buffer_bytes(&names->value)));
}

static void write_pair(dk_column_names *names, dk_batch *batch, dk_bytes name, uint32_t column) {
  choose(names, BY_NAME, name, 0);
  write_number(names, batch, column);
  choose(names, BY_NUMBER, (dk_bytes){}, column);
  dk_batch_put(batch, dk_buffer_bytes(&names->key), name);
}

static void forget(dk_column_names *names) {
  dk_arena_reset(&names->arena);
  names->records = (dk_bytes_map){};
}

dk_status dk_column_names_find(dk_column_names *names, dk_bytes name, uint32_t *column, bool *found,
                               dk_error *error) {
  choose(names, BY_NAME, name, 0);
  return read_number(names, column, found, error);
}

dk_status dk_column_names_spell(dk_column_names *names, uint32_t column, dk_bytes *name,
                                dk_error *error) {
  if (names->arena.used_bytes > KEPT_BYTES) {
    forget(names);
  }
  choose(names, BY_NUMBER, (dk_bytes){}, column);
  const dk_bytes *value = nullptr;
  DK_TRY(read_value(names, &value, error));
  if (value == nullptr) {
    return dk_db_damaged(names->db, "a column's name is missing", error);
  }
  *name = *value;
  return DK_OK;
}

dk_status dk_column_names_add(dk_column_names *names, dk_mutation *mutation, dk_bytes name,
                              uint32_t *column) {
  dk_error *error = mutation->error;
  bool found = false;
  DK_TRY(dk_column_names_find(names, name, column, &found, error));
  if (!found) {
    DK_TRY(dk_transaction_settle(&mutation->transaction, error));
    DK_TRY(dk_column_names_find(names, name, column, &found, error));
  }
  if (found) {
    return DK_OK;
  }
  choose(names, COUNT, (dk_bytes){}, 0);
  DK_TRY(read_number(names, column, &found, error));
  if (*column == DK_CELL_MAX_COLUMN) {
    return dk_fail(error, DK_TOO_LARGE, "a table has at most %d names of columns",
                   DK_CELL_MAX_COLUMN);
  }
  write_number(names, &mutation->transaction.batch, *column + 1);
  write_pair(names, &mutation->transaction.batch, name, *column);
  return DK_OK;
}

/* Whether the cursor is on either record of a pair. */
static bool read_pair(const dk_cursor *cursor, dk_bytes *name, uint32_t *column) {
  dk_reader key = dk_reader_of(dk_bytes_after(cursor->key, DK_RECORD_PREFIX_BYTES));
  dk_reader value = dk_reader_of(cursor->value);
  const record_kind kind = dk_read_byte(&key);
  *column = kind == BY_NAME ? (uint32_t)dk_read_varint(&value) : dk_read_uint32(&key);
  *name = kind == BY_NAME ? key.rest : value.rest;
  return kind < COUNT && !key.failed && !value.failed && *column < DK_CELL_MAX_COLUMN;
}

dk_status dk_column_names_mend(dk_column_names *names, uint8_t *named, dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(names->db);
  DK_AUTO_BATCH batch = {};
  uint32_t count = 0;
  const dk_record_key prefix = dk_record_of(DK_SPACE_COLUMN_NAME, names->entry_number);
  for (dk_cursor_seek(&view, dk_record_bytes(&prefix), prefix.size); view.valid;
       dk_cursor_next(&view)) {
    dk_bytes name;
    uint32_t column = 0;
    if (read_pair(&view, &name, &column) && !dk_bit_get(named, column)) {
      dk_bit_set(named, column);
      count = DK_MAX(count, column + 1);
      write_pair(names, &batch, name, column);
      forget(names);
    }
    DK_TRY(batch.bytes < DK_MIB ? DK_OK : dk_db_write(names->db, &batch, false, error));
  }
  DK_TRY(dk_cursor_check(&view, error));
  choose(names, COUNT, (dk_bytes){}, 0);
  write_number(names, &batch, count);
  return dk_db_write(names->db, &batch, false, error);
}

void dk_column_names_free(dk_column_names *names) {
  dk_arena_free(&names->arena);
  dk_buffer_free(&names->key);
  dk_buffer_free(&names->value);
}
