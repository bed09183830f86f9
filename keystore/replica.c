#include "keystore/replica.h"

#include "keystore/order.h"
#include "keystore/store/batch_digest.h"

#include <xxhash.h>

static const uint8_t position_key[] = {DK_SPACE_LOG_POSITION};

dk_status dk_log_position_decode(dk_bytes record, dk_log_position *position, dk_error *error) {
  dk_reader reader = dk_reader_of(record);
  dk_read_string(&reader, position->group, sizeof position->group);
  position->next_offset = dk_read_signed(&reader);
  position->lineage = dk_read_uint64(&reader);
  position->record_hash = dk_read_uint64(&reader);
  position->checksum = dk_read_uint64(&reader);
  return dk_reader_finished(&reader) && position->next_offset > 0
             ? DK_OK
             : dk_fail(error, DK_DAMAGED, "the place in the group's log cannot be read");
}

static void put_position(dk_batch *batch, const dk_log_position *position) {
  DK_AUTO_BUFFER record = {};
  dk_buffer_put_sized(&record, dk_bytes_of_string(position->group));
  dk_buffer_put_signed(&record, position->next_offset);
  dk_buffer_put_uint64(&record, position->lineage);
  dk_buffer_put_uint64(&record, position->record_hash);
  dk_buffer_put_uint64(&record, position->checksum);
  dk_batch_put(batch, dk_bytes_of(position_key, sizeof position_key), dk_buffer_bytes(&record));
}

dk_status dk_log_position_read(dk_keystore *keystore, dk_log_position *position, dk_error *error) {
  *position = (dk_log_position){};
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  DK_TRY(dk_cursor_find(&cursor, dk_bytes_of(position_key, sizeof position_key), error));
  return cursor.valid ? dk_log_position_decode(cursor.value, position, error) : DK_OK;
}

dk_status dk_replica_check_single(dk_keystore *keystore, dk_error *error) {
  if (keystore->known_to_be_single) {
    return DK_OK;
  }
  dk_log_position position;
  DK_TRY(dk_log_position_read(keystore, &position, error));
  if (position.next_offset > 0) {
    return dk_fail(error, DK_FROZEN,
                   "this store is a node of group %s, and may be behind it: reach the group with "
                   "--server, or serve the store with --kafka and --group",
                   position.group);
  }
  keystore->known_to_be_single = true;
  return DK_OK;
}

void dk_keystore_set_order(dk_keystore *keystore, dk_order *order) {
  keystore->order = order;
  keystore->known_to_be_single = false;
}

dk_order *dk_keystore_order(dk_keystore *keystore) {
  return keystore->order;
}

dk_status dk_keystore_catch_up(dk_keystore *keystore, dk_freshness freshness, dk_error *error) {
  if (keystore->order != nullptr) {
    return keystore->order->catch_up(keystore->order, freshness, error);
  }
  return freshness == DK_FRESH ? dk_replica_check_single(keystore, error) : DK_OK;
}

/* As against a refusal, which every node comes to alike. */
static bool is_local_fault(dk_keystore *keystore, dk_status status) {
  return status == DK_DAMAGED || status == DK_IO || status == DK_DISK_FULL ||
         status == DK_UNSUPPORTED || status == DK_CANCELLED ||
         (status != DK_OK && dk_committer_failed(keystore->committer));
}

typedef struct {
  dk_log_position *position;
  dk_outcome *outcome;
} applying;

static dk_status add_position(dk_mutation *mutation, dk_status status, void *context) {
  const applying *record = context;
  dk_log_position *position = record->position;
  if (is_local_fault(mutation->keystore, status) ||
      (status != DK_OK && position->next_offset == 1)) {
    return status;
  }
  record->outcome->refusal.status = status;
  if (status != DK_OK) {
    record->outcome->refusal = *mutation->error;
  }
  /* Deletions are left out: backups and compaction drop some records early, on one node only. */
  const uint64_t summed[] = {position->record_hash, status,
                             dk_batch_digest_puts(&mutation->transaction.batch)};
  position->checksum = XXH3_64bits_withSeed(summed, sizeof summed, position->checksum);
  put_position(&mutation->transaction.batch, position);
  return DK_OK;
}

dk_status dk_replica_apply(dk_keystore *keystore, dk_bytes mutation, dk_log_position *position,
                           dk_outcome *outcome, dk_error *error) {
  DK_TRY(dk_mutation_admit(keystore, mutation.size, error));
  const dk_mutation_ending ending = {add_position, &(applying){position, outcome}};
  return dk_mutation_apply(keystore, mutation, &ending, &outcome->answer, &outcome->commit, error);
}
