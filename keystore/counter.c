#include "keystore/counter.h"

#include "keystore/catalog.h"

#include <inttypes.h>

dk_counter_value dk_counter_get(dk_entry *entry) {
  DK_LOCK(&entry->counter.mutex);
  return entry->counter.durable;
}

void dk_counter_put(dk_batch *batch, uint32_t entry_number, const dk_counter_value *value) {
  DK_AUTO_BUFFER record = {};
  dk_buffer_put_signed(&record, value->last_id);
  dk_buffer_put_signed(&record, value->max_id);
  dk_buffer_put_varint(&record, value->members);
  dk_buffer_put_varint(&record, value->slots);
  dk_buffer_put_varint(&record, value->key_bytes);
  dk_buffer_put_varint(&record, value->revision);
  dk_buffer_put_byte(&record, value->frozen);
  dk_buffer_put_varint(&record, value->importer);
  const dk_record_key key = dk_record_of(DK_SPACE_COUNTER, entry_number);
  dk_batch_put(batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}

static dk_status fail_as_missing(dk_cursor *cursor, uint32_t entry_number, dk_error *error) {
  const dk_record_key entry = dk_record_of(DK_SPACE_ENTRY, entry_number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&entry), error));
  return cursor->valid ? dk_db_damaged(cursor->db, "a counter is missing", error)
                       : dk_fail(error, DK_NOT_FOUND, "it was dropped meanwhile");
}

dk_status dk_counter_read(dk_cursor *cursor, uint32_t entry_number, dk_counter_value *value,
                          dk_error *error) {
  const dk_record_key key = dk_record_of(DK_SPACE_COUNTER, entry_number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&key), error));
  dk_reader reader = dk_reader_of(cursor->valid ? cursor->value : (dk_bytes){});
  value->last_id = dk_read_signed(&reader);
  value->max_id = dk_read_signed(&reader);
  value->members = dk_read_varint(&reader);
  value->slots = dk_read_varint(&reader);
  value->key_bytes = dk_read_varint(&reader);
  value->revision = dk_read_varint(&reader);
  value->frozen = dk_read_byte(&reader);
  value->importer = dk_read_varint(&reader);
  return dk_reader_finished(&reader) ? DK_OK : fail_as_missing(cursor, entry_number, error);
}

dk_status dk_counter_check_range(int64_t start, int64_t max_id, dk_error *error) {
  if (start <= DK_LOWEST_ID) {
    return dk_fail(error, DK_INVALID, "the first id must be above %" PRId64, DK_LOWEST_ID);
  }
  if (max_id < start) {
    return dk_fail(error, DK_INVALID, "the maximum id, %" PRId64 ", is below the first, %" PRId64,
                   max_id, start);
  }
  return DK_OK;
}

void dk_counter_skip(dk_counter_value *value, uint64_t count) {
  /* Past the maximum too, which then rises with it: raising it later must not reissue these. */
  const uint64_t room = (uint64_t)INT64_MAX - (uint64_t)value->last_id;
  value->last_id = (int64_t)((uint64_t)value->last_id + DK_MIN(count, room));
  value->max_id = DK_MAX(value->max_id, value->last_id);
}

static dk_status check_issue(dk_keystore *keystore, const dk_entry *entry,
                             const dk_counter_value *value, uint64_t count, dk_error *error) {
  const char *kind = entry->kind->name;
  if (count == 0) {
    return DK_OK;
  }
  const dk_store_state state = dk_state_get(keystore);
  if (state.fenced) {
    return dk_fail(error, DK_FROZEN, "%s %s issues no ids: %s", kind, entry->name,
                   dk_state_explain_fence(&state));
  }
  if (value->frozen) {
    return dk_fail(error, DK_FROZEN, "%s %s is frozen, and issues no ids until `dimkey thaw %s`",
                   kind, entry->name, entry->name);
  }
  if (value->importer != 0) {
    return dk_fail(error, DK_UNAVAILABLE,
                   "%s %s is being imported; if the import was cut short, run it again; or give it "
                   "up with `dimkey thaw %s`, and the keys that it lacks will get new ids",
                   kind, entry->name, entry->name);
  }
  if (count > dk_counter_headroom(value)) {
    return dk_fail(error, DK_EXHAUSTED,
                   "%s %s needs %" PRIu64 " more ids and has %" PRIu64 " left up to its maximum, "
                   "%" PRId64 ": raise it with `dimkey alter %s --max-id N`",
                   kind, entry->name, count, dk_counter_headroom(value), value->max_id,
                   entry->name);
  }
  return DK_OK;
}

dk_status dk_counter_check_issue(const dk_mutation *mutation, const dk_entry *entry,
                                 uint64_t count) {
  return check_issue(mutation->keystore, entry, &entry->counter.pending, count, mutation->error);
}

dk_status dk_counter_foresee_issue(dk_keystore *keystore, dk_entry *entry, uint64_t count,
                                   dk_error *error) {
  const dk_counter_value value = dk_counter_get(entry);
  return check_issue(keystore, entry, &value, count, error);
}

typedef struct {
  dk_counter *counter;
  dk_counter_value value;
} counter_change;

static void show_counter(const void *argument) {
  const counter_change *change = argument;
  DK_LOCK(&change->counter->mutex);
  change->counter->durable = change->value;
}

void dk_counter_commit(dk_mutation *mutation, dk_entry *entry) {
  const counter_change change = {&entry->counter, entry->counter.pending};
  dk_counter_put(&mutation->transaction.batch, entry->number, &change.value);
  dk_transaction_on_commit(&mutation->transaction, show_counter, &change, sizeof change);
}
