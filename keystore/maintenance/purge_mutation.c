/* Deletes a dropped entry's records from one key up to another, or with an empty one to the end.
 * The submitter chooses the ranges, which leave no gap: nodes of a group may differ in what they
 * still hold of the entry, and each ends with nothing. */
#include "keystore/maintenance/drop.h"
#include "keystore/maintenance/records.h"

/* Other writers wait while a range is read. */
constexpr size_t RANGE_BYTES = 2 * DK_MIB;

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const dk_bytes from = dk_read_sized(&mutation->payload);
  const dk_bytes to = dk_read_sized(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  if (dk_catalog_find_number(mutation->keystore, number) != nullptr) {
    return dk_fail(mutation->error, DK_INVALID, "the records of a live entry cannot be purged");
  }
  /* So that it takes a commit's number on every node. */
  const dk_record_key entry = dk_record_of(DK_SPACE_ENTRY, number);
  dk_batch_delete(&mutation->transaction.batch, dk_record_bytes(&entry));
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  for (dk_owned_seek(&cursor, number, from);
       cursor.valid && (to.size == 0 || dk_bytes_compare(cursor.key, to) < 0);
       dk_owned_next(&cursor, number)) {
    dk_batch_delete(&mutation->transaction.batch, cursor.key);
  }
  return dk_cursor_check(&cursor, mutation->error);
}

const dk_mutation_type dk_purge_mutation = {.name = "purge", .apply = apply};

/* Moves `position` past the range that it purges; to empty after the last. */
static dk_status purge_range(dk_keystore *keystore, uint32_t number, dk_buffer *position,
                             dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, number);
  dk_buffer_put_sized(&payload, dk_buffer_bytes(position));
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  dk_owned_seek(&cursor, number, dk_buffer_bytes(position));
  for (size_t bytes = 0; cursor.valid && bytes < RANGE_BYTES; dk_owned_next(&cursor, number)) {
    bytes += cursor.key.size + cursor.value.size;
  }
  DK_TRY(dk_cursor_check(&cursor, error));
  position->size = 0;
  dk_buffer_put(position, cursor.valid ? cursor.key : (dk_bytes){});
  dk_buffer_put_sized(&payload, dk_buffer_bytes(position));
  return dk_mutation_submit(keystore, &dk_purge_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, nullptr, error);
}

dk_status dk_drop_purge(dk_keystore *keystore, uint32_t entry_number, dk_error *error) {
  DK_AUTO_BUFFER position = {};
  do {
    DK_TRY(purge_range(keystore, entry_number, &position, error));
  } while (position.size > 0);
  dk_owned_reclaim(keystore->db, entry_number);
  return DK_OK;
}
