/* Moves a dimension's older load times to their archive. The payload is the dimension.
 *
 * Loads do not do this themselves: in a group, their mutations must write the same records on every
 * node, also on one whose release has no archive. */
#include "keystore/dimension/dimension.h"
#include "keystore/history/load_times.h"

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *dimension = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_dimension_kind, &dimension));
  DK_TRY(dk_transaction_settle(&mutation->transaction, mutation->error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  DK_AUTO_LOAD_TIMES times = {};
  DK_TRY(dk_load_times_read_recent(&times, &cursor, number, mutation->error));
  if (dk_load_times_need_archiving(&times)) {
    dk_load_times_archive(&times, &mutation->transaction.batch, number);
  }
  return DK_OK;
}

const dk_mutation_type dk_archive_times_mutation = {.name = "archive_times", .apply = apply};

dk_status dk_load_times_archive_if_needed(dk_keystore *keystore, uint32_t entry_number,
                                          dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  DK_AUTO_LOAD_TIMES times = {};
  DK_TRY(dk_load_times_read_recent(&times, &cursor, entry_number, error));
  if (!dk_load_times_need_archiving(&times)) {
    return DK_OK;
  }
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, entry_number);
  return dk_mutation_submit(keystore, &dk_archive_times_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, nullptr, error);
}
