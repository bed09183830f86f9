/* One step of the sweep that ends a full load. It records the load's time, and derives again the
 * next members that it may have left out. Once the time is recorded, every merge heeds it; so a
 * member that a later load brings with an earlier time is closed too. */
#include "keystore/history/load_steps.h"
#include "keystore/history/revision.h"
#include "keystore/history/snapshot.h"

/* In one step: members to look at, and members to derive again. */
constexpr int STEP_MEMBERS = 200000;
constexpr int STEP_ABSENT = 8192;

/* Appends the ids of members whose last observation is not at `time`, from the walk's place on. */
static dk_status find_absent(dk_page_walk *walk, const dk_load_times *times, int64_t time,
                             size_t most, dk_buffer *ids, dk_error *error) {
  for (size_t seen = 0; walk->valid && seen < STEP_MEMBERS && DK_BUFFER_COUNT(ids, int64_t) < most;
       seen++) {
    dk_observation_reader observations = dk_observations_of(walk->entry.bytes, times);
    if (!dk_observations_next(&observations) || observations.current.time != time) {
      *DK_BUFFER_PUSH(ids, int64_t) = walk->entry.id;
    }
    DK_TRY(dk_page_walk_next(walk, error));
  }
  return DK_OK;
}

static dk_status close_absent(dk_revision *revision, const dk_buffer *absent, int64_t time,
                              uint64_t *closed) {
  const int64_t *ids = DK_BUFFER_ITEMS(absent, int64_t);
  DK_TRY(dk_revision_read(revision, ids, DK_BUFFER_COUNT(absent, int64_t)));
  for (size_t i = 0; i < DK_BUFFER_COUNT(absent, int64_t); i++) {
    dk_merge merge = {.observations = revision->observation_entries[i], .since = time};
    DK_TRY(dk_revision_member(revision, i, ids[i], &merge.member));
    if (dk_member_is_live_at(&merge.member, time)) {
      DK_TRY(dk_revision_merge(revision, &merge, nullptr));
      *closed += merge.changed;
    }
  }
  return DK_OK;
}

dk_status dk_snapshot_apply(dk_mutation *mutation, size_t most_absent) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const int64_t time = dk_read_signed(&mutation->payload);
  const int64_t first_id = dk_read_signed(&mutation->payload);
  if (!dk_timestamp_in_range(time)) {
    dk_reader_fail(&mutation->payload);
  }
  DK_TRY(dk_mutation_check_payload(mutation));
  DK_AUTO_REVISION revision = {};
  DK_TRY(dk_revision_open(&revision, mutation, number, 0));
  dk_load_times_add_full(&revision.times, mutation, number, time);
  dk_page_walk walk = {&revision.cursor, number, DK_SERIES_OBSERVATIONS};
  DK_AUTO_BUFFER absent = {};
  DK_TRY(dk_page_walk_seek(&walk, first_id, mutation->error));
  DK_TRY(find_absent(&walk, &revision.times, time, most_absent, &absent, mutation->error));
  uint64_t closed = 0;
  DK_TRY(close_absent(&revision, &absent, time, &closed));
  dk_buffer_put_signed(mutation->answer, walk.valid ? walk.entry.id : DK_NO_ID);
  dk_buffer_put_varint(mutation->answer, closed);
  dk_buffer_put_varint(mutation->answer, dk_revision_draws(&revision));
  return dk_revision_write(&revision, mutation);
}

static dk_status apply(dk_mutation *mutation) {
  return dk_snapshot_apply(mutation, STEP_ABSENT);
}

const dk_mutation_type dk_snapshot_mutation = {.name = "snapshot", .apply = apply};

/* Gives the count for a short step from `first_id` on, or 0 if a whole one fits the budget. */
static dk_status measure_step(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                              int64_t first_id, size_t *short_count, dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  DK_AUTO_LOAD_TIMES times = {};
  DK_TRY(dk_load_times_read_recent(&times, &cursor, dimension->number, error));
  dk_page_walk walk = {&cursor, dimension->number, DK_SERIES_OBSERVATIONS};
  DK_AUTO_BUFFER absent = {};
  DK_TRY(dk_page_walk_seek(&walk, first_id, error));
  DK_TRY(find_absent(&walk, &times, time, STEP_ABSENT, &absent, error));
  DK_TRY(dk_load_times_check(&times, error));
  size_t count = DK_BUFFER_COUNT(&absent, int64_t);
  DK_TRY(dk_pages_fit(keystore, dimension, DK_BUFFER_ITEMS(&absent, int64_t),
                      dk_budget_step_bytes(&keystore->budget), &count, error));
  *short_count = count < DK_BUFFER_COUNT(&absent, int64_t) ? count : 0;
  return DK_OK;
}

