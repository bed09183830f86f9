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
  DK_AUTO_BUFFER record = {};
  dk_buffer_put_varint(&record, ledger->revision);
  dk_buffer_put_varint(&record, ledger->backfilled);
  dk_instant_put(&record, ledger->clock, 0);
  dk_instant_put(&record, ledger->latest, 0);
  const dk_record_key key = dk_record_of(DK_SPACE_HISTORY, entry_number);
  dk_batch_put(&mutation->transaction.batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}
