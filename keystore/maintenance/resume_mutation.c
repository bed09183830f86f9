/* Lifts a store's fence. The answer is the sized names of the sequences that it froze. */
#include "keystore/maintenance/fence.h"
#include "keystore/sequence/sequence.h"

static void resume_counter(dk_mutation *mutation, dk_entry *entry, bool reimported, uint64_t skip) {
  dk_counter_skip(&entry->counter.pending, skip);
  /* No import has told a sequence how far it had come. */
  if (reimported && entry->kind == &dk_sequence_kind) {
    entry->counter.pending.frozen = true;
    dk_buffer_put_sized(mutation->answer, dk_bytes_of_string(entry->name));
  }
  dk_counter_commit(mutation, entry);
}

static dk_status apply(dk_mutation *mutation) {
  const bool reimported = dk_read_byte(&mutation->payload) == DK_REIMPORTED;
  const uint64_t skip = dk_read_varint(&mutation->payload);
  dk_store_state state = dk_state_get(mutation->keystore);
  dk_read_string(&mutation->payload, state.identity.epoch.text, sizeof state.identity.epoch.text);
  DK_TRY(dk_mutation_check_payload(mutation));
  if (!state.fenced) {
    return dk_fail(mutation->error, DK_CONFLICT,
                   "the store does not wait to be resumed: only a restore, a repair or a copy "
                   "of its folder fences it");
  }
  DK_AUTO_BUFFER entries = {};
  dk_catalog_list(mutation->keystore, &entries);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&entries, dk_entry *); i++) {
    dk_entry *entry = DK_BUFFER_ITEMS(&entries, dk_entry *)[i];
    if (entry->kind->has_counter) {
      resume_counter(mutation, entry, reimported, skip);
    }
  }
  state.fenced = false;
  /* A counter that is lost with its dimension began past the ids skipped before. */
  state.skipped_ids += DK_MIN(skip, UINT64_MAX - state.skipped_ids);
  dk_state_change(mutation->keystore, &mutation->transaction, &state);
  return DK_OK;
}

const dk_mutation_type dk_resume_mutation = {.name = "resume", .apply = apply, .alone = true};

dk_status dk_resume(dk_keystore *keystore, dk_recovery recovery, uint64_t skip, dk_bytes request_id,
                    dk_buffer *frozen, dk_error *error) {
  if (recovery < DK_NOTHING_LOST || recovery > DK_SKIP || (recovery == DK_SKIP) != (skip > 0)) {
    return dk_fail(error, DK_INVALID,
                   "say what happened since the backup: nothing was lost, the later ids were "
                   "imported again, or at least one id is to be skipped");
  }
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_byte(&payload, (uint8_t)recovery);
  dk_buffer_put_varint(&payload, skip);
  dk_buffer_put_sized(&payload, dk_bytes_of_string(dk_uuid_new().text));
  return dk_mutation_submit(keystore, &dk_resume_mutation, dk_buffer_bytes(&payload), request_id,
                            frozen, error);
}
