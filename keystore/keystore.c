#include "keystore/keystore.h"

#include "base/log.h"
#include "keystore/catalog.h"
#include "keystore/dimension/rows.h"
#include "keystore/maintenance/drop.h"
#include "keystore/steps.h"
#include "keystore/store/head.h"
#include "keystore/upkeep.h"

#include <strings.h>

static dk_status write_first_records(dk_db *db, void *context, dk_error *error) {
  (void)context;
  DK_AUTO_BATCH batch = {};
  dk_state_put(&batch, &(dk_store_state){.identity = {dk_uuid_new(), dk_uuid_new()}});
  dk_head_put(&batch, 0);
  return dk_db_write(db, &batch, true, error);
}

static void set_committer(dk_keystore *keystore, dk_committer *committer,
                          const dk_store_state *state) {
  DK_LOCK(&keystore->mutex);
  dk_committer_close(keystore->committer);
  keystore->committer = committer;
  keystore->state = *state;
}

static void close_databases(dk_keystore *keystore) {
  dk_catalog_close(keystore);
  dk_rows_close(keystore);
  set_committer(keystore, nullptr, &keystore->state);
  dk_db_close(keystore->db);
  keystore->db = nullptr;
  dk_buffer_free(&keystore->unwritten_answers);
}

static size_t write_buffer_bytes(const dk_keystore *keystore) {
  return dk_budget_write_buffer_bytes(&keystore->budget, 16 * DK_MIB);
}

static dk_status open_databases(dk_keystore *keystore, dk_error *error) {
  DK_TRY(
      dk_folder_open_main(&keystore->folder, write_buffer_bytes(keystore), &keystore->db, error));
  dk_store_state state;
  DK_TRY(dk_state_open(&keystore->folder, keystore->db, &state, error));
  dk_committer *committer = nullptr;
  DK_TRY(dk_committer_open(&keystore->folder, keystore->db, &committer, error));
  set_committer(keystore, committer, &state);
  dk_rows_open(keystore);
  keystore->grants_revision++;
  dk_clock_forget_loads(&keystore->clock);
  return dk_catalog_open(keystore, error);
}

static dk_status open_folder(dk_keystore *keystore, const dk_keystore_options *options,
                             dk_error *error) {
  const bool may_create = options->mode != DK_OPEN_EXISTING;
  DK_TRY(dk_folder_open(&keystore->folder, options->path, may_create, error));
  if (may_create && !dk_folder_has_store(&keystore->folder)) {
    return dk_folder_create_store(&keystore->folder, write_first_records, nullptr, error);
  }
  return options->mode == DK_OPEN_NEW
             ? dk_fail(error, DK_EXISTS, "there is already a store at %s", options->path)
             : dk_folder_settle(&keystore->folder, error);
}

static dk_status finish_steps(dk_keystore *keystore, dk_error *error) {
  DK_TRY(dk_keystore_enter(keystore, error));
  const dk_status status = dk_steps_finish(keystore, error);
  dk_keystore_leave(keystore);
  return status;
}

dk_status dk_keystore_open(const dk_keystore_options *options, dk_keystore **keystore_out,
                           dk_error *error) {
  const size_t memory = options->memory_bytes ? options->memory_bytes : dk_default_memory_bytes();
  if (memory < DK_MEMORY_MIN_BYTES) {
    return dk_fail(error, DK_INVALID, "--memory must be at least %zuM",
                   DK_MEMORY_MIN_BYTES / DK_MIB);
  }
  dk_keystore *keystore = dk_allocate(1, sizeof *keystore);
  keystore->build_when_idle = options->build_when_idle;
  dk_budget_init(&keystore->budget, memory);
  dk_clock_init(&keystore->clock);
  pthread_mutex_init(&keystore->mutex, nullptr);
  dk_rwlock_init(&keystore->gate);
  if (open_folder(keystore, options, error) != DK_OK || open_databases(keystore, error) != DK_OK) {
    dk_keystore_close(keystore);
    return error->status;
  }
  dk_upkeep_start(keystore);
  if (finish_steps(keystore, error) != DK_OK) {
    dk_keystore_close(keystore);
    return error->status;
  }
  *keystore_out = keystore;
  return DK_OK;
}

void dk_keystore_close(dk_keystore *keystore) {
  if (keystore != nullptr) {
    dk_upkeep_stop(keystore);
    dk_drop_release(keystore);
    close_databases(keystore);
    dk_folder_close(&keystore->folder);
    free(keystore);
  }
}

dk_status dk_keystore_reopen(dk_keystore *keystore, dk_error *error) {
  /* Lookups go on as long as the store stays open, so keep it so while it would not open again. */
  DK_TRY(dk_folder_try_writing(&keystore->folder, 2 * write_buffer_bytes(keystore), error));
  const struct timespec deadline = dk_timespec(dk_wall_micros() + 2 * DK_SECOND);
  keystore->waits_to_reopen = true;
  const bool has_gate = pthread_rwlock_timedwrlock(&keystore->gate, &deadline) == 0;
  keystore->waits_to_reopen = false;
  if (!has_gate) {
    return dk_fail(error, DK_UNAVAILABLE, "long calls keep the store from being reopened");
  }
  close_databases(keystore);
  dk_status status = open_databases(keystore, error);
  if (status == DK_OK) {
    status = dk_steps_finish(keystore, error);
  }
  if (status == DK_OK) {
    dk_log(DK_LOG_INFO, "writes_resumed", "the store was reopened");
  } else {
    keystore->reopen_error = *error;
    close_databases(keystore);
  }
  pthread_rwlock_unlock(&keystore->gate);
  return status;
}

dk_status dk_keystore_enter(dk_keystore *keystore, dk_error *error) {
  pthread_rwlock_rdlock(&keystore->gate);
  if (keystore->db != nullptr) {
    return DK_OK;
  }
  const dk_error *cause = &keystore->reopen_error;
  dk_error_set(error, cause->status == DK_DAMAGED ? DK_DAMAGED : DK_UNAVAILABLE,
               "the store could not be reopened after a write error: %s", cause->message);
  dk_keystore_leave(keystore);
  return error->status;
}

void dk_keystore_leave(dk_keystore *keystore) {
  pthread_rwlock_unlock(&keystore->gate);
}

bool dk_keystore_waits_to_reopen(dk_keystore *keystore) {
  return keystore->waits_to_reopen;
}

dk_store_identity dk_keystore_identity(dk_keystore *keystore) {
  return dk_state_get(keystore).identity;
}

dk_status dk_store_check_id(const dk_store_identity *identity, const char *pinned,
                            dk_error *error) {
  return pinned == nullptr || strcasecmp(pinned, identity->id.text) == 0
             ? DK_OK
             : dk_fail(error, DK_WRONG_IDENTITY, "this is store %s, not the pinned store %s",
                       identity->id.text, dk_quote(dk_bytes_of_string(pinned)).text);
}

dk_keystore_health dk_keystore_read_health(dk_keystore *keystore) {
  dk_error ignored;
  const bool has_room = dk_folder_check_room(&keystore->folder, &ignored) == DK_OK;
  dk_keystore_health health = {.disk_free_bytes = dk_folder_free_bytes(&keystore->folder),
                               .memory_budget_bytes = keystore->budget.total_bytes,
                               .index_bytes = atomic_load(&keystore->budget.index_bytes)};
  DK_LOCK(&keystore->mutex);
  health.fenced = keystore->state.fenced;
  if (keystore->committer != nullptr) {
    health.writable = has_room && !dk_committer_failed(keystore->committer);
    health.commits = dk_committer_durable(keystore->committer);
  }
  return health;
}
