/* Builds the rows that a dimension lacks, in one sorted pass: LevelDB takes sorted keys without
 * compacting them, and several overlapping runs at a third of that speed. */
#include "keystore/dimension/amendments.h"
#include "keystore/dimension/blocks.h"
#include "keystore/dimension/rows.h"
#include "keystore/store/sorter.h"
#include "keystore/upkeep.h"

constexpr size_t WRITE_BYTES = 256 * DK_KIB;
/* A scan that needs rows waits as long for those of other dimensions. */
constexpr int64_t SHARED_BUILD_MICROS = 200 * DK_MILLISECOND;

typedef struct {
  dk_keystore *keystore;
  const dk_entry *dimension;
  dk_batch batch;
  dk_buffer key;
  dk_sorter sorter; /* of row keys, with their values */
} run;

static void free_run(run *rows) {
  dk_batch_free(&rows->batch);
  dk_buffer_free(&rows->key);
  dk_sorter_free(&rows->sorter);
}

static dk_status check_open(dk_keystore *keystore, dk_error *error) {
  return dk_upkeep_is_stopping(keystore->upkeep)
             ? dk_fail(error, DK_CANCELLED, "the store is closing")
             : DK_OK;
}

static dk_status write_batch(dk_keystore *keystore, dk_batch *batch, bool sync, dk_error *error) {
  DK_TRY(check_open(keystore, error));
  DK_TRY(dk_folder_check_room(&keystore->folder, error));
  const dk_status status = dk_db_write(keystore->rows->db, batch, sync, error);
  keystore->rows->failed = status != DK_OK;
  return status;
}

static dk_status write_if_full(run *rows, dk_error *error) {
  if (rows->batch.bytes < WRITE_BYTES) {
    return DK_OK;
  }
  return write_batch(rows->keystore, &rows->batch, false, error);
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
    DK_TRY(dk_slots_end_block(&slots) ? check_open(rows->keystore, error) : DK_OK);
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

/* Writes the rows that `cursor` shows above `watermark`. The new watermark goes to `watermarks`. */
static dk_status write_run(dk_keystore *keystore, const dk_entry *dimension, dk_cursor *cursor,
                           dk_watermark watermark, dk_batch *watermarks, dk_error *error) {
  DK_CLEANUP(free_run) run rows = {keystore, dimension};
  rows.sorter = (dk_sorter){dk_budget_sort_bytes(&keystore->budget), {&keystore->folder}};
  dk_db *db = nullptr;
  DK_TRY(dk_rows_database(keystore, &db, error)); /* which makes it */
  DK_TRY(dk_amendments_visit(cursor, dimension->number, &watermark.amendment, write_amendment,
                             &rows, error));
  DK_TRY(read_slots(&rows, cursor, &watermark, error));
  DK_TRY(dk_sorter_walk(&rows.sorter, write_row, &rows, error));
  DK_TRY(write_batch(keystore, &rows.batch, false, error));
  dk_rows_put_watermark(watermarks, dimension, &watermark);
  return DK_OK;
}

static dk_status write_watermarks(dk_keystore *keystore, dk_batch *watermarks, dk_error *error) {
  if (watermarks->bytes == 0) {
    return DK_OK;
  }
  /* A watermark vouches only for rows in tables: LevelDB may not notice the loss of a log. */
  dk_db_flush(keystore->rows->db);
  return write_batch(keystore, watermarks, true, error);
}

static dk_status catch_up(dk_keystore *keystore, dk_entry *dimension, uint64_t revision,
                          dk_batch *watermarks, dk_error *error) {
  dk_watermark watermark;
  DK_TRY(dk_rows_watermark(keystore, dimension, &watermark, error));
  if (watermark.revision >= revision) {
    return DK_OK;
  }
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  return write_run(keystore, dimension, &cursor, watermark, watermarks, error);
}

dk_status dk_rows_build(dk_keystore *keystore, dk_entry *dimension, dk_error *error) {
  const uint64_t revision = dk_counter_get(dimension).revision;
  DK_LOCK(&keystore->rows->building);
  DK_AUTO_BATCH watermarks = {};
  DK_TRY(catch_up(keystore, dimension, revision, &watermarks, error));
  return write_watermarks(keystore, &watermarks, error);
}

dk_status dk_rows_build_some(dk_keystore *keystore, dk_entry *const *dimensions, size_t count,
                             size_t *built, dk_error *error) {
  DK_LOCK(&keystore->rows->building);
  DK_AUTO_BATCH watermarks = {};
  const int64_t deadline = dk_steady_micros() + SHARED_BUILD_MICROS;
  dk_status status = DK_OK;
  *built = 0;
  do {
    dk_entry *dimension = dimensions[(*built)++];
    status = catch_up(keystore, dimension, dk_counter_get(dimension).revision, &watermarks, error);
  } while (status == DK_OK && *built < count && dk_steady_micros() < deadline);
  /* Even after a failure, so that one damaged dimension does not hold back those before it. */
  DK_TRY(write_watermarks(keystore, &watermarks, error));
  return status;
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
    DK_AUTO_BATCH watermarks = {};
    DK_TRY(write_run(keystore, dimension, main, watermark, &watermarks, error));
    DK_TRY(write_watermarks(keystore, &watermarks, error));
  }
  dk_db *db = nullptr;
  DK_TRY(dk_rows_database(keystore, &db, error));
  *rows = dk_cursor_open(db);
  return DK_OK;
}
