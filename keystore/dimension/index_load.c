#include "keystore/dimension/index_load.h"

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/rows.h"

static dk_status put_amendment(dk_bindings *bindings, void *index, dk_error *error) {
  (void)error;
  dk_bindings_move_to(bindings, index);
  return DK_OK;
}

static dk_status put_slots_above(dk_cursor *cursor, const dk_entry *dimension, int64_t last_id,
                                 dk_index *index, uint64_t *slot_count, dk_error *error) {
  if (last_id == INT64_MAX) {
    return DK_OK;
  }
  dk_slot_cursor slots = {cursor, dimension->number};
  DK_AUTO_BINDINGS block = {};
  for (dk_slots_seek(&slots, last_id + 1); slots.valid; dk_slots_next(&slots)) {
    ++*slot_count;
    if (dk_slot_binds(&slots.slot)) {
      dk_bindings_add(&block, slots.slot.bytes, slots.slot.id);
    }
    if (dk_slots_end_block(&slots)) {
      dk_bindings_move_to(&block, index);
    }
  }
  return dk_slots_check(&slots, error);
}

dk_status dk_index_load(dk_keystore *keystore, dk_entry *dimension, bool partial,
                        dk_index **index_out, dk_error *error) {
  dk_watermark from = DK_NO_WATERMARK;
  DK_TRY(partial ? dk_rows_watermark(keystore, dimension, &from, error) : DK_OK);
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  dk_counter_value counter;
  DK_TRY(dk_counter_read(&cursor, dimension->number, &counter, error));
  DK_AUTO_INDEX *index = dk_index_new(DK_MIN(counter.slots, counter.revision - from.revision),
                                      &keystore->budget.index_bytes);
  if (partial) {
    DK_TRY(dk_amendments_visit(&cursor, dimension->number, &from.amendment, put_amendment, index,
                               error));
  }
  uint64_t slot_count = 0;
  DK_TRY(put_slots_above(&cursor, dimension, from.last_id, index, &slot_count, error));
  if (!partial && slot_count != counter.slots) {
    return dk_db_damaged(keystore->db, "the key blocks do not agree with their counter", error);
  }
  dk_index_publish(index, dk_index_position(index));
  *index_out = index;
  index = nullptr;
  return DK_OK;
}
