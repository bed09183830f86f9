/* Deletes, at the instant of a full load that is a correction, members which it left out though an
 * earlier load had them at that instant. The payload is the dimension, the time and their ids. */
#include "keystore/history/load_steps.h"
#include "keystore/history/revision.h"

constexpr int STEP_MEMBERS = 8192;

static bool was_present_at(dk_bytes entry, const dk_load_times *times, int64_t time) {
  dk_observation_reader observations = dk_observations_of(entry, times);
  while (dk_observations_next(&observations) && observations.current.time >= time) {
    if (observations.current.time == time) {
      return !observations.current.deleted;
    }
  }
  return false;
}

/* Finds the omitted members a step at a time. Set the fields up to `next_id`. */
typedef struct {
  dk_keystore *keystore;
  const dk_entry *dimension;
  int64_t time;
  const dk_groups *loaded;
  int64_t next_id; /* DK_NO_ID after the last step */

  size_t place; /* in `loaded` */
  size_t count; /* of the step's ids, which may be none */
  int64_t ids[STEP_MEMBERS];
} search;

static dk_status find_step(search *work, dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(work->keystore->db);
  DK_AUTO_LOAD_TIMES times = {};
  DK_TRY(dk_load_times_read(&times, &cursor, work->dimension->number, error));
  dk_page_walk walk = {&cursor, work->dimension->number, DK_SERIES_OBSERVATIONS};
  DK_TRY(dk_page_walk_seek(&walk, work->next_id, error));
  dk_groups_have(work->loaded, work->next_id, &work->place);
  size_t found = 0;
  for (size_t place = work->place; walk.valid && found < STEP_MEMBERS;) {
    if (!dk_groups_have(work->loaded, walk.entry.id, &place) &&
        was_present_at(walk.entry.bytes, &times, work->time)) {
      work->ids[found++] = walk.entry.id;
    }
    DK_TRY(dk_page_walk_next(&walk, error));
  }
  work->count = found;
  DK_TRY(dk_pages_fit(work->keystore, work->dimension, work->ids,
                      dk_budget_step_bytes(&work->keystore->budget), &work->count, error));
  if (work->count < found) {
    work->next_id = work->ids[work->count];
  } else {
    work->next_id = walk.valid ? walk.entry.id : DK_NO_ID;
  }
  return DK_OK;
}

static dk_status delete_all(dk_revision *revision, const int64_t *ids, size_t count, int64_t time,
                            uint64_t *closed) {
  const dk_load_row *row = &(dk_load_row){.kind = DK_ROW_DELETED, time, .id = DK_NO_ID};
  revision->merger.correct = true;
  DK_TRY(dk_revision_read(revision, ids, count));
  for (size_t i = 0; i < count; i++) {
    dk_merge merge = {.observations = revision->observation_entries[i], &row, 1};
    if (was_present_at(merge.observations, &revision->times, time)) {
      DK_TRY(dk_revision_member(revision, i, ids[i], &merge.member));
      DK_TRY(dk_revision_merge(revision, &merge, row));
      *closed += merge.changed;
    }
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  dk_reader *payload = &mutation->payload;
  const uint32_t number = (uint32_t)dk_read_varint(payload);
  const int64_t time = dk_read_signed(payload);
  const size_t count = dk_read_count(payload);
  int64_t *ids = DK_ARENA_NEW(mutation->arena, int64_t, count);
  for (size_t i = 0; i < count; i++) {
    ids[i] = dk_read_signed(payload);
    if (i > 0 && ids[i] <= ids[i - 1]) {
      dk_reader_fail(payload);
    }
  }
  DK_TRY(dk_mutation_check_payload(mutation));
  DK_AUTO_REVISION revision = {};
  DK_TRY(dk_revision_open(&revision, mutation, number, 0));
  uint64_t closed = 0;
  DK_TRY(delete_all(&revision, ids, count, time, &closed));
  dk_buffer_put_varint(mutation->answer, closed);
  dk_buffer_put_varint(mutation->answer, dk_revision_draws(&revision));
  return dk_revision_write(&revision, mutation);
}

const dk_mutation_type dk_omitted_mutation = {.name = "omitted", .apply = apply};

static dk_status submit_step(const search *step, dk_load_counts *counts, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, step->dimension->number);
  dk_buffer_put_signed(&payload, step->time);
  dk_buffer_put_varint(&payload, step->count);
  for (size_t i = 0; i < step->count; i++) {
    dk_buffer_put_signed(&payload, step->ids[i]);
  }
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(step->keystore, &dk_omitted_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  counts->closed += dk_read_varint(&reader);
  counts->versions += dk_read_varint(&reader);
  return DK_OK;
}

dk_status dk_omitted_submit(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                            const dk_groups *loaded, dk_load_counts *counts, dk_error *error) {
  for (search work = {keystore, dimension, time, loaded, DK_LOWEST_ID}; work.next_id != DK_NO_ID;) {
    DK_TRY(find_step(&work, error));
    if (work.count > 0) {
      DK_TRY(submit_step(&work, counts, error));
    }
  }
  return DK_OK;
}

dk_status dk_omitted_rehearse(dk_keystore *keystore, dk_entry *dimension, int64_t time,
                              const dk_groups *loaded, dk_load_counts *counts, dk_error *error) {
  for (search work = {keystore, dimension, time, loaded, DK_LOWEST_ID}; work.next_id != DK_NO_ID;) {
    DK_TRY(find_step(&work, error));
    DK_AUTO_ARENA arena = {};
    DK_AUTO_REVISION revision = {};
    DK_TRY(dk_revision_rehearse(&revision, keystore, dimension, nullptr, &arena, error));
    DK_TRY(delete_all(&revision, work.ids, work.count, time, &counts->closed));
    counts->versions += dk_revision_draws(&revision);
  }
  return DK_OK;
}
