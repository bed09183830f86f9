#include "keystore/maintenance/records.h"

#include "base/clock.h"
#include "keystore/store/head.h"

constexpr size_t WRITE_BYTES = DK_MIB;
/* Each drop steps over the records that earlier ones deleted, and LevelDB compacts those away only
 * once they have left its write buffer. Compacting even an empty range empties that. */
constexpr uint32_t DROPS_PER_FLUSH = 256;
/* An answer is recalled for a day. The second is for a node that replays its group's log. */
constexpr int64_t ANSWER_LIFE = DK_SECOND * 48 * 3600;

/* A seek steps over every deleted record up to the next live one. So it goes on from where each
 * seek ends, and steps over none of them again for the empty spaces in between. */
static void seek_space_from(dk_cursor *cursor, uint32_t entry_number, unsigned first_space) {
  for (unsigned space = first_space; space <= 'Z' && !cursor->valid;) {
    const dk_record_key prefix = dk_record_of((dk_space)space, entry_number);
    dk_cursor_seek(cursor, dk_record_bytes(&prefix), 0);
    if (!cursor->valid) {
      return;
    }
    if (dk_bytes_start_with(cursor->key, dk_record_bytes(&prefix))) {
      dk_cursor_seek(cursor, dk_record_bytes(&prefix), prefix.size);
      return;
    }
    space = DK_MAX(space + 1, cursor->key.data[0]);
    cursor->valid = false;
  }
}

void dk_owned_seek(dk_cursor *cursor, uint32_t entry_number, dk_bytes from) {
  cursor->valid = false;
  if (entry_number == 0 || dk_record_owner(from) != entry_number) {
    seek_space_from(cursor, entry_number, 'A');
    return;
  }
  dk_cursor_seek(cursor, from, DK_RECORD_PREFIX_BYTES);
  seek_space_from(cursor, entry_number, from.data[0] + 1U);
}

void dk_owned_next(dk_cursor *cursor, uint32_t entry_number) {
  const uint8_t space = cursor->key.data[0];
  dk_cursor_next(cursor);
  seek_space_from(cursor, entry_number, space + 1U);
}

void dk_owned_reclaim(dk_db *db, uint32_t entry_number) {
  if (entry_number % DROPS_PER_FLUSH == 0) {
    dk_db_reclaim(db, dk_bytes_of("", 0), dk_bytes_of("", 0));
  }
  for (unsigned space = 'A'; space <= 'Z'; space++) {
    const dk_space each = (dk_space)space;
    const dk_record_key from = dk_record_of(each, entry_number);
    const dk_record_key to = dk_record_of(each, entry_number + 1);
    /* Less is not worth rewriting its neighbours for. */
    if (dk_db_size_between(db, dk_record_bytes(&from), dk_record_bytes(&to)) > DK_MIB) {
      dk_db_reclaim(db, dk_record_bytes(&from), dk_record_bytes(&to));
    }
  }
}

static dk_status list_entries(dk_cursor *view, dk_buffer *numbers, dk_error *error) {
  *DK_BUFFER_PUSH(numbers, uint32_t) = 0; /* the store itself */
  const dk_record_key first = dk_record_of(DK_SPACE_ENTRY, 0);
  for (dk_cursor_seek(view, dk_record_bytes(&first), 1); view->valid; dk_cursor_next(view)) {
    *DK_BUFFER_PUSH(numbers, uint32_t) = dk_record_owner(view->key);
  }
  return dk_cursor_check(view, error);
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const uint32_t *)a > *(const uint32_t *)b) -
         (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_needed(dk_bytes key, const dk_buffer *entries) {
  const uint32_t owner = dk_record_owner(key);
  return key.size > 0 && key.data[0] != DK_SPACE_HEAD && key.data[0] != DK_SPACE_AMENDMENT &&
         bsearch(&owner, entries->data, DK_BUFFER_COUNT(entries, uint32_t), sizeof owner,
                 compare_numbers) != nullptr;
}

dk_status dk_records_visit(dk_cursor *view, dk_record_visitor *visit, void *context,
                           dk_error *error) {
  DK_AUTO_BUFFER entries = {};
  DK_TRY(list_entries(view, &entries, error));
  for (dk_cursor_rewind(view); view->valid; dk_cursor_next(view)) {
    DK_TRY(is_needed(view->key, &entries) ? visit(context, view->key, view->value, error) : DK_OK);
  }
  return dk_cursor_check(view, error);
}

static bool has_expired(dk_bytes answer_key) {
  const dk_request_id oldest = dk_request_id_first_at(dk_wall_micros() - ANSWER_LIFE);
  return dk_bytes_compare(dk_bytes_after(answer_key, 1), dk_bytes_of(&oldest, sizeof oldest)) < 0;
}

static dk_status add_state(dk_copy *copy, dk_bytes record, dk_error *error) {
  dk_store_state state;
  DK_TRY(dk_state_decode(record, &state, error));
  if (copy->fenced) {
    state.fenced = true;
    state.copied = false;
  }
  dk_state_put(&copy->batch, &state);
  return DK_OK;
}

dk_status dk_copy_add(void *context, dk_bytes key, dk_bytes value, dk_error *error) {
  dk_copy *copy = context;
  const uint8_t space = key.data[0];
  if (space == DK_SPACE_STATE) {
    return add_state(copy, value, error);
  }
  if ((space == DK_SPACE_LOG_POSITION && copy->fenced) ||
      (space == DK_SPACE_ANSWER && has_expired(key))) {
    return DK_OK;
  }
  dk_batch_put(&copy->batch, key, value);
  return copy->batch.bytes < WRITE_BYTES ? DK_OK
                                         : dk_db_write(copy->db, &copy->batch, false, error);
}

dk_status dk_copy_finish(dk_copy *copy, uint64_t commit, dk_error *error) {
  DK_TRY(dk_db_write(copy->db, &copy->batch, false, error));
  dk_db_flush(copy->db);
  dk_head_put(&copy->batch, commit);
  return dk_db_write(copy->db, &copy->batch, true, error);
}

void dk_copy_free(dk_copy *copy) {
  dk_batch_free(&copy->batch);
}