dk_status dk_snapshot_submit(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                             dk_load_counts *counts, dk_error *error) {
  for (int64_t next_id = DK_LOWEST_ID; next_id != DK_NO_ID;) {
    size_t short_count = 0;
    DK_TRY(measure_step(keystore, dimension, time, next_id, &short_count, error));
    const dk_mutation_type *type = &dk_snapshot_mutation;
    DK_AUTO_BUFFER payload = {};
    if (short_count > 0) {
      type = &dk_short_snapshot_mutation;
      dk_buffer_put_varint(&payload, short_count);
    }
    dk_buffer_put_varint(&payload, dimension->number);
    dk_buffer_put_signed(&payload, time);
    dk_buffer_put_signed(&payload, next_id);
    DK_AUTO_BUFFER answer = {};
    DK_TRY(dk_mutation_submit(keystore, type, dk_buffer_bytes(&payload), DK_NO_REQUEST_ID, &answer,
                              error));
    dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
    next_id = dk_read_signed(&reader);
    counts->closed += dk_read_varint(&reader);
    counts->versions += dk_read_varint(&reader);
  }
  return DK_OK;
}

dk_status dk_snapshot_rehearse(dk_keystore *keystore, dk_entry *dimension, int64_t time,
                               const dk_groups *loaded, dk_load_counts *counts, dk_error *error) {
  size_t place = 0;
  for (int64_t next_id = DK_LOWEST_ID; next_id != DK_NO_ID;) {
    DK_AUTO_ARENA arena = {};
    DK_AUTO_REVISION revision = {};
    DK_TRY(dk_revision_rehearse(&revision, keystore, dimension, nullptr, &arena, error));
    const size_t first_place = place;
    dk_load_times_note_full(&revision.times, time);
    dk_page_walk walk = {&revision.cursor, dimension->number, DK_SERIES_OBSERVATIONS};
    DK_AUTO_BUFFER absent = {};
    DK_TRY(dk_page_walk_seek(&walk, next_id, error));
    while (walk.valid && DK_BUFFER_COUNT(&absent, int64_t) < STEP_ABSENT) {
      if (!dk_groups_have(loaded, walk.entry.id, &place)) {
        *DK_BUFFER_PUSH(&absent, int64_t) = walk.entry.id;
      }
      DK_TRY(dk_page_walk_next(&walk, error));
    }
    next_id = walk.valid ? walk.entry.id : DK_NO_ID;
    const int64_t *ids = DK_BUFFER_ITEMS(&absent, int64_t);
    size_t count = DK_BUFFER_COUNT(&absent, int64_t);
    DK_TRY(dk_pages_fit(keystore, dimension, ids, dk_budget_step_bytes(&keystore->budget), &count,
                        error));
    if (count < DK_BUFFER_COUNT(&absent, int64_t)) {
      next_id = ids[count];
      absent.size = count * sizeof *ids;
      place = first_place;
      dk_groups_have(loaded, next_id, &place);
    }
    DK_TRY(close_absent(&revision, &absent, time, &counts->closed));
    counts->versions += dk_revision_draws(&revision);
  }
  return DK_OK;
}

dk_status dk_snapshot_count_live(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                                 uint64_t *live, dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  dk_page_walk walk = {&cursor, dimension->number, DK_SERIES_MEMBERS};
  DK_TRY(dk_page_walk_seek(&walk, DK_LOWEST_ID, error));
  DK_AUTO_ARENA arena = {};
  for (*live = 0; walk.valid;) {
    dk_member member;
    dk_arena_reset(&arena);
    if (!dk_member_decode(&member, walk.entry.id, walk.entry.bytes, &arena)) {
      return dk_history_damaged(cursor.db, error);
    }
    *live += dk_member_is_live_at(&member, time);
    DK_TRY(dk_page_walk_next(&walk, error));
  }
  return DK_OK;
}
