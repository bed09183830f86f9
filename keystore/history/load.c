#include "keystore/history/load.h"

#include "keystore/answers.h"
#include "keystore/history/ledger.h"
#include "keystore/history/load_times.h"

#include <inttypes.h>

/* Up to what so many steps hold, a load is written in one commit. */
constexpr size_t COMMIT_STEPS = 2;

dk_status dk_load_open(dk_load *load, dk_error *error) {
  const dk_dimension *definition = &load->spec.definition;
  DK_TRY(dk_load_input_open(&load->input, definition, &load->text_options, error));
  DK_TRY(load->request_id.size == 0 ? DK_OK : dk_answers_check_id(load->request_id, error));
  load->time = DK_BEGINNING;
  return load->at[0] == '\0' || dk_means_now(load->at)
             ? DK_OK
             : dk_parse_instant(&load->input.parser, load->at, &load->time, error);
}

void dk_load_free(dk_load *load) {
  dk_claim_release(&load->claim);
  dk_reject_list_free(&load->rejects);
  dk_load_input_free(&load->input);
}

/* NULL if the options and the columns go together. */
static const char *misfit(const dk_load *load, const dk_observation_columns *columns) {
  const dk_dimension *definition = &load->spec.definition;
  const bool has_at = load->at[0] != '\0';
  if (columns->times != nullptr && (has_at || load->full)) {
    return load->full ? "a full load has one time for all rows: give --at, not a column of times"
                      : "give one time or a column of times, not both";
  }
  if (columns->times == nullptr && !has_at && dk_dimension_has_history(definition)) {
    return "it keeps history, so a load must say when: give --at TIME, --at now or --at-column COL";
  }
  if (columns->ends != nullptr && columns->times == nullptr && load->time == DK_BEGINNING) {
    return "rows with an end need a beginning: give --at TIME or --at-column COL";
  }
  const bool deletes = load->full || load->input.delete_all || columns->deleted || columns->ends;
  if (deletes && definition->attributes.count == 0) {
    return "it has no attributes, so nothing would show that a member is deleted: add one with "
           "`dimkey alter --attr`, or use `dimkey erase`";
  }
  return nullptr;
}

static dk_status check_fit(const dk_load *load, const dk_observation_columns *columns,
                           dk_error *error) {
  const char *cause = misfit(load, columns);
  return cause == nullptr ? DK_OK : dk_fail(error, DK_INVALID, "%s", cause);
}

dk_status dk_load_add(dk_load *load, const dk_column *parts, size_t part_count,
                      const dk_observation_columns *columns, dk_error *error) {
  const size_t rows = part_count == 0 ? 0 : parts[0].rows;
  dk_load_input *input = &load->input;
  DK_TRY(check_fit(load, columns, error));
  DK_TRY(dk_load_input_take(input, columns, rows, error));
  dk_checked_keys keys;
  DK_TRY(dk_keys_check(&load->spec.definition.key, parts, part_count, &load->text_options,
                       &input->message_arena, &keys, error));
  for (size_t i = 0; i < rows; i++) {
    dk_load_row row = {keys.keys[i], ++load->rows, .time = load->time, .id = DK_NO_ID};
    if (dk_checked_keys_require(&keys, i, error) != DK_OK ||
        dk_load_input_read(input, i, &row, error) != DK_OK) {
      if (load->full && load->rejects.allowed) {
        load->rejects.allowed = false;
        (void)dk_error_wrap(error, "a full load sets no row aside, as that would close its member");
      }
      DK_TRY(dk_reject_list_add(&load->rejects, row.number, error));
    } else if (row.kind != DK_ROW_EMPTY) {
      dk_load_input_add(input, &row);
    }
  }
  DK_TRY(dk_claim_raise_or_count(&load->claim, dk_load_input_bytes(input), error));
  if (dk_claim_is_refused(&load->claim)) {
    dk_load_input_drop(input);
  }
  return DK_OK;
}

static bool is_timed_by_clock(const dk_load *load) {
  return load->time == DK_BEGINNING && load->input.columns.times == nullptr;
}

