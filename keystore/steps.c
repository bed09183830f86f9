#include "keystore/steps.h"

#include "base/log.h"
#include "keystore/replica.h"

static const uint8_t mutation_key[] = {DK_SPACE_UNFINISHED, 'm'};
static const uint8_t progress_key[] = {DK_SPACE_UNFINISHED, 'p'};

dk_status dk_steps_commit(dk_mutation *mutation, dk_bytes progress) {
  dk_batch *batch = &mutation->transaction.batch;
  if (!mutation->has_stored_steps) {
    dk_batch_put(batch, DK_BYTES_OF_ARRAY(mutation_key), mutation->encoded);
  }
  dk_batch_put(batch, DK_BYTES_OF_ARRAY(progress_key), progress);
  mutation->has_stored_steps = true;
  return dk_transaction_commit_step(&mutation->transaction, mutation->error);
}

dk_status dk_steps_resume(dk_mutation *mutation) {
  DK_TRY(dk_transaction_settle(&mutation->transaction, mutation->error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  DK_TRY(dk_cursor_find(&cursor, DK_BYTES_OF_ARRAY(mutation_key), mutation->error));
  if (!cursor.valid) {
    return DK_OK;
  }
  const bool is_ours = dk_bytes_equal(cursor.value, mutation->encoded);
  DK_TRY(dk_cursor_find(&cursor, DK_BYTES_OF_ARRAY(progress_key), mutation->error));
  if (!is_ours || !cursor.valid) {
    return dk_db_damaged(cursor.db, "a change that was cut short cannot be finished",
                         mutation->error);
  }
  mutation->progress = dk_arena_copy(mutation->arena, cursor.value);
  mutation->has_stored_steps = true;
  return DK_OK;
}

void dk_steps_forget(dk_batch *batch) {
  dk_batch_delete(batch, DK_BYTES_OF_ARRAY(mutation_key));
  dk_batch_delete(batch, DK_BYTES_OF_ARRAY(progress_key));
}

dk_status dk_steps_find(dk_cursor *view, bool *found, dk_error *error) {
  dk_cursor_seek(view, dk_bytes_of(mutation_key, 1), 1);
  *found = view->valid;
  return dk_cursor_check(view, error);
}

dk_status dk_steps_finish(dk_keystore *keystore, dk_error *error) {
  DK_AUTO_BUFFER encoded = {};
  bool found = false;
  DK_TRY(dk_db_get(keystore->db, DK_BYTES_OF_ARRAY(mutation_key), &encoded, &found, error));
  if (!found) {
    return DK_OK;
  }
  dk_log_position position;
  DK_TRY(dk_log_position_read(keystore, &position, error));
  if (position.next_offset > 0) {
    return DK_OK;
  }
  /* The store may be used whatever comes of it. After a write error nothing more is written until
   * it is reopened, and after any other failure the mutation is given up. */
  DK_AUTO_BUFFER answer = {};
  dk_error cause;
  if (dk_mutation_commit_alone(keystore, dk_buffer_bytes(&encoded), &answer, &cause) != DK_OK) {
    dk_log(DK_LOG_ERROR, "change_unfinished", "a large change that was cut short %s",
           dk_committer_failed(keystore->committer) ? "waits for the store to be writable"
                                                    : "could not be finished: send it again");
  }
  return DK_OK;
}
