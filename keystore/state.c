#include "keystore/state.h"

#include "base/log.h"
#include "keystore/engine.h"
#include "keystore/store/mark.h"
#include "keystore/store/record.h"

#include <inttypes.h>

static const uint8_t state_key[] = {DK_SPACE_STATE};

/* The numbers are stored. */
enum {
  NO_FENCE = 0,
  FENCED_AS_RESTORED = 1,
  FENCED_AS_COPY = 2,
};

static uint8_t fence_of(const dk_store_state *state) {
  if (!state->fenced) {
    return NO_FENCE;
  }
  return state->copied ? FENCED_AS_COPY : FENCED_AS_RESTORED;
}

void dk_state_put(dk_batch *batch, const dk_store_state *state) {
  DK_AUTO_BUFFER value = {};
  dk_buffer_put_varint(&value, DK_FORMAT_VERSION);
  dk_buffer_put_sized(&value, dk_bytes_of_string(state->identity.id.text));
  dk_buffer_put_sized(&value, dk_bytes_of_string(state->identity.epoch.text));
  dk_buffer_put_varint(&value, state->entries_made);
  dk_buffer_put_byte(&value, fence_of(state));
  dk_buffer_put_varint(&value, state->skipped_ids);
  dk_batch_put(batch, dk_bytes_of(state_key, sizeof state_key), dk_buffer_bytes(&value));
}

dk_status dk_state_decode(dk_bytes record, dk_store_state *state, dk_error *error) {
  dk_reader reader = dk_reader_of(record);
  const uint64_t version = dk_read_varint(&reader);
  if (version > DK_FORMAT_VERSION) {
    return dk_fail(error, DK_UNSUPPORTED,
                   "the store has format %" PRIu64
                   ", and this release reads up to %d: upgrade dimkey",
                   version, DK_FORMAT_VERSION);
  }
  dk_read_string(&reader, state->identity.id.text, sizeof state->identity.id.text);
  dk_read_string(&reader, state->identity.epoch.text, sizeof state->identity.epoch.text);
  state->entries_made = (uint32_t)dk_read_varint(&reader);
  const uint8_t fence = dk_read_byte(&reader);
  state->fenced = fence != NO_FENCE;
  state->copied = fence == FENCED_AS_COPY;
  state->skipped_ids = dk_read_varint(&reader);
  return dk_reader_finished(&reader) ? DK_OK
                                     : dk_fail(error, DK_DAMAGED, "its identity is missing");
}

dk_status dk_state_read(dk_cursor *cursor, dk_store_state *state, dk_error *error) {
  DK_TRY(dk_cursor_find(cursor, dk_bytes_of(state_key, sizeof state_key), error));
  const dk_status status =
      dk_state_decode(cursor->valid ? cursor->value : (dk_bytes){}, state, error);
  return status == DK_DAMAGED ? dk_db_damaged(cursor->db, "its identity is missing", error)
                              : status;
}

dk_status dk_state_open(const dk_folder *folder, dk_db *db, dk_store_state *state,
                        dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_TRY(dk_state_read(&cursor, state, error));
  dk_mark mark;
  DK_TRY(dk_mark_read(folder, &mark, error));
  if (!mark.is_copy || state->fenced) {
    return DK_OK;
  }
  /* A node issues nothing of its own, and learns from its group's log all that it has missed. */
  static const uint8_t position_key[] = {DK_SPACE_LOG_POSITION};
  DK_TRY(dk_cursor_find(&cursor, dk_bytes_of(position_key, sizeof position_key), error));
  if (cursor.valid) {
    return DK_OK;
  }
  state->fenced = state->copied = true;
  dk_log(DK_LOG_WARNING, "copy_fenced", "%s", dk_state_explain_fence(state));
  DK_AUTO_BATCH batch = {};
  dk_state_put(&batch, state);
  return dk_db_write(db, &batch, true, error);
}

const char *dk_state_explain_fence(const dk_store_state *state) {
  if (state->copied) {
    return "the store's folder is a copy, and waits for `dimkey resume`, as the original may have "
           "issued more ids; if it was only moved, or the original is gone and issued none, run "
           "`dimkey resume --nothing-lost`";
  }
  return "the store was restored or salvaged, and waits for `dimkey resume`";
}

dk_store_state dk_state_get(dk_keystore *keystore) {
  DK_LOCK(&keystore->mutex);
  return keystore->state;
}

typedef struct {
  dk_keystore *keystore;
  dk_store_state state;
} state_change;

static void show_state(const void *argument) {
  const state_change *change = argument;
  DK_LOCK(&change->keystore->mutex);
  change->keystore->state = change->state;
}

void dk_state_change(dk_keystore *keystore, dk_transaction *transaction,
                     const dk_store_state *state) {
  dk_state_put(&transaction->batch, state);
  const state_change change = {keystore, *state};
  dk_transaction_on_commit(transaction, show_state, &change, sizeof change);
}
