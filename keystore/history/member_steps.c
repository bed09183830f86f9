#include "keystore/history/member_steps.h"

#include "keystore/history/parsing.h"
#include "keystore/steps.h"

/* What a revision holds for a member, beside its records. */
constexpr size_t MEMBER_BYTES = 256;

/* Follows one list of records, and says how much of it a rising series of ids reaches. */
typedef struct {
  dk_cursor cursor;
  int64_t last_id;   /* of the record that was last counted */
  dk_page_walk walk; /* for pages; it has no cursor before the first id */
} record_meter;

typedef struct {
  uint32_t entry_number;
  record_meter blocks;
  record_meter pages[2]; /* for each dk_series */
} meter;

static void close_meter(meter *sizes) {
  dk_cursor_close(&sizes->blocks.cursor);
  dk_cursor_close(&sizes->pages[DK_SERIES_MEMBERS].cursor);
  dk_cursor_close(&sizes->pages[DK_SERIES_OBSERVATIONS].cursor);
}

static dk_status add_block(meter *sizes, int64_t id, size_t *bytes, dk_error *error) {
  if (id <= sizes->blocks.last_id) {
    return DK_OK;
  }
  dk_slot_cursor slots = {.cursor = &sizes->blocks.cursor, .entry_number = sizes->entry_number};
  dk_slots_seek_block(&slots, id);
  if (!slots.valid) {
    return dk_slots_check(&slots, error);
  }
  sizes->blocks.last_id = slots.block_last_id;
  *bytes += slots.cursor->value.size;
  return DK_OK;
}

/* Gives the member's entry too, until the next call. */
static dk_status add_page(meter *sizes, dk_series series, int64_t id, size_t *bytes,
                          dk_bytes *entry, dk_error *error) {
  record_meter *pages = &sizes->pages[series];
  dk_page_walk *walk = &pages->walk;
  if (walk->cursor == nullptr) {
    *walk = (dk_page_walk){
        .cursor = &pages->cursor, .entry_number = sizes->entry_number, .series = series};
    DK_TRY(dk_page_walk_seek(walk, id, error));
  }
  DK_TRY(dk_page_walk_skip_to(walk, id, error));
  *entry = walk->valid && walk->entry.id == id ? walk->entry.bytes : (dk_bytes){};
  if (walk->valid && walk->page_id != pages->last_id) {
    pages->last_id = walk->page_id;
    *bytes += walk->cursor->value.size;
  }
  return DK_OK;
}

/* Adds the stored records that revising the member rewrites, and that none before it did. */
static dk_status add_member(const dk_member_steps *steps, meter *sizes, int64_t id, size_t *bytes,
                            dk_error *error) {
  dk_bytes entry;
  DK_TRY(add_block(sizes, id, bytes, error));
  DK_TRY(add_page(sizes, DK_SERIES_OBSERVATIONS, id, bytes, &entry, error));
  DK_TRY(add_page(sizes, DK_SERIES_MEMBERS, id, bytes, &entry, error));
  dk_reader reader = dk_reader_of(entry);
  const size_t versions = dk_read_count(&reader);
  if (steps->rewrites_versions && versions > 1) {
    *bytes += (versions - 1) * DK_BLOCK_BYTES;
  }
  *bytes += MEMBER_BYTES;
  return DK_OK;
}

/* Where the step that begins at `first` ends. It depends on nothing but what is stored, so every
 * node of a group takes the same steps, with or without a crash between them. */
static dk_status find_end(const dk_member_steps *steps, dk_mutation *mutation, size_t first,
                          size_t *end) {
  *end = steps->count;
  if (mutation->step_bytes == SIZE_MAX) {
    return DK_OK;
  }
  dk_db *db = mutation->keystore->db;
  DK_CLEANUP(close_meter)
  meter sizes = {.entry_number = steps->dimension->number,
                 .blocks = {.cursor = dk_cursor_open(db), .last_id = DK_NO_ID},
                 .pages = {{.cursor = dk_cursor_open(db), .last_id = DK_NO_ID},
                           {.cursor = dk_cursor_open(db), .last_id = DK_NO_ID}}};
  size_t bytes = 0;
  for (*end = first; *end < steps->count && (*end == first || bytes < mutation->step_bytes);
       ++*end) {
    DK_TRY(add_member(steps, &sizes, steps->ids[*end], &bytes, mutation->error));
  }
  return DK_OK;
}

