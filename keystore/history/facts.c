#include "keystore/history/facts.h"

#include "keystore/dimension/members.h"
#include "keystore/history/columns.h"
#include "keystore/history/parsing.h"

/* Later than any time, but within every version that has not ended. */
constexpr int64_t LATEST = DK_FOREVER - 1;
constexpr int MAX_WANTED = 2 * DK_MAX_ATTRIBUTES;

typedef struct {
  dk_facts *facts;
  dk_arena *arena;
  dk_parser parser;
  dk_value_packer packer;
  dk_buffer entry;
} reading;

static void free_reading(reading *work) {
  dk_value_packer_close(&work->packer);
  dk_buffer_free(&work->entry);
}

static dk_status choose_columns(dk_facts *facts, const char *dimension_name,
                                const dk_attributes *attributes, dk_arena *arena, dk_error *error) {
  if (facts->wanted_count > MAX_WANTED) {
    return dk_fail(error, DK_TOO_LARGE, "at most %d attributes can be returned", MAX_WANTED);
  }
  facts->sources = DK_ARENA_NEW(arena, size_t, facts->wanted_count);
  for (size_t i = 0; i < facts->wanted_count; i++) {
    facts->sources[i] = dk_derived_column_named(dimension_name, facts->wanted[i]);
    if (facts->sources[i] == DK_COLUMN_END) {
      DK_TRY(dk_attributes_find(attributes, facts->wanted[i], &facts->sources[i], error));
    }
  }
  return DK_OK;
}

/* Leaves the times of a column to be read row by row. */
static dk_status prepare_times(reading *work, size_t rows, dk_error *error) {
  dk_facts *facts = work->facts;
  const bool has_at = facts->at[0] != '\0';
  if (facts->time_column == nullptr && !has_at) {
    return facts->member ? DK_OK
                         : dk_fail(error, DK_INVALID,
                                   "it keeps history, so say which version a fact gets: give "
                                   "--at-column COL, --at TIME, --at now or --member");
  }
  if (facts->time_column != nullptr && has_at) {
    return dk_fail(error, DK_INVALID, "give one time or a column of times, not both");
  }
  facts->times = dk_arena_take(work->arena, rows * sizeof *facts->times);
  if (!has_at) {
    return dk_check_beside_keys(&work->parser, &dk_time_field, facts->time_column, rows, error);
  }
  int64_t time = facts->now;
  DK_TRY(dk_means_now(facts->at) ? DK_OK
                                 : dk_parse_instant(&work->parser, facts->at, &time, error));
  for (size_t row = 0; row < rows; row++) {
    facts->times[row] = time;
  }
  return DK_OK;
}

static dk_status prepare_seeds(reading *work, const dk_attributes *attributes, size_t rows,
                               dk_error *error) {
  dk_facts *facts = work->facts;
  facts->seeds = DK_ARENA_NEW(work->arena, dk_bytes, rows);
  DK_TRY(dk_value_packer_open(&work->packer, attributes, facts->new_names, facts->new_count,
                              work->arena, error));
  return dk_value_packer_take(&work->packer, &work->parser, facts->new_columns,
                              facts->new_column_count, rows, error);
}

static dk_status read_time(reading *work, size_t row, dk_error *error) {
  const dk_column *column = work->facts->time_column;
  int64_t *time = &work->facts->times[row];
  if (column->type == DK_TIMESTAMP && !dk_column_is_null(column, row) &&
      dk_timestamp_in_range(dk_column_integer(column, row))) {
    *time = dk_column_integer(column, row);
    return DK_OK;
  }
  DK_TRY(
      dk_parse_integer_or(&work->parser, &dk_time_field, column, row, DK_BEGINNING, time, error));
  return *time != DK_BEGINNING ? DK_OK : dk_fail(error, DK_INVALID, "the time is missing");
}

static dk_status read_seed(reading *work, size_t row, dk_error *error) {
  DK_TRY(dk_value_packer_read(&work->packer, &work->parser, row, error));
  if (work->packer.packed.size > 0) {
    work->entry.size = 0;
    dk_member_put_ids(&work->entry, 0, nullptr, 0);
    dk_member_put_body(&work->entry, &(dk_member){.overwritten = work->packer.overwritten,
                                                  .seed = work->packer.kept});
    work->facts->seeds[row] = dk_arena_copy(work->arena, dk_buffer_bytes(&work->entry));
  }
  return DK_OK;
}

static dk_status read_rows(reading *work, const dk_bytes *keys, size_t rows, dk_buffer *rejects,
                           dk_error *error) {
  const bool reads_times = work->facts->times != nullptr && work->facts->time_column != nullptr;
  const bool reads_seeds = work->facts->seeds != nullptr;
  for (size_t row = 0; row < rows && (reads_times || reads_seeds); row++) {
    if (keys[row].data == nullptr || ((!reads_times || read_time(work, row, error) == DK_OK) &&
                                      (!reads_seeds || read_seed(work, row, error) == DK_OK))) {
      continue;
    }
    if (rejects == nullptr) {
      error->row = row + 1;
      return error->status;
    }
    *DK_BUFFER_PUSH(rejects, dk_reject) =
        (dk_reject){row, error->status, dk_arena_copy_string(work->arena, error->message)};
  }
  return DK_OK;
}

