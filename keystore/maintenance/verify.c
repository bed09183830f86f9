#include "keystore/maintenance/verify.h"

#include "keystore/dimension/dimension.h"
#include "keystore/store/head.h"

#include <inttypes.h>

/* LevelDB checks the checksum of all that is read. */
static dk_status read_everything(dk_keystore *keystore, dk_findings *findings, dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  dk_store_state state;
  DK_TRY(dk_state_read(&view, &state, error));
  uint64_t commit = 0;
  DK_TRY(dk_head_read(&view, &commit, error));
  for (dk_cursor_rewind(&view); view.valid; dk_cursor_next(&view)) {
    if (dk_record_owner(view.key) > state.entries_made) {
      return dk_db_damaged(view.db, "it holds records of something that was never made", error);
    }
    findings->records++;
    DK_TRY(dk_findings_step(findings, error));
  }
  return dk_cursor_check(&view, error);
}

static dk_status verify_counter(dk_keystore *keystore, dk_entry *entry, dk_findings *findings,
                                dk_error *error) {
  (void)findings;
  const int64_t shown = dk_counter_get(entry).last_id;
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  dk_counter_value stored;
  DK_TRY(dk_counter_read(&view, entry->number, &stored, error));
  if (stored.last_id < shown || stored.last_id > stored.max_id) {
    return dk_fail(error, DK_DAMAGED,
                   "its counter is at %" PRId64 " on disk and at %" PRId64
                   " in memory, with a maximum of %" PRId64,
                   stored.last_id, shown, stored.max_id);
  }
  return DK_OK;
}

static dk_status verify_cells(dk_keystore *keystore, dk_entry *entry, dk_findings *findings,
                              dk_error *error) {
  (void)findings;
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  return entry->kind->verify(&view, entry, error);
}

static dk_status verify_entry(dk_keystore *keystore, dk_entry *entry, dk_findings *findings,
                              dk_error *error) {
  const bool dimension = entry->kind == &dk_dimension_kind;
  const struct {
    bool applies;
    dk_status (*run)(dk_keystore *, dk_entry *, dk_findings *, dk_error *);
  } checks[] = {{entry->kind->has_counter, verify_counter},
                {dimension, dk_verify_blocks},
                {dimension, dk_verify_index},
                {dimension, dk_verify_rows},
                {entry->kind->verify != nullptr, verify_cells}};
  DK_AUTO_FREE char *subject = dk_format("%s %s", entry->kind->name, entry->name);
  for (size_t i = 0; i < DK_LENGTH(checks); i++) {
    const dk_status status =
        checks[i].applies ? checks[i].run(keystore, entry, findings, error) : DK_OK;
    if (status != DK_OK) {
      /* One that is being dropped is bound to look damaged. */
      const bool dropped =
          status == DK_NOT_FOUND || dk_catalog_find_number(keystore, entry->number) == nullptr;
      return dropped ? DK_OK : dk_findings_catch(findings, subject, status, error);
    }
  }
  return DK_OK;
}

dk_status dk_verify(dk_keystore *keystore, dk_findings *findings, dk_error *error) {
  DK_TRY(
      dk_findings_catch(findings, "the store", read_everything(keystore, findings, error), error));
  DK_AUTO_BUFFER entries = {};
  dk_catalog_list(keystore, &entries);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&entries, dk_entry *); i++) {
    DK_TRY(verify_entry(keystore, DK_BUFFER_ITEMS(&entries, dk_entry *)[i], findings, error));
    findings->entries++;
    DK_TRY(dk_findings_pulse_if_due(findings, error));
  }
  return DK_OK;
}
