#include "keystore/dimension/amendments.h"

void dk_bindings_move_to(dk_bindings *bindings, dk_index *index) {
  dk_index_put(index, DK_BUFFER_ITEMS(&bindings->keys, dk_bytes),
               DK_BUFFER_ITEMS(&bindings->ids, int64_t), dk_bindings_count(bindings));
  bindings->keys.size = bindings->ids.size = 0;
}

void dk_bindings_free(dk_bindings *bindings) {
  dk_buffer_free(&bindings->keys);
  dk_buffer_free(&bindings->ids);
}

void dk_amendment_put(dk_transaction *transaction, uint32_t entry_number,
                      const dk_bindings *bindings, int64_t last_id) {
  DK_AUTO_BUFFER record = {};
  for (size_t i = 0; i < dk_bindings_count(bindings); i++) {
    if (dk_bindings_id(bindings, i) <= last_id) {
      dk_buffer_put_sized(&record, dk_bindings_key(bindings, i));
      dk_buffer_put_signed(&record, dk_bindings_id(bindings, i));
    }
  }
  if (record.size > 0) {
    const dk_record_key key =
        dk_record_at(DK_SPACE_AMENDMENT, entry_number, (int64_t)transaction->number);
    dk_batch_put(&transaction->batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
  }
}

dk_status dk_amendments_visit(dk_cursor *cursor, uint32_t entry_number, uint64_t *commit,
                              dk_amendment_visitor *visit, void *context, dk_error *error) {
  const dk_record_key first = dk_record_at(DK_SPACE_AMENDMENT, entry_number, (int64_t)*commit + 1);
  for (dk_cursor_seek(cursor, dk_record_bytes(&first), DK_RECORD_PREFIX_BYTES); cursor->valid;
       dk_cursor_next(cursor)) {
    DK_AUTO_BINDINGS bindings = {};
    dk_reader reader = dk_reader_of(cursor->value);
    while (reader.rest.size > 0) {
      const dk_bytes key = dk_read_sized(&reader);
      dk_bindings_add(&bindings, key, dk_read_signed(&reader));
    }
    DK_TRY(reader.failed ? dk_db_damaged(cursor->db, "an amendment cannot be read", error) : DK_OK);
    DK_TRY(visit(&bindings, context, error));
    *commit = (uint64_t)dk_record_position(cursor->key);
  }
  return dk_cursor_check(cursor, error);
}