dk_status dk_facts_read(dk_facts *facts, const char *dimension_name, const dk_dimension *definition,
                        const dk_bytes *keys, size_t rows, const dk_text_options *options,
                        dk_arena *arena, dk_buffer *rejects, dk_error *error) {
  DK_TRY(choose_columns(facts, dimension_name, &definition->attributes, arena, error));
  DK_CLEANUP(free_reading) reading work = {facts, arena};
  DK_TRY(dk_parser_open_for(&work.parser, definition, options, arena, error));
  DK_TRY(dk_dimension_has_history(definition) ? prepare_times(&work, rows, error) : DK_OK);
  if (facts->new_count + facts->new_column_count > 0) {
    DK_TRY(prepare_seeds(&work, &definition->attributes, rows, error));
  }
  return read_rows(&work, keys, rows, rejects, error);
}

static const int64_t *latest_times(size_t count, dk_arena *arena) {
  int64_t *times = dk_arena_take(arena, count * sizeof *times);
  for (size_t i = 0; i < count; i++) {
    times[i] = LATEST;
  }
  return times;
}

/* A member that was erased after its key was found has no entry, and would pass for inferred. An
 * erasure is in the index's pending view before it is on disk, so that view shows it. */
static dk_status check_not_erased(dk_keystore *keystore, dk_entry *dimension, const dk_bytes *keys,
                                  const int64_t *member_ids, size_t count, dk_arena *arena,
                                  dk_error *error) {
  int64_t *ids = dk_arena_take(arena, count * sizeof *ids);
  size_t found = 0;
  DK_TRY(dk_members_find(keystore, dimension, keys, count, DK_VIEW_PENDING, ids, &found, error));
  for (size_t i = 0; i < count; i++) {
    if (keys[i].data != nullptr && member_ids[i] != DK_NO_ID && ids[i] != member_ids[i]) {
      return dk_fail(error, DK_UNAVAILABLE, "a member was erased while it was read: try again");
    }
  }
  return DK_OK;
}

static dk_timeline_query query_for(const dk_facts *facts, const dk_bytes *keys, const int64_t *ids,
                                   dk_fact_slice *slice) {
  const size_t first = slice->first;
  const size_t count = slice->count;
  dk_arena_reset(&slice->arena);
  dk_timeline_query query = {.count = count,
                             .ids = dk_arena_take(&slice->arena, count * sizeof *ids),
                             .times = facts->times != nullptr ? facts->times + first
                                                              : latest_times(count, &slice->arena),
                             .rows = slice->versions,
                             .arena = &slice->arena,
                             .most_arena_bytes = count > 1 ? slice->most_bytes : SIZE_MAX};
  for (size_t i = 0; i < count; i++) {
    query.ids[i] = keys[first + i].data == nullptr ? DK_NO_ID : ids[first + i];
  }
  for (size_t i = 0; slice->versions != nullptr && i < count; i++) {
    slice->versions[i].id = DK_NO_ID;
  }
  return query;
}

dk_status dk_facts_resolve(dk_facts *facts, dk_keystore *keystore, dk_entry *dimension,
                           const dk_bytes *keys, int64_t *ids, dk_fact_slice *slice,
                           dk_error *error) {
  const bool by_time = facts->times != nullptr;
  if (!by_time && slice->versions == nullptr) {
    return DK_OK;
  }
  dk_timeline_query query;
  for (;; slice->count /= 2) {
    query = query_for(facts, keys, ids, slice);
    DK_TRY(dk_timelines_find(keystore, dimension, &query, error));
    if (!query.is_too_large) {
      break;
    }
  }
  const size_t first = slice->first;
  const size_t count = slice->count;
  if (query.fits[DK_FIT_INFERRED] > 0 &&
      dk_members_of(dimension)->last_erasure > facts->begun_at_commit) {
    DK_TRY(check_not_erased(keystore, dimension, keys + first, ids + first, count, &slice->arena,
                            error));
  }
  for (size_t i = 0; by_time && !facts->member && i < count; i++) {
    ids[first + i] = query.ids[i] == DK_NO_ID ? ids[first + i] : query.ids[i];
  }
  for (size_t fit = 0; by_time && fit < DK_FIT_COUNT; fit++) {
    facts->fits[fit] += query.fits[fit];
  }
  return DK_OK;
}

void dk_facts_put_seeds(dk_mutation *mutation, dk_entry *dimension, const dk_page_entry *seeds,
                        size_t count) {
  dk_pages_write(&(dk_pages){dimension->number, DK_SERIES_MEMBERS}, mutation, seeds, count);
  dk_timelines_forget(mutation, dimension, seeds, count);
}
