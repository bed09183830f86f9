#include "keystore/state.h"

#include "keystore/engine.h"
#include "keystore/store/record.h"

#include <inttypes.h>

static const uint8_t state_key[] = {DK_SPACE_STATE};

void dk_state_put(dk_batch *batch, const dk_store_state *state) {
  DK_AUTO_BUFFER value = {};
  dk_buffer_put_varint(&value, DK_FORMAT_VERSION);
  dk_buffer_put_sized(&value, dk_bytes_of_string(state->identity.id.text));
  dk_buffer_put_sized(&value, dk_bytes_of_string(state->identity.epoch.text));
  dk_buffer_put_varint(&value, state->entries_made);
  dk_buffer_put_byte(&value, state->fenced);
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
  state->fenced = dk_read_byte(&reader);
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
