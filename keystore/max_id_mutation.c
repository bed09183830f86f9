/* Moves a counter's maximum. */
#include "keystore/catalog.h"

#include <inttypes.h>

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const int64_t max_id = dk_read_signed(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *entry = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, nullptr, &entry));
  dk_counter_value *value = &entry->counter.pending;
  if (max_id < value->last_id) {
    return dk_fail(mutation->error, DK_INVALID,
                   "%s %s has reached id %" PRId64 ", so its maximum cannot be %" PRId64,
                   entry->kind->name, entry->name, value->last_id, max_id);
  }
  value->max_id = max_id;
  dk_counter_commit(mutation, entry);
  return DK_OK;
}

const dk_mutation_type dk_max_id_mutation = {.name = "max_id", .apply = apply};

dk_status dk_counter_set_max_id(dk_keystore *keystore, dk_entry *entry, int64_t max_id,
                                dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, entry->number);
  dk_buffer_put_signed(&payload, max_id);
  return dk_mutation_submit(keystore, &dk_max_id_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, nullptr, error);
}
