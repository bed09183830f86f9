/* Merges rows into their members, making those that are new. The payload is the dimension, the
 * load's terms and the rows; the answer is a dk_load_counts. */
#include "keystore/history/groups.h"
#include "keystore/history/load_steps.h"
#include "keystore/history/member_steps.h"
#include "keystore/steps.h"

/* Leaves room for the terms. */
constexpr size_t MAX_ROW_BYTES = DK_MUTATION_MAX_BYTES - DK_KIB;

typedef struct {
  dk_revision revision;
  const dk_load_terms *terms;
  dk_load_counts counts;
  dk_buffer rows; /* dk_load_row */
  dk_buffer keys; /* dk_bytes */
  dk_groups groups;
} loading;

static void free_loading(loading *work) {
  dk_revision_close(&work->revision);
  dk_buffer_free(&work->rows);
  dk_buffer_free(&work->keys);
}

static void read_row(dk_reader *reader, const dk_load_terms *terms, dk_load_row *row) {
  dk_load_row_read(reader, row);
  row->time = row->time == DK_BEGINNING ? terms->time : row->time;
  if (row->key.size > DK_KEY_MAX_BYTES * 4 || !dk_timestamp_in_range(row->time) ||
      (row->end != DK_UNSTATED && row->end < row->time)) {
    dk_reader_fail(reader);
  }
}

static void read_rows(loading *work, dk_reader *reader) {
  while (reader->rest.size > 0) {
    dk_load_row *row = DK_BUFFER_PUSH(&work->rows, dk_load_row);
    read_row(reader, work->terms, row);
    *DK_BUFFER_PUSH(&work->keys, dk_bytes) = row->key;
  }
}

/* The rows of a group, in order of time. It reorders the group. */
static const dk_load_row **rows_by_time(loading *work, size_t first, size_t count) {
  const dk_load_row *all = DK_BUFFER_ITEMS(&work->rows, dk_load_row);
  dk_sort_item *items = work->groups.rows + first;
  if (count > 1) {
    for (size_t i = 0; i < count; i++) {
      items[i].key = dk_sort_key(all[items[i].payload].time);
    }
    dk_sort(items, count);
  }
  const dk_load_row **rows = dk_arena_take(&work->revision.merger.arena, count * sizeof *rows);
  for (size_t i = 0; i < count; i++) {
    rows[i] = &all[items[i].payload];
  }
  return rows;
}

static bool only_deletes(const dk_merge *merge) {
  for (size_t i = 0; i < merge->row_count; i++) {
    if (merge->rows[i]->kind != DK_ROW_DELETED) {
      return false;
    }
  }
  return true;
}

static dk_status merge_group(loading *work, dk_merge *merge, size_t first, size_t end) {
  const dk_load_row *first_row =
      &DK_BUFFER_ITEMS(&work->rows, dk_load_row)[work->groups.rows[first].payload];
  merge->row_count = end - first;
  merge->rows = rows_by_time(work, first, merge->row_count);
  if (merge->is_new && only_deletes(merge)) {
    work->counts.unknown += merge->row_count;
    if (work->terms->skip_unknown_deletes) {
      return DK_OK;
    }
  }
  const dk_member *member = &merge->member;
  const bool was_inferred = !merge->is_new && member->live_count == 0;
  DK_TRY(dk_revision_merge(&work->revision, merge, first_row));
  work->counts.created += merge->is_new;
  work->counts.changed += merge->changed_rows;
  work->counts.filled += was_inferred && member->live_count > 0;
  dk_ledger *ledger = &work->revision.ledger;
  ledger->latest = DK_MAX(ledger->latest, merge->rows[merge->row_count - 1]->time);
  return DK_OK;
}

