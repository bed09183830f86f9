/* A member's slots, its entry and its observations lie in different records. Where they disagree,
 * some version is lost, and its facts would get another's id. So the whole member is left out, and
 * an import can bring it back. */
#include "base/clock.h"
#include "keystore/history/ledger.h"
#include "keystore/history/member.h"
#include "keystore/history/observations.h"
#include "keystore/history/slot_round.h"
#include "keystore/history/slots.h"
#include "keystore/history/verify.h"
#include "keystore/maintenance/mend.h"

#include <inttypes.h>

typedef struct {
  const dk_entry *dimension;
  dk_findings *findings;
  dk_id_set *left_out;
  dk_cursor view;
  dk_load_times times;
  dk_ledger ledger;
  dk_mutation rewrite; /* history is written through one, of which it needs the batch */
  dk_id_set doubtful;  /* of members, which may have no slot */
  uint64_t members_left_out;
} mending;

static void free_mending(mending *work) {
  dk_cursor_close(&work->view);
  dk_load_times_free(&work->times);
  dk_batch_free(&work->rewrite.transaction.batch);
  dk_buffer_free(&work->doubtful);
}

typedef dk_status round_visitor(mending *work, dk_slot_round *round, const dk_bytes *observations,
                                dk_error *error);

static dk_status visit_rounds(mending *work, round_visitor *visit, dk_error *error) {
  DK_AUTO_SLOT_ROUND round = {&work->view, work->dimension->number, DK_LOWEST_ID};
  while (round.next_id != DK_NO_ID) {
    const dk_bytes *observations = nullptr;
    DK_TRY(dk_slot_round_next(&round, error));
    DK_TRY(dk_slot_round_read(&round, DK_SERIES_OBSERVATIONS, &observations, error));
    DK_TRY(visit(work, &round, observations, error));
    DK_TRY(dk_findings_pulse_if_due(work->findings, error));
  }
  return DK_OK;
}

/* The ledger may be older than the members. */
static void raise_ledger(mending *work, uint64_t revision, dk_bytes observations) {
  work->ledger.revision = DK_MAX(work->ledger.revision, revision);
  dk_observation_reader newest = dk_observations_of(observations, &work->times);
  if (dk_observations_next(&newest)) {
    work->ledger.latest = DK_MAX(work->ledger.latest, newest.current.time);
  }
}

static dk_status has_slots_for_versions(mending *work, const dk_member *member, bool *sound,
                                        dk_error *error) {
  for (size_t i = 0; i < member->count && *sound; i++) {
    const int64_t id = member->versions[i].id;
    if (id != member->id) {
      dk_slot_cursor slots = {&work->view, work->dimension->number};
      dk_slots_seek(&slots, id);
      DK_TRY(slots.valid ? DK_OK : dk_slots_check(&slots, error));
      *sound = slots.valid && slots.slot.id == id && slots.slot.kind == DK_SLOT_VERSION &&
               dk_slot_member_id(&slots.slot) == member->id;
    }
  }
  return DK_OK;
}

static dk_status judge_member(mending *work, int64_t id, dk_bytes entry, dk_bytes observations,
                              dk_arena *arena, dk_error *error) {
  dk_member member;
  bool sound = dk_member_decode(&member, id, entry, arena);
  if (sound) {
    raise_ledger(work, member.revision, observations);
    sound = dk_history_member_fault(work->dimension, &work->ledger, &work->times, id, entry,
                                    observations, arena) == nullptr;
    DK_TRY(has_slots_for_versions(work, &member, &sound, error));
  }
  if (!sound) {
    dk_id_set_add(&work->doubtful, id);
  }
  return DK_OK;
}

/* Its member must have a slot, and an entry that lists it. */
static dk_status judge_version(mending *work, const dk_slot *version, dk_error *error) {
  const int64_t member_id = dk_slot_member_id(version);
  dk_slot_cursor slots = {&work->view, work->dimension->number};
  dk_slots_seek(&slots, member_id);
  DK_TRY(slots.valid ? DK_OK : dk_slots_check(&slots, error));
  const bool is_member =
      slots.valid && slots.slot.id == member_id && slots.slot.kind == DK_SLOT_MEMBER;
  DK_AUTO_ARENA arena = {};
  DK_AUTO_PAGES pages = {work->dimension->number, DK_SERIES_MEMBERS, &arena};
  dk_bytes entry;
  DK_TRY(dk_pages_read(&pages, &work->view, &member_id, 1, &entry, error));
  dk_member member;
  const bool readable = is_member && dk_member_decode(&member, member_id, entry, &arena);
  for (size_t i = 0; readable && i < member.count; i++) {
    if (member.versions[i].id == version->id) {
      return DK_OK;
    }
  }
  dk_id_set_add(&work->doubtful, member_id);
  return DK_OK;
}

