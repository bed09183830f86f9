/* The first step of a load that is timed by the clock, or that comes in parts. */
#include "keystore/history/ledger.h"
#include "keystore/history/load_steps.h"

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const uint64_t draws = dk_read_varint(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *dimension = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_dimension_kind, &dimension));
  DK_TRY(dk_counter_check_issue(mutation, dimension, draws));
  dk_ledger ledger;
  DK_TRY(dk_ledger_settle(mutation, number, &ledger));
  ledger.clock = DK_MAX(ledger.clock + 1, mutation->time_micros);
  dk_ledger_put(mutation, number, &ledger);
  dk_buffer_put_signed(mutation->answer, ledger.clock);
  return DK_OK;
}

const dk_mutation_type dk_begin_mutation = {.name = "begin_load", .apply = apply};

dk_status dk_load_begin(dk_keystore *keystore, const dk_entry *dimension, uint64_t draws,
                        dk_bytes request_id, int64_t *now, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, dimension->number);
  dk_buffer_put_varint(&payload, draws);
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, &dk_begin_mutation, dk_buffer_bytes(&payload), request_id,
                            &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  *now = dk_read_signed(&reader);
  return DK_OK;
}