static dk_status merge_all(loading *work, dk_keystore *keystore, dk_view view) {
  dk_revision *revision = &work->revision;
  dk_groups *groups = &work->groups;
  revision->merger.names = work->terms->names;
  revision->merger.correct = work->terms->correct;
  DK_TRY(dk_groups_make(keystore, revision->dimension, view, DK_BUFFER_ITEMS(&work->keys, dk_bytes),
                        DK_BUFFER_COUNT(&work->keys, dk_bytes), revision->arena, groups,
                        revision->error));
  size_t known = 0;
  const int64_t *ids = dk_groups_known_ids(groups, revision->arena, &known);
  DK_TRY(dk_revision_read(revision, ids, known));
  for (size_t group = 0, first = 0; group < groups->count; group++) {
    const size_t end = dk_groups_end(groups, first);
    dk_merge merge = {.member.id = DK_OWN_ID, .is_new = group >= known};
    if (merge.is_new) {
      dk_arena_reset(&revision->merger.arena);
    } else {
      DK_TRY(dk_revision_member(revision, group, ids[group], &merge.member));
      merge.observations = revision->observation_entries[group];
    }
    DK_TRY(merge_group(work, &merge, first, end));
    first = end;
  }
  work->counts.versions = dk_revision_draws(revision) - work->counts.created;
  return DK_OK;
}

static void add_counts(dk_load_counts *sum, const dk_load_counts *counts) {
  sum->created += counts->created;
  sum->changed += counts->changed;
  sum->filled += counts->filled;
  sum->versions += counts->versions;
  sum->unknown += counts->unknown;
}

static dk_status write_rows(dk_mutation *mutation, uint32_t number, const dk_load_terms *terms,
                            dk_reader *rows, dk_load_counts *counts) {
  DK_CLEANUP(free_loading) loading work = {.terms = terms};
  read_rows(&work, rows);
  DK_TRY(dk_mutation_check_payload(mutation));
  DK_TRY(dk_revision_open(&work.revision, mutation, number, terms->importer));
  if (terms->is_broad) {
    dk_load_times_add_broad(&work.revision.times, mutation, number, terms->time);
  }
  DK_TRY(merge_all(&work, mutation->keystore, DK_VIEW_PENDING));
  add_counts(counts, &work.counts);
  return dk_revision_write(&work.revision, mutation);
}

/* What is stored with each step. The rows that are done come first among the parts even after a
 * crash: a key that has become known meanwhile has an id above all others. */
typedef struct {
  uint64_t place;
  dk_load_counts counts;
} progress;

static dk_status write_step(dk_mutation *mutation, const dk_load_terms *terms,
                            const dk_load_parts *parts, progress *done) {
  DK_AUTO_BUFFER rows = {};
  DK_TRY(dk_load_parts_read(parts, &done->place, &rows, mutation->error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&rows));
  DK_AUTO_ARENA arena = {};
  dk_arena *lasting = mutation->arena;
  mutation->arena = &arena;
  const dk_status status =
      write_rows(mutation, parts->dimension->number, terms, &reader, &done->counts);
  mutation->arena = lasting;
  return status;
}

/* Refuses the whole for whatever would refuse a step. */
static dk_status check_steps(dk_mutation *mutation, dk_entry *dimension, const dk_load_terms *terms,
                             const dk_load_parts *parts) {
  dk_load_counts counts = {};
  DK_TRY(dk_load_rehearse_parts(mutation->keystore, dimension, nullptr, terms, parts, &counts,
                                mutation->error));
  return dk_counter_check_issue(mutation, dimension, counts.created + counts.versions);
}

static dk_status write_in_steps(dk_mutation *mutation, uint32_t number, const dk_load_terms *terms,
                                dk_load_counts *counts) {
  const dk_bytes rows = mutation->payload.rest;
  size_t count = 0;
  for (dk_load_row row; mutation->payload.rest.size > 0; count++) {
    read_row(&mutation->payload, terms, &row);
  }
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_member_steps opened = {};
  DK_TRY(dk_member_steps_open(&opened, mutation, number));
  DK_AUTO_LOAD_PARTS parts = {};
  DK_TRY(dk_load_parts_of_rows(&parts, rows, count, mutation->keystore, opened.dimension,
                               DK_VIEW_PENDING, mutation->error));
  parts.step_bytes = mutation->step_bytes;
  progress done = {};
  if (mutation->progress.size > 0) {
    dk_reader reader = dk_reader_of(mutation->progress);
    dk_read_into(&reader, &done, sizeof done);
  } else {
    DK_TRY(check_steps(mutation, opened.dimension, terms, &parts));
  }
  while (done.place < count) {
    DK_TRY(write_step(mutation, terms, &parts, &done));
    if (done.place < count) {
      DK_TRY(dk_steps_commit(mutation, dk_bytes_of(&done, sizeof done)));
    }
  }
  *counts = done.counts;
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  dk_reader *payload = &mutation->payload;
  const uint32_t number = (uint32_t)dk_read_varint(payload);
  dk_load_terms terms = {.names = dk_set_read(payload)};
  terms.time = dk_instant_read(payload, 0);
  terms.correct = dk_read_byte(payload);
  terms.skip_unknown_deletes = dk_read_byte(payload);
  terms.is_broad = dk_read_byte(payload);
  terms.importer = dk_read_varint(payload);
  if (!dk_timestamp_in_range(terms.time) && terms.is_broad) {
    dk_reader_fail(payload);
  }
  dk_load_counts counts = {};
  DK_TRY(mutation->step_bytes == SIZE_MAX ? write_rows(mutation, number, &terms, payload, &counts)
                                          : write_in_steps(mutation, number, &terms, &counts));
  dk_buffer_put(mutation->answer, dk_bytes_of(&counts, sizeof counts));
  return DK_OK;
}

