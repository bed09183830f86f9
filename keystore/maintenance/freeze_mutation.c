/* Freezes or thaws one counter. The answer is its last id. */
#include "keystore/maintenance/fence.h"

#include <inttypes.h>

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const bool frozen = dk_read_byte(&mutation->payload);
  const int64_t after_id = dk_read_signed(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *entry = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, nullptr, &entry));
  dk_counter_value *value = &entry->counter.pending;
  if (after_id > value->max_id) {
    return dk_fail(mutation->error, DK_EXHAUSTED,
                   "id %" PRId64 " is above the maximum of %s, %" PRId64, after_id, entry->name,
                   value->max_id);
  }
  value->last_id = DK_MAX(value->last_id, after_id);
  value->frozen = frozen;
  value->importer = frozen ? value->importer : 0;
  dk_counter_commit(mutation, entry);
  dk_buffer_put_signed(mutation->answer, value->last_id);
  return DK_OK;
}

const dk_mutation_type dk_freeze_mutation = {.name = "freeze", .apply = apply};

static dk_status submit(dk_keystore *keystore, const dk_entry *entry, bool frozen, int64_t after_id,
                        int64_t *last_id, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, entry->number);
  dk_buffer_put_byte(&payload, frozen);
  dk_buffer_put_signed(&payload, after_id);
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, &dk_freeze_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  *last_id = dk_read_signed(&reader);
  return DK_OK;
}

dk_status dk_freeze(dk_keystore *keystore, const dk_entry *entry, int64_t *last_id,
                    dk_error *error) {
  return submit(keystore, entry, true, DK_NO_ID, last_id, error);
}

dk_status dk_thaw(dk_keystore *keystore, const dk_entry *entry, int64_t after_id, int64_t *last_id,
                  dk_error *error) {
  return submit(keystore, entry, false, after_id, last_id, error);
}
