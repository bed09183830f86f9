/* Removes an entry from the catalog. It goes by name, so that a repeat finds its answer, which is
 * the entry's number and its kind. */
#include "base/log.h"
#include "keystore/dimension/rows.h"
#include "keystore/maintenance/drop.h"
#include "keystore/maintenance/records.h"

/* New calls wait as long, so it is short. */
constexpr int64_t GATE_PATIENCE = 50 * DK_MILLISECOND;

static dk_status apply(dk_mutation *mutation) {
  char name[DK_NAME_MAX + 1];
  dk_read_string(&mutation->payload, name, sizeof name);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *entry = dk_catalog_find(mutation->keystore, name);
  if (entry == nullptr) {
    return dk_fail(mutation->error, DK_NOT_FOUND, "there is no dimension, sequence or table %s",
                   name);
  }
  dk_catalog_remove(mutation, entry);
  dk_buffer_put_varint(mutation->answer, entry->number);
  dk_buffer_put_sized(mutation->answer, dk_bytes_of_string(entry->kind->name));
  return DK_OK;
}

const dk_mutation_type dk_drop_mutation = {.name = "drop", .apply = apply, .alone = true};

dk_status dk_drop(dk_keystore *keystore, const char *name, dk_bytes request_id,
                  const dk_kind **kind, dk_error *error) {
  char checked[DK_NAME_MAX + 1];
  DK_TRY(dk_name_copy(checked, name, "dimension", error));
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_sized(&payload, dk_bytes_of_string(checked));
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, &dk_drop_mutation, dk_buffer_bytes(&payload), request_id,
                            &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  const uint32_t number = (uint32_t)dk_read_varint(&reader);
  *kind = dk_kind_named(dk_read_sized(&reader));
  if (*kind == nullptr || !dk_reader_finished(&reader)) {
    return dk_fail(error, DK_INVALID, "the request id was already used for another call");
  }
  return dk_drop_purge(keystore, number, error);
}

static dk_status delete_owned(dk_db *db, uint32_t entry_number, dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_AUTO_BATCH batch = {};
  for (dk_owned_seek(&cursor, entry_number, (dk_bytes){}); cursor.valid;
       dk_owned_next(&cursor, entry_number)) {
    dk_batch_delete(&batch, cursor.key);
    DK_TRY(batch.bytes < 256 * DK_KIB ? DK_OK : dk_db_write(db, &batch, false, error));
  }
  DK_TRY(dk_cursor_check(&cursor, error));
  return dk_db_write(db, &batch, true, error);
}

static dk_status remove_rows(dk_keystore *keystore, uint32_t entry_number, dk_error *error) {
  if (!dk_folder_has(&keystore->folder, DK_ROWS_FOLDER)) {
    return DK_OK;
  }
  dk_db *db = nullptr;
  DK_TRY(dk_rows_database(keystore, &db, error));
  DK_LOCK(&keystore->rows->building);
  if (delete_owned(db, entry_number, error) != DK_OK) {
    keystore->rows->failed = true;
    return error->status;
  }
  dk_owned_reclaim(db, entry_number);
  return DK_OK;
}

void dk_drop_release(dk_keystore *keystore) {
  const struct timespec deadline = dk_timespec(dk_wall_micros() + GATE_PATIENCE);
  if (keystore->catalog == nullptr || !dk_catalog_has_removed(keystore) ||
      pthread_rwlock_timedwrlock(&keystore->gate, &deadline) != 0) {
    return;
  }
  DK_AUTO_BUFFER numbers = {};
  dk_catalog_release_removed(keystore, &numbers);
  pthread_rwlock_unlock(&keystore->gate);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&numbers, uint32_t); i++) {
    dk_error error;
    if (remove_rows(keystore, DK_BUFFER_ITEMS(&numbers, uint32_t)[i], &error) != DK_OK) {
      dk_log(DK_LOG_WARNING, "rows_not_removed", "%s", error.message);
    }
  }
}