const dk_mutation_type dk_load_mutation = {.name = "load", .apply = apply};

dk_status dk_load_submit(dk_keystore *keystore, const dk_entry *dimension,
                         const dk_load_terms *terms, dk_bytes rows, dk_bytes request_id,
                         dk_load_counts *counts, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, dimension->number);
  dk_set_put(&payload, &terms->names);
  dk_instant_put(&payload, terms->time, 0);
  dk_buffer_put_byte(&payload, terms->correct);
  dk_buffer_put_byte(&payload, terms->skip_unknown_deletes);
  dk_buffer_put_byte(&payload, terms->is_broad);
  dk_buffer_put_varint(&payload, terms->importer);
  dk_buffer_put(&payload, rows);
  DK_AUTO_BUFFER answer = {};
  auto const submit = terms->in_steps ? dk_mutation_submit_in_steps : dk_mutation_submit;
  DK_TRY(
      submit(keystore, &dk_load_mutation, dk_buffer_bytes(&payload), request_id, &answer, error));
  dk_load_counts more;
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  dk_read_into(&reader, &more, sizeof more);
  add_counts(counts, &more);
  return DK_OK;
}

dk_status dk_load_submit_parts(dk_keystore *keystore, const dk_entry *dimension,
                               const dk_load_terms *terms, const dk_load_parts *parts,
                               dk_load_counts *counts, size_t *applied, dk_error *error) {
  DK_AUTO_BUFFER rows = {};
  for (*applied = 0; *applied < parts->groups.row_count;) {
    size_t end = *applied;
    DK_TRY(dk_load_parts_read(parts, &end, &rows, error));
    DK_TRY(dk_load_submit(keystore, dimension, terms, dk_buffer_bytes(&rows), DK_NO_REQUEST_ID,
                          counts, error));
    *applied = end;
  }
  return DK_OK;
}

static dk_status rehearse(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                          const dk_dimension *definition, const dk_load_terms *terms, dk_bytes rows,
                          dk_load_counts *counts, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  DK_CLEANUP(free_loading) loading work = {.terms = terms};
  dk_reader reader = dk_reader_of(rows);
  read_rows(&work, &reader);
  DK_ASSERT(!reader.failed);
  DK_TRY(dk_revision_rehearse(&work.revision, keystore, dimension, definition, &arena, error));
  DK_TRY(merge_all(&work, keystore, view));
  add_counts(counts, &work.counts);
  return DK_OK;
}

dk_status dk_load_rehearse_parts(dk_keystore *keystore, dk_entry *dimension,
                                 const dk_dimension *definition, const dk_load_terms *terms,
                                 const dk_load_parts *parts, dk_load_counts *counts,
                                 dk_error *error) {
  DK_AUTO_BUFFER rows = {};
  for (size_t place = 0; place < parts->groups.row_count;) {
    DK_TRY(dk_load_parts_read(parts, &place, &rows, error));
    if (rows.size > MAX_ROW_BYTES) {
      return dk_fail(error, DK_TOO_LARGE,
                     "the rows of one member are too many for one load: send them in several");
    }
    DK_TRY(rehearse(keystore, dimension, parts->view, definition, terms, dk_buffer_bytes(&rows),
                    counts, error));
  }
  return DK_OK;
}
