#include "keystore/history/ledger.h"

#include "keystore/history/instant.h"
#include "keystore/history/pages.h"

dk_status dk_ledger_read(dk_cursor *cursor, uint32_t entry_number, dk_ledger *ledger,
                         dk_error *error) {
  *ledger = (dk_ledger){.latest = DK_BEGINNING};
  const dk_record_key key = dk_record_of(DK_SPACE_HISTORY, entry_number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&key), error));
  if (!cursor->valid) {
    return DK_OK;
  }
  dk_reader reader = dk_reader_of(cursor->value);
  ledger->revision = dk_read_varint(&reader);
  ledger->backfilled = dk_read_varint(&reader);
  ledger->clock = dk_instant_read(&reader, 0);
  ledger->latest = dk_instant_read(&reader, 0);
  return dk_reader_finished(&reader) ? DK_OK : dk_history_damaged(cursor->db, error);
}

dk_status dk_ledger_settle(dk_mutation *mutation, uint32_t entry_number, dk_ledger *ledger) {
  DK_TRY(dk_transaction_settle(&mutation->transaction, mutation->error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  return dk_ledger_read(&cursor, entry_number, ledger, mutation->error);
}

void dk_ledger_put(dk_mutation *mutation, uint32_t entry_number, const dk_ledger *ledger) {
  DK_AUTO_BUFFER record = {0};
  dk_buffer_put_varint(&record, ledger->revision);
  dk_buffer_put_varint(&record, ledger->backfilled);
  dk_instant_put(&record, ledger->clock, 0);
  dk_instant_put(&record, ledger->latest, 0);
  const dk_record_key key = dk_record_of(DK_SPACE_HISTORY, entry_number);
  dk_batch_put(&mutation->transaction.batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}

dk_status dk_snapshots_read(dk_cursor *cursor, uint32_t entry_number, dk_buffer *times,
                            dk_error *error) {
  const dk_record_key key = dk_record_of(DK_SPACE_SNAPSHOTS, entry_number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&key), error));
  dk_reader reader = dk_reader_of(cursor->valid ? cursor->value : (dk_bytes){0});
  for (int64_t time = 0; reader.rest.size > 0;) {
    *DK_BUFFER_PUSH(times, int64_t) = time = dk_instant_read(&reader, time);
  }
  return reader.failed ? dk_history_damaged(cursor->db, error) : DK_OK;
}

/* How many are at or before `time`. */
static size_t count_up_to(const dk_buffer *times, int64_t time) {
  size_t low = 0;
  for (size_t high = DK_BUFFER_COUNT(times, int64_t); low < high;) {
    const size_t middle = (low + high) / 2;
    if (DK_BUFFER_ITEMS(times, int64_t)[middle] <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

int64_t dk_snapshots_after(const dk_buffer *times, int64_t time) {
  const size_t position = count_up_to(times, time);
  return position < DK_BUFFER_COUNT(times, int64_t) ? DK_BUFFER_ITEMS(times, int64_t)[position]
                                                    : DK_FOREVER;
}

void dk_snapshots_add(dk_mutation *mutation, uint32_t entry_number, dk_buffer *times,
                      int64_t time) {
  if (dk_snapshots_after(times, time - 1) == time) {
    return;
  }
  const size_t position = count_up_to(times, time);
  const size_t later = DK_BUFFER_COUNT(times, int64_t) - position;
  dk_buffer_extend(times, sizeof time);
  int64_t *all = DK_BUFFER_ITEMS(times, int64_t);
  memmove(all + position + 1, all + position, later * sizeof time);
  all[position] = time;
  DK_AUTO_BUFFER record = {0};
  for (size_t i = 0; i < DK_BUFFER_COUNT(times, int64_t); i++) {
    dk_instant_put(&record, all[i], i == 0 ? 0 : all[i - 1]);
  }
  const dk_record_key key = dk_record_of(DK_SPACE_SNAPSHOTS, entry_number);
  dk_batch_put(&mutation->transaction.batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}
