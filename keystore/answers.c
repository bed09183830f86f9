#include "keystore/answers.h"

#include <xxhash.h>

constexpr int64_t DAY = DK_SECOND * 24 * 3600;
constexpr int SWEEP_RECORDS = 1024;

typedef struct {
  uint8_t space;
  dk_request_id id;
} answer_key;

typedef struct {
  answer_key key;
  uint64_t commit;
} unwritten_answer;

static answer_key key_of(dk_bytes request_id) {
  answer_key key = {DK_SPACE_ANSWER};
  memcpy(&key.id, request_id.data, DK_MIN(request_id.size, sizeof key.id));
  return key;
}

static bool is_before(dk_bytes request_id, int64_t wall_micros) {
  const dk_request_id first = dk_request_id_first_at(wall_micros);
  return dk_bytes_compare(request_id, dk_bytes_of(&first, sizeof first)) < 0;
}

dk_status dk_answers_check_id(dk_bytes request_id, dk_error *error) {
  if (request_id.size != sizeof(dk_request_id) || request_id.data[6] >> 4 != 7) {
    return dk_fail(error, DK_INVALID, "a request id is the 16 bytes of a version 7 UUID");
  }
  if (!is_before(request_id, dk_wall_micros() + DAY)) {
    return dk_fail(error, DK_INVALID,
                   "the request id is over a day ahead: check the client's clock");
  }
  return DK_OK;
}

/* By hash, since some libraries count up from one id to the next. The time stays. */
dk_bytes dk_answers_id_of_step(dk_bytes request_id, uint64_t step, dk_request_id *id) {
  if (request_id.size == 0) {
    return DK_NO_REQUEST_ID;
  }
  const uint64_t tail = XXH3_64bits_withSeed(request_id.data, request_id.size, step);
  memcpy(id->bytes, request_id.data, sizeof id->bytes - sizeof tail);
  memcpy(id->bytes + sizeof id->bytes - sizeof tail, &tail, sizeof tail);
  return dk_bytes_of(id, sizeof *id);
}

/* Forgets those that have reached the disk meanwhile. */
static bool is_unwritten(dk_keystore *keystore, const answer_key *key) {
  unwritten_answer *answers = DK_BUFFER_ITEMS(&keystore->unwritten_answers, unwritten_answer);
  const uint64_t durable = dk_committer_durable(keystore->committer);
  size_t kept = 0;
  bool found = false;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&keystore->unwritten_answers, unwritten_answer); i++) {
    if (answers[i].commit > durable) {
      found = found || memcmp(&answers[i].key, key, sizeof *key) == 0;
      answers[kept++] = answers[i];
    }
  }
  keystore->unwritten_answers.size = kept * sizeof *answers;
  return found;
}

dk_status dk_answers_recall(dk_mutation *mutation, dk_bytes request_id, bool *answered) {
  if (is_before(request_id, mutation->time_micros - DAY)) {
    return dk_fail(mutation->error, DK_OUTCOME_UNKNOWN,
                   "outcome unknown: the request id is more than 24 hours old by the store's "
                   "clock; if the call is new, check both clocks");
  }
  const answer_key key = key_of(request_id);
  if (is_unwritten(mutation->keystore, &key)) {
    DK_TRY(dk_transaction_settle(&mutation->transaction, mutation->error));
  }
  return dk_db_get(mutation->keystore->db, dk_bytes_of(&key, sizeof key), mutation->answer,
                   answered, mutation->error);
}

/* A day later than they could be recalled, so that no answer depends on when this ran. */
static void sweep(dk_mutation *mutation) {
  const uint8_t space = DK_SPACE_ANSWER;
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  dk_cursor_seek(&cursor, dk_bytes_of(&space, 1), 1);
  for (size_t swept = 0; swept < SWEEP_RECORDS && cursor.valid &&
                         is_before(dk_bytes_after(cursor.key, 1), mutation->time_micros - 2 * DAY);
       swept++) {
    dk_batch_delete(&mutation->transaction.batch, cursor.key);
    dk_cursor_next(&cursor);
  }
}

void dk_answers_record(dk_mutation *mutation, dk_bytes request_id) {
  const answer_key key = key_of(request_id);
  dk_batch_put(&mutation->transaction.batch, dk_bytes_of(&key, sizeof key),
               dk_buffer_bytes(mutation->answer));
  *DK_BUFFER_PUSH(&mutation->keystore->unwritten_answers, unwritten_answer) =
      (unwritten_answer){key, mutation->transaction.number};
  /* One id in 256 ends so, which clears records four times as fast as they come. */
  if (key.id.bytes[sizeof key.id.bytes - 1] == 0) {
    sweep(mutation);
  }
}
