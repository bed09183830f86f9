/* Builds the rows that a dimension lacks, in one sorted pass: LevelDB takes sorted keys without
 * compacting them, and several overlapping runs at a third of that speed. */
#include "keystore/dimension/amendments.h"
#include "keystore/dimension/blocks.h"
#include "keystore/dimension/rows.h"
#include "keystore/store/sorter.h"
#include "keystore/upkeep.h"

constexpr size_t WRITE_BYTES = 256 * DK_KIB;

typedef struct {
  dk_keystore *keystore;
  const dk_entry *dimension;
  dk_db *db;
  dk_batch batch;
  dk_buffer key;
  dk_sorter sorter; /* of row keys, with their values */
} run;

static void free_run(run *rows) {
  dk_batch_free(&rows->batch);
  dk_buffer_free(&rows->key);
  dk_sorter_free(&rows->sorter);
}

static dk_status check_open(const run *rows, dk_error *error) {
  return dk_upkeep_is_stopping(rows->keystore->upkeep)
             ? dk_fail(error, DK_CANCELLED, "the store is closing")
             : DK_OK;
}

static dk_status write_batch(run *rows, bool sync, dk_error *error) {
  DK_TRY(check_open(rows, error));
  DK_TRY(dk_folder_check_room(&rows->keystore->folder, error));
  const dk_status status = dk_db_write(rows->db, &rows->batch, sync, error);
  rows->keystore->rows->failed = status != DK_OK;
  return status;
}

static dk_status write_if_full(run *rows, dk_error *error) {
  return rows->batch.bytes < WRITE_BYTES ? DK_OK : write_batch(rows, false, error);
}

static dk_bytes encode_id(int64_t id, uint8_t value[DK_VARINT_MAX_BYTES]) {
  return dk_bytes_of(value, (size_t)(dk_write_varint(value, dk_zigzag(id)) - value));
}

static dk_status write_amendment(dk_bindings *bindings, void *context, dk_error *error) {
  run *rows = context;
  for (size_t i = 0; i < dk_bindings_count(bindings); i++) {
    const int64_t id = dk_bindings_id(bindings, i);
    uint8_t value[DK_VARINT_MAX_BYTES];
    dk_rows_record_key(rows->dimension, dk_bindings_key(bindings, i), &rows->key);
    if (id == DK_UNBOUND_ID) {
      dk_batch_delete(&rows->batch, dk_buffer_bytes(&rows->key));
    } else {
      dk_batch_put(&rows->batch, dk_buffer_bytes(&rows->key), encode_id(id, value));
    }
    DK_TRY(write_if_full(rows, error));
  }
  return DK_OK;
}

static dk_status add_row(run *rows, const dk_slot *slot, dk_error *error) {
  uint8_t value[DK_VARINT_MAX_BYTES];
  rows->key.size = 0;
  dk_key_to_row_key(&dk_dimension_of(rows->dimension)->key, slot->bytes, &rows->key);
  return dk_sorter_add(&rows->sorter, dk_buffer_bytes(&rows->key), encode_id(slot->id, value),
                       error);
}

/* Moves the watermark over what it reads. */
static dk_status read_slots(run *rows, dk_cursor *cursor, dk_watermark *watermark,
                            dk_error *error) {
  dk_counter_value counter;
  DK_TRY(dk_counter_read(cursor, rows->dimension->number, &counter, error));
  dk_slot_cursor slots = {cursor, rows->dimension->number};
  if (watermark->last_id < INT64_MAX) {
    dk_slots_seek(&slots, watermark->last_id + 1);
  }
  for (; slots.valid; dk_slots_next(&slots)) {
    DK_TRY(dk_slot_binds(&slots.slot) ? add_row(rows, &slots.slot, error) : DK_OK);
    DK_TRY(dk_slots_end_block(&slots) ? check_open(rows, error) : DK_OK);
    watermark->last_id = slots.slot.id;
  }
  watermark->revision = counter.revision;
  return dk_slots_check(&slots, error);
}

static dk_status write_row(void *context, dk_bytes row_key, dk_bytes value, dk_error *error) {
  run *rows = context;
  const dk_record_key prefix = dk_record_of(DK_SPACE_CELL, rows->dimension->number);
  rows->key.size = 0;
  dk_buffer_put(&rows->key, dk_record_bytes(&prefix));
  dk_buffer_put(&rows->key, row_key);
  dk_batch_put(&rows->batch, dk_buffer_bytes(&rows->key), value);
  return write_if_full(rows, error);
}

static dk_status build_run(dk_keystore *keystore, const dk_entry *dimension, dk_cursor *cursor,
                           dk_watermark *watermark, dk_error *error) {
  DK_CLEANUP(free_run) run rows = {keystore, dimension};
  rows.sorter = (dk_sorter){dk_budget_sort_bytes(&keystore->budget), {&keystore->folder}};
  DK_TRY(dk_rows_database(keystore, &rows.db, error));
  DK_TRY(dk_amendments_visit(cursor, dimension->number, &watermark->amendment, write_amendment,
                             &rows, error));
  DK_TRY(read_slots(&rows, cursor, watermark, error));
  DK_TRY(dk_sorter_walk(&rows.sorter, write_row, &rows, error));
  DK_TRY(write_batch(&rows, false, error));
  /* The watermark vouches only for rows in tables: LevelDB may not notice the loss of a log. */
  dk_db_flush(rows.db);
  dk_rows_put_watermark(&rows.batch, dimension, watermark);
  return write_batch(&rows, true, error);
}

dk_status dk_rows_build(dk_keystore *keystore, dk_entry *dimension, dk_error *error) {
  const uint64_t revision = dk_counter_get(dimension).revision;
  DK_LOCK(&keystore->rows->building);
  dk_watermark watermark;
  DK_TRY(dk_rows_watermark(keystore, dimension, &watermark, error));
  if (watermark.revision >= revision) {
    return DK_OK;
  }
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  return build_run(keystore, dimension, &cursor, &watermark, error);
}

dk_status dk_rows_open_views(dk_keystore *keystore, dk_entry *dimension, dk_cursor *main,
                             dk_cursor *rows, dk_error *error) {
  /* Both are opened under the lock, so that no other build takes the rows past `main`. */
  DK_LOCK(&keystore->rows->building);
  *main = dk_cursor_open(keystore->db);
  dk_counter_value counter;
  DK_TRY(dk_counter_read(main, dimension->number, &counter, error));
  dk_watermark watermark;
  DK_TRY(dk_rows_watermark(keystore, dimension, &watermark, error));
  if (watermark.revision < counter.revision) {
    DK_TRY(build_run(keystore, dimension, main, &watermark, error));
  }
  dk_db *db = nullptr;
  DK_TRY(dk_rows_database(keystore, &db, error));
  *rows = dk_cursor_open(db);
  return DK_OK;
}