typedef struct {
  dk_load *load;
  dk_keystore *keystore;
  dk_load_terms terms;
  dk_load_parts parts;
  uint64_t draws; /* that a rehearsal found */
  dk_error *error;
} finishing;

static void free_finishing(finishing *work) {
  dk_load_parts_free(&work->parts);
}

static dk_status check_full(finishing *work) {
  const dk_load *load = work->load;
  const size_t members = work->parts.groups.count;
  if (members == 0 && !load->allow_shrink) {
    return dk_fail(work->error, DK_INVALID,
                   "the full load is empty, and would close every member: if that is meant, say "
                   "--allow-shrink");
  }
  uint64_t live = 0;
  if (load->dimension != nullptr && 2 * members < dk_counter_get(load->dimension).members) {
    DK_TRY(dk_snapshot_count_live(work->keystore, load->dimension, work->terms.time, &live,
                                  work->error));
  }
  if (2 * members < live && !load->allow_shrink) {
    return dk_fail(work->error, DK_INVALID,
                   "the full load has %zu of the %" PRIu64
                   " members that are live, and would close "
                   "the rest: if it was not cut short, say --allow-shrink",
                   members, live);
  }
  return DK_OK;
}

/* Whether no part can be refused: each member has one row, which is later than all that is stored,
 * and so draws one id at most. */
static dk_status cannot_fail(const finishing *work, bool *safe) {
  const dk_load *load = work->load;
  dk_ledger ledger = {.latest = DK_BEGINNING};
  dk_counter_value counter = {load->spec.definition.start - 1, load->spec.max_id};
  if (load->dimension != nullptr) {
    DK_AUTO_CURSOR cursor = dk_cursor_open(work->keystore->db);
    DK_TRY(dk_ledger_read(&cursor, load->dimension->number, &ledger, work->error));
    counter = dk_counter_get(load->dimension);
  }
  const int64_t earliest = is_timed_by_clock(load) ? work->terms.time : load->input.earliest;
  *safe = work->parts.groups.count == load->input.count && earliest > ledger.latest &&
          dk_counter_headroom(&counter) >= load->input.count && !counter.frozen &&
          !dk_state_get(work->keystore).fenced;
  return DK_OK;
}

static dk_status foresee_closed(finishing *work) {
  dk_load *load = work->load;
  const int64_t time = work->terms.time;
  const dk_groups *loaded = &work->parts.groups;
  if (load->correct) {
    DK_TRY(dk_omitted_rehearse(work->keystore, load->dimension, time, loaded, &load->counts,
                               work->error));
  }
  return dk_snapshot_rehearse(work->keystore, load->dimension, time, loaded, &load->counts,
                              work->error);
}

static dk_status check_whole(finishing *work) {
  dk_load *load = work->load;
  DK_TRY(
      dk_load_parts_make(&work->parts, &load->input, work->keystore, load->dimension, work->error));
  DK_TRY(load->full ? check_full(work) : DK_OK);
  bool safe = load->dimension != nullptr && dk_load_input_is_small(&load->input);
  DK_TRY(safe ? DK_OK : cannot_fail(work, &safe));
  if (safe && !load->dry_run) {
    return DK_OK;
  }
  dk_load_counts counts = {};
  DK_TRY(dk_load_rehearse_parts(work->keystore, load->dimension, &load->spec.definition,
                                &work->terms, &work->parts, &counts, work->error));
  work->draws = counts.created + counts.versions;
  if (!load->dry_run) {
    return DK_OK;
  }
  load->counts = counts;
  return load->full && load->dimension != nullptr ? foresee_closed(work) : DK_OK;
}

static dk_status begin(finishing *work) {
  dk_load *load = work->load;
  if (load->dimension == nullptr) {
    DK_TRY(dk_dimension_create(work->keystore, &load->spec, false, &load->dimension, work->error));
  }
  if (is_timed_by_clock(load)) {
    return dk_load_begin(work->keystore, load->dimension, work->draws, load->request_id,
                         &work->terms.time, work->error);
  }
  return dk_counter_foresee_issue(work->keystore, load->dimension, work->draws, work->error);
}