static dk_status judge_round(mending *work, dk_slot_round *round, const dk_bytes *observations,
                             dk_error *error) {
  for (size_t i = 0; i < round->count; i++) {
    const dk_slot *slot = &round->slots[i];
    if (slot->kind == DK_SLOT_MEMBER) {
      DK_TRY(
          judge_member(work, slot->id, round->entries[i], observations[i], &round->arena, error));
    } else if (slot->kind == DK_SLOT_VERSION) {
      DK_TRY(judge_version(work, slot, error));
    } else if (slot->kind == DK_SLOT_ERASED) {
      raise_ledger(work, dk_slot_erased_revision(slot), (dk_bytes){});
    }
  }
  return DK_OK;
}

static dk_status write_changes(mending *work, dk_error *error) {
  return dk_db_write(work->view.db, &work->rewrite.transaction.batch, false, error);
}

/* The view still shows them afterwards. */
static dk_status delete_pages(mending *work, dk_error *error) {
  dk_batch *batch = &work->rewrite.transaction.batch;
  const dk_record_key prefix = dk_record_of(DK_SPACE_CELL, work->dimension->number);
  for (dk_cursor_seek(&work->view, dk_record_bytes(&prefix), prefix.size); work->view.valid;
       dk_cursor_next(&work->view)) {
    dk_batch_delete(batch, work->view.key);
    DK_TRY(batch->bytes < DK_MIB ? DK_OK : write_changes(work, error));
  }
  return dk_cursor_check(&work->view, error);
}

static void write_series(mending *work, dk_slot_round *round, dk_series series,
                         const dk_bytes *entries) {
  dk_page_entry *kept = DK_ARENA_NEW(&round->arena, dk_page_entry, round->count);
  size_t count = 0;
  for (size_t i = 0; i < round->count; i++) {
    if (round->slots[i].kind == DK_SLOT_MEMBER && !dk_id_set_has(&work->doubtful, round->ids[i])) {
      kept[count++] = (dk_page_entry){round->ids[i], entries[i]};
    }
  }
  dk_pages_write(&(dk_pages){work->dimension->number, series}, &work->rewrite, kept, count);
}

static dk_status rewrite_round(mending *work, dk_slot_round *round, const dk_bytes *observations,
                               dk_error *error) {
  for (const dk_slot *slot = round->slots; slot < round->slots + round->count; slot++) {
    const bool is_member = slot->kind == DK_SLOT_MEMBER;
    if ((is_member || slot->kind == DK_SLOT_VERSION) &&
        dk_id_set_has(&work->doubtful, is_member ? slot->id : dk_slot_member_id(slot))) {
      dk_id_set_add(work->left_out, slot->id);
      work->members_left_out += is_member;
    }
  }
  write_series(work, round, DK_SERIES_MEMBERS, round->entries);
  write_series(work, round, DK_SERIES_OBSERVATIONS, observations);
  return write_changes(work, error);
}

dk_status dk_mend_history(dk_db *db, dk_entry *dimension, dk_findings *findings,
                          dk_id_set *left_out, dk_error *error) {
  bool lost_times = false;
  DK_TRY(dk_load_times_mend(db, dimension->number, &lost_times, error));
  if (lost_times) {
    dk_findings_add(findings, "dimension %s: the times of its older loads are lost",
                    dimension->name);
  }
  DK_CLEANUP(free_mending) mending work = {dimension, findings, left_out, dk_cursor_open(db)};
  /* That is far quicker than the seeks for each version that follow. */
  const dk_status status = dk_history_verify(&work.view, dimension, error);
  if (status != DK_DAMAGED) {
    return status;
  }
  work.rewrite.time_micros = dk_wall_micros();
  DK_TRY(dk_ledger_read(&work.view, dimension->number, &work.ledger, error));
  DK_TRY(dk_load_times_read(&work.times, &work.view, dimension->number, error));
  DK_TRY(visit_rounds(&work, judge_round, error));
  dk_id_set_sort(&work.doubtful);
  DK_TRY(delete_pages(&work, error));
  DK_TRY(visit_rounds(&work, rewrite_round, error));
  dk_ledger_put(&work.rewrite, dimension->number, &work.ledger);
  dk_findings_add(findings,
                  "dimension %s: its history is partly lost, so %" PRIu64
                  " of its members and %zu of its ids are left out",
                  dimension->name, work.members_left_out, DK_BUFFER_COUNT(left_out, int64_t));
  return write_changes(&work, error);
}
