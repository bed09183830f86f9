#include "keystore/dimension/rows.h"

#include "base/log.h"
#include "keystore/dimension/members.h"

void dk_rows_open(dk_keystore *keystore) {
  keystore->rows = dk_allocate(1, sizeof *keystore->rows);
  pthread_mutex_init(&keystore->rows->opening, nullptr);
  pthread_mutex_init(&keystore->rows->building, nullptr);
}

void dk_rows_close(dk_keystore *keystore) {
  if (keystore->rows != nullptr) {
    dk_db_close(keystore->rows->db);
    free(keystore->rows);
    keystore->rows = nullptr;
  }
}

static dk_status open_database(dk_keystore *keystore, dk_db **db, dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s/" DK_ROWS_FOLDER, keystore->folder.path);
  dk_db_options options = {
      .create = !dk_folder_has(&keystore->folder, DK_ROWS_FOLDER),
      .write_buffer_bytes = dk_budget_write_buffer_bytes(&keystore->budget, 4 * DK_MIB),
      .derived = true,
      .block_bytes = 2 * DK_KIB,
      .damage_advice = "close the store and delete that folder, which is then built again"};
  const dk_status status = dk_db_open(path, &options, db, error);
  if (status != DK_DAMAGED) {
    return status;
  }
  dk_log(DK_LOG_WARNING, "rows_discarded", "%s could not be opened, and is built again", path);
  DK_TRY(dk_db_destroy(path, error));
  options.create = true;
  return dk_db_open(path, &options, db, error);
}

dk_status dk_rows_database(dk_keystore *keystore, dk_db **db, dk_error *error) {
  struct dk_rows *rows = keystore->rows;
  *db = rows->db;
  if (*db != nullptr) {
    return DK_OK;
  }
  DK_LOCK(&rows->opening);
  *db = rows->db;
  if (*db == nullptr) {
    DK_TRY(open_database(keystore, db, error));
    rows->db = *db;
  }
  return DK_OK;
}

void dk_rows_put_watermark(dk_batch *batch, const dk_entry *dimension,
                           const dk_watermark *watermark) {
  DK_AUTO_BUFFER record = {};
  dk_buffer_put_sized(&record, dk_bytes_of_string(dimension->id.text));
  dk_buffer_put_signed(&record, watermark->last_id);
  dk_buffer_put_varint(&record, watermark->amendment);
  dk_buffer_put_varint(&record, watermark->revision);
  const dk_record_key key = dk_record_of(DK_SPACE_WATERMARK, dimension->number);
  dk_batch_put(batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}

dk_status dk_rows_watermark(dk_keystore *keystore, const dk_entry *dimension,
                            dk_watermark *watermark, dk_error *error) {
  *watermark = DK_NO_WATERMARK;
  if (keystore->rows->db == nullptr && !dk_folder_has(&keystore->folder, DK_ROWS_FOLDER)) {
    return DK_OK;
  }
  dk_db *db = nullptr;
  DK_TRY(dk_rows_database(keystore, &db, error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  const dk_record_key key = dk_record_of(DK_SPACE_WATERMARK, dimension->number);
  DK_TRY(dk_cursor_find(&cursor, dk_record_bytes(&key), error));
  if (!cursor.valid) {
    return DK_OK;
  }
  dk_reader reader = dk_reader_of(cursor.value);
  const bool ours = dk_bytes_equal(dk_read_sized(&reader), dk_bytes_of_string(dimension->id.text));
  watermark->last_id = dk_read_signed(&reader);
  watermark->amendment = dk_read_varint(&reader);
  watermark->revision = dk_read_varint(&reader);

  /* Read after the watermark, so it cannot be behind it. */
  DK_AUTO_CURSOR main = dk_cursor_open(keystore->db);
  dk_counter_value counter;
  DK_TRY(dk_counter_read(&main, dimension->number, &counter, error));
  if (!ours || !dk_reader_finished(&reader) || watermark->revision > counter.revision) {
    return dk_db_damaged(db, "its rows are not those of this store", error);
  }
  dk_members_of(dimension)->built_revision = watermark->revision;
  return DK_OK;
}

bool dk_rows_are_known_built(dk_entry *dimension) {
  return dk_members_of(dimension)->built_revision >= dk_counter_get(dimension).revision;
}

dk_status dk_rows_backlog(dk_keystore *keystore, dk_entry *dimension, uint64_t *backlog,
                          dk_error *error) {
  *backlog = 0;
  if (dk_rows_are_known_built(dimension)) {
    return DK_OK;
  }
  const uint64_t revision = dk_counter_get(dimension).revision;
  dk_watermark watermark;
  DK_TRY(dk_rows_watermark(keystore, dimension, &watermark, error));
  *backlog = revision - DK_MIN(watermark.revision, revision);
  return DK_OK;
}

void dk_rows_record_key(const dk_entry *dimension, dk_bytes key, dk_buffer *out) {
  const dk_record_key prefix = dk_record_of(DK_SPACE_CELL, dimension->number);
  out->size = 0;
  dk_buffer_put(out, dk_record_bytes(&prefix));
  dk_key_to_row_key(&dk_dimension_of(dimension)->key, key, out);
}

dk_status dk_row_reader_open(dk_row_reader *reader, dk_keystore *keystore,
                             const dk_entry *dimension, dk_error *error) {
  *reader = (dk_row_reader){.dimension = dimension};
  return dk_rows_database(keystore, &reader->db, error);
}

dk_status dk_row_reader_find(dk_row_reader *reader, dk_bytes key, int64_t *id, dk_error *error) {
  dk_rows_record_key(reader->dimension, key, &reader->key);
  bool found = false;
  DK_TRY(dk_db_get(reader->db, dk_buffer_bytes(&reader->key), &reader->value, &found, error));
  dk_reader value = dk_reader_of(dk_buffer_bytes(&reader->value));
  *id = found ? dk_read_signed(&value) : DK_NO_ID;
  return !found || dk_reader_finished(&value)
             ? DK_OK
             : dk_db_damaged(reader->db, "a row cannot be read", error);
}

void dk_row_reader_close(dk_row_reader *reader) {
  dk_buffer_free(&reader->key);
  dk_buffer_free(&reader->value);
}