static dk_status close_omitted(finishing *work) {
  dk_load *load = work->load;
  /* Again, now that all its keys have ids. */
  dk_load_parts_free(&work->parts);
  DK_TRY(
      dk_load_parts_make(&work->parts, &load->input, work->keystore, load->dimension, work->error));
  return dk_omitted_submit(work->keystore, load->dimension, work->terms.time, &work->parts.groups,
                           &load->counts, work->error);
}

static bool is_broad(const dk_load *load) {
  return load->input.columns.times == nullptr &&
         (load->full || 2 * load->input.count >= dk_counter_get(load->dimension).members);
}

/* Whether a small load's rows, with the members that they name, are too large for one commit. */
static dk_status needs_steps(finishing *work, bool *needs) {
  const dk_load_input *input = &work->load->input;
  const size_t most_bytes = COMMIT_STEPS * dk_budget_step_bytes(&work->keystore->budget);
  const size_t own_bytes = dk_load_input_bytes(input);
  *needs = own_bytes > most_bytes;
  if (*needs || input->count <= most_bytes / DK_ROW_MAX_VALUE_BYTES) {
    return DK_OK;
  }
  DK_AUTO_LOAD_PARTS parts = {};
  DK_TRY(dk_load_parts_make(&parts, input, work->keystore, work->load->dimension, work->error));
  size_t end = input->count;
  DK_TRY(dk_load_parts_fit(&parts, 0, most_bytes - own_bytes, &end, work->error));
  *needs = end < input->count;
  return DK_OK;
}

static dk_status apply(finishing *work, size_t *applied) {
  dk_load *load = work->load;
  work->terms.is_broad = is_broad(load);
  if (work->terms.is_broad) {
    DK_TRY(dk_load_times_archive_if_needed(work->keystore, load->dimension->number, work->error));
  }
  dk_request_id id;
  if (!dk_load_input_is_small(&load->input)) {
    DK_TRY(dk_load_submit_parts(work->keystore, load->dimension, &work->terms, &work->parts,
                                &load->counts, applied, work->error));
  } else if (load->input.count > 0) {
    dk_load_parts_free(&work->parts);
    DK_TRY(needs_steps(work, &work->terms.in_steps));
    DK_TRY(dk_load_submit(
        work->keystore, load->dimension, &work->terms, dk_buffer_bytes(&load->input.rows),
        dk_answers_id_of_step(load->request_id, 1, &id), &load->counts, work->error));
    *applied = load->input.count;
  }
  DK_TRY(load->full && load->correct ? close_omitted(work) : DK_OK);
  return load->full ? dk_snapshot_submit(work->keystore, load->dimension, work->terms.time,
                                         &load->counts, work->error)
                    : DK_OK;
}

dk_status dk_load_finish(dk_load *load, dk_error *error) {
  DK_TRY(dk_claim_check(&load->claim, error));
  DK_TRY(load->full ? check_fit(load, &load->input.columns, error) : DK_OK);
  DK_CLEANUP(free_finishing) finishing work = {load, load->claim.keystore, .error = error};
  work.terms =
      (dk_load_terms){.names = load->input.packer.names,
                      .time = load->time,
                      .correct = load->correct,
                      .skip_unknown_deletes = is_timed_by_clock(load) && load->at[0] == '\0'};
  if (is_timed_by_clock(load)) {
    DK_TRY(dk_load_foresee_time(work.keystore, load->dimension, &work.terms.time, error));
  }
  if (load->dry_run || load->full || load->dimension == nullptr ||
      !dk_load_input_is_small(&load->input)) {
    DK_TRY(check_whole(&work));
  }
  if (load->dry_run) {
    return DK_OK;
  }
  DK_TRY(begin(&work));
  size_t applied = 0;
  const dk_status status = apply(&work, &applied);
  return status == DK_OK || applied == 0
             ? status
             : dk_error_wrap(error, "%zu of %zu rows were applied; load them all again to finish",
                             applied, load->input.count);
}