static dk_status revise(const dk_member_steps *steps, dk_mutation *mutation, size_t first,
                        size_t end) {
  DK_AUTO_REVISION revision = {};
  DK_TRY(dk_revision_open(&revision, mutation, steps->dimension->number, 0));
  DK_TRY(dk_revision_read(&revision, steps->ids + first, end - first));
  DK_TRY(steps->revise(&revision, first, end, steps->context));
  return dk_revision_write(&revision, mutation);
}

static dk_status revise_in_own_arena(const dk_member_steps *steps, dk_mutation *mutation,
                                     size_t first, size_t end) {
  DK_AUTO_ARENA arena = {};
  dk_arena *lasting = mutation->arena;
  mutation->arena = &arena;
  const dk_status status = revise(steps, mutation, first, end);
  mutation->arena = lasting;
  return status;
}

/* The progress is the id of the last member that is done, and then the totals. */
static dk_status commit_step(const dk_member_steps *steps, dk_mutation *mutation, size_t end) {
  DK_AUTO_BUFFER progress = {};
  dk_buffer_put_signed(&progress, steps->ids[end - 1]);
  dk_buffer_put(&progress, dk_bytes_of(steps->totals, steps->totals_bytes));
  return dk_steps_commit(mutation, dk_buffer_bytes(&progress));
}

static size_t resume(const dk_member_steps *steps, dk_bytes progress) {
  size_t first = 0;
  if (progress.size > 0) {
    dk_reader reader = dk_reader_of(progress);
    const int64_t last_id = dk_read_signed(&reader);
    dk_read_into(&reader, steps->totals, steps->totals_bytes);
    while (first < steps->count && steps->ids[first] <= last_id) {
      first++;
    }
  }
  return first;
}

dk_status dk_member_steps_open(dk_member_steps *steps, dk_mutation *mutation,
                               uint32_t entry_number) {
  DK_AUTO_REVISION revision = {};
  DK_TRY(dk_revision_open(&revision, mutation, entry_number, 0));
  steps->dimension = revision.dimension;
  return DK_OK;
}

/* So that damage refuses the mutation before any step is written. */
static dk_status read_ahead(const dk_member_steps *steps, dk_mutation *mutation, size_t first) {
  while (first < steps->count) {
    DK_TRY(find_end(steps, mutation, first, &first));
  }
  return DK_OK;
}

dk_status dk_member_steps_apply(const dk_member_steps *steps, dk_mutation *mutation) {
  for (size_t first = resume(steps, mutation->progress), end = 0; first < steps->count;
       first = end) {
    DK_TRY(find_end(steps, mutation, first, &end));
    if (first == 0) {
      DK_TRY(read_ahead(steps, mutation, end));
    }
    DK_TRY(revise_in_own_arena(steps, mutation, first, end));
    if (end < steps->count) {
      DK_TRY(commit_step(steps, mutation, end));
    }
  }
  return DK_OK;
}

dk_status dk_member_steps_submit(dk_keystore *keystore, const dk_mutation_type *type,
                                 dk_bytes payload, size_t rows, dk_bytes request_id,
                                 dk_buffer *answer, dk_error *error) {
  if (rows <= dk_budget_step_bytes(&keystore->budget) / DK_ROW_MAX_VALUE_BYTES) {
    return dk_mutation_submit(keystore, type, payload, request_id, answer, error);
  }
  return dk_mutation_submit_in_steps(keystore, type, payload, request_id, answer, error);
}
