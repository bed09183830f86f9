/* The first step of a load that is timed by the clock. */
#include "keystore/history/ledger.h"
#include "keystore/history/load_steps.h"

typedef struct {
  dk_clock *clock;
  uint32_t entry_number;
  int64_t micros;
} timed_load;

static void note_load(const void *argument) {
  const timed_load *load = argument;
  dk_clock_note_load(load->clock, load->entry_number, load->micros);
}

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
  if (dk_dimension_has_history(dk_dimension_of(dimension))) {
    const timed_load load = {
        .clock = &mutation->keystore->clock, .entry_number = number, .micros = ledger.clock};
    dk_transaction_on_commit(&mutation->transaction, note_load, &load, sizeof load);
  }
  dk_buffer_put_signed(mutation->answer, ledger.clock);
  return DK_OK;
}

const dk_mutation_type dk_begin_mutation = {.name = "begin_load", .apply = apply};

dk_status dk_load_foresee_time(dk_keystore *keystore, const dk_entry *dimension, int64_t *now,
                               dk_error *error) {
  DK_TRY(dk_clock_check_steady(&keystore->clock, error));
  dk_ledger ledger = {};
  if (dimension != nullptr) {
    DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
    DK_TRY(dk_ledger_read(&cursor, dimension->number, &ledger, error));
  }
  const int64_t wall = dk_wall_micros();
  *now = DK_MAX(ledger.clock + 1, wall);
  /* Without history a time only puts loads in order, which the later of the two still does. */
  if (dimension == nullptr || !dk_dimension_has_history(dk_dimension_of(dimension)) ||
      *now - wall <= DK_CLOCK_TOLERANCE) {
    return DK_OK;
  }
  DK_AUTO_BUFFER read = {};
  DK_AUTO_BUFFER last = {};
  dk_timestamp_format(wall - wall % DK_SECOND, &read);
  dk_timestamp_format(ledger.clock, &last);
  return dk_fail(error, DK_CONFLICT,
                 "the store's clock reads %s, but an earlier load was timed `now` at %s. If the "
                 "clock is behind, set it right. If it was ahead then, "
                 "load the rows with --at TIME, and again with --at %s --correct so that they also "
                 "replace that load's",
                 dk_buffer_string(&read), dk_buffer_string(&last), dk_buffer_string(&last));
}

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
