#include "keystore/table/column_names.h"

#define KEPT_BYTES (8 * DK_MIB)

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
  DK_TRY(*value != NULL
             ? DK_OK
             : dk_db_get(names->db, dk_buffer_bytes(&names->key), &names->value, &found, error));
  if (found) {
    *value = remember(names, dk_buffer_bytes(&names->value));
  }
  return DK_OK;
}

static dk_status read_number(dk_column_names *names, uint32_t *number, bool *found,
                             dk_error *error) {
  const dk_bytes *value = NULL;
  DK_TRY(read_value(names, &value, error));
  *found = value != NULL;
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

dk_status dk_column_names_find(dk_column_names *names, dk_bytes name, uint32_t *column, bool *found,
                               dk_error *error) {
  choose(names, BY_NAME, name, 0);
  return read_number(names, column, found, error);
}

dk_status dk_column_names_spell(dk_column_names *names, uint32_t column, dk_bytes *name,
                                dk_error *error) {
  if (names->arena.used_bytes > KEPT_BYTES) {
    dk_arena_reset(&names->arena);
    names->records = (dk_bytes_map){0};
  }
  choose(names, BY_NUMBER, (dk_bytes){0}, column);
  const dk_bytes *value = NULL;
  DK_TRY(read_value(names, &value, error));
  if (value == NULL) {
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
  choose(names, COUNT, (dk_bytes){0}, 0);
  DK_TRY(read_number(names, column, &found, error));
  if (*column == DK_CELL_MAX_COLUMN) {
    return dk_fail(error, DK_TOO_LARGE, "a table has at most %d names of columns",
                   DK_CELL_MAX_COLUMN);
  }
  dk_batch *batch = &mutation->transaction.batch;
  write_number(names, batch, *column + 1);
  choose(names, BY_NAME, name, 0);
  write_number(names, batch, *column);
  choose(names, BY_NUMBER, (dk_bytes){0}, *column);
  dk_batch_put(batch, dk_buffer_bytes(&names->key), name);
  return DK_OK;
}

void dk_column_names_free(dk_column_names *names) {
  dk_arena_free(&names->arena);
  dk_buffer_free(&names->key);
  dk_buffer_free(&names->value);
}
