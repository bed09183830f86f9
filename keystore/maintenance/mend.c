#include "keystore/maintenance/mend.h"

#include "keystore/dimension/dimension.h"
#include "keystore/maintenance/twins.h"
#include "keystore/maintenance/verify.h"

#include <inttypes.h>

constexpr int LISTED_GAPS = 10;

typedef struct {
  dk_db *db;
  const dk_entry *entry;
  dk_findings *findings;
} mending;

/* The ids of a block, or of several that overlap. */
typedef struct {
  int64_t first_id;
  int64_t last_id;
  bool doubtful;
} span;

/* Reads the cursor's block, and leaves the cursor on it. */
static span read_span(dk_slot_cursor *slots, uint64_t *slot_count) {
  span block = {slots->valid ? slots->slot.id : slots->block_last_id, slots->block_last_id};
  for (++*slot_count; slots->valid && !dk_slots_end_block(slots); dk_slots_next(slots)) {
    ++*slot_count;
  }
  block.doubtful = !slots->valid;
  return block;
}

static void add_span(dk_buffer *spans, span block) {
  for (; spans->size > 0; spans->size -= sizeof(span)) {
    const span *last = DK_BUFFER_ITEMS(spans, span) + DK_BUFFER_COUNT(spans, span) - 1;
    if (last->last_id < block.first_id) {
      break;
    }
    block = (span){DK_MIN(last->first_id, block.first_id), block.last_id, true};
  }
  *DK_BUFFER_PUSH(spans, span) = block;
}

static void delete_span(const mending *work, dk_cursor *view, const span *doubt, dk_batch *batch) {
  const dk_record_key first = dk_record_at(DK_SPACE_BLOCK, work->entry->number, doubt->first_id);
  for (dk_cursor_seek(view, dk_record_bytes(&first), DK_RECORD_PREFIX_BYTES);
       view->valid && dk_record_position(view->key) <= doubt->last_id; dk_cursor_next(view)) {
    dk_batch_delete(batch, view->key);
  }
  dk_findings_add(work->findings,
                  "dimension %s: ids %" PRId64 " to %" PRId64
                  " are left out, since their key blocks contradict each other",
                  work->entry->name, doubt->first_id, doubt->last_id);
}

/* A block whose deletion was lost lies across those that replaced it. */
static dk_status remove_overlaps(const mending *work, uint64_t *slot_count, dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(work->db);
  dk_slot_cursor slots = {&view, work->entry->number};
  DK_AUTO_BUFFER spans = {};
  dk_slots_seek_block(&slots, INT64_MIN);
  while (view.valid) {
    add_span(&spans, read_span(&slots, slot_count));
    if (slots.block_last_id == INT64_MAX) {
      break;
    }
    dk_slots_seek_block(&slots, slots.block_last_id + 1);
  }
  DK_AUTO_BATCH batch = {};
  for (size_t i = 0; i < DK_BUFFER_COUNT(&spans, span); i++) {
    if (DK_BUFFER_ITEMS(&spans, span)[i].doubtful) {
      delete_span(work, &view, &DK_BUFFER_ITEMS(&spans, span)[i], &batch);
    }
  }
  DK_TRY(dk_cursor_check(&view, error));
  return dk_db_write(work->db, &batch, false, error);
}

static dk_status remove_from_block(const mending *work, dk_cursor *view, const dk_id_set *ids,
                                   int64_t id, int64_t *block_last_id, dk_error *error) {
  dk_slot_cursor slots = {view, work->entry->number};
  DK_AUTO_BATCH batch = {};
  dk_block_writer writer = {&batch, work->entry->number};
  dk_slots_seek_block(&slots, id);
  *block_last_id = slots.valid ? slots.block_last_id : INT64_MAX;
  if (slots.valid) {
    dk_batch_delete(&batch, view->key);
  }
  for (; slots.valid && slots.slot.id <= *block_last_id; dk_slots_next(&slots)) {
    if (!dk_id_set_has(ids, slots.slot.id)) {
      dk_block_writer_add(&writer, &slots.slot);
    }
  }
  dk_block_writer_finish(&writer);
  DK_TRY(dk_slots_check(&slots, error));
  return dk_db_write(work->db, &batch, false, error);
}

static dk_status remove_ids(const mending *work, dk_id_set *ids, dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(work->db);
  dk_id_set_sort(ids);
  int64_t done_id = INT64_MIN;
  for (size_t i = 0; i < DK_BUFFER_COUNT(ids, int64_t); i++) {
    const int64_t id = DK_BUFFER_ITEMS(ids, int64_t)[i];
    DK_TRY(id <= done_id ? DK_OK : remove_from_block(work, &view, ids, id, &done_id, error));
  }
  return DK_OK;
}

/* A key whose erasure or renaming was lost may have been given another id since. */
static dk_status remove_twins(const mending *work, uint64_t slot_count, size_t memory_bytes,
                              dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(work->db);
  DK_AUTO_BUFFER found = {};
  DK_AUTO_BUFFER ids = {};
  DK_TRY(dk_twins_find(&view, work->entry->number, slot_count, memory_bytes, work->findings, &found,
                       error));
  for (size_t i = 0; i < DK_BUFFER_COUNT(&found, dk_twins); i++) {
    const dk_twins twins = DK_BUFFER_ITEMS(&found, dk_twins)[i];
    dk_findings_add(work->findings,
                    "dimension %s: ids %" PRId64 " and %" PRId64
                    " are left out, since they have one key",
                    work->entry->name, twins.first_id, twins.second_id);
    dk_id_set_add(&ids, twins.first_id);
    dk_id_set_add(&ids, twins.second_id);
  }
  return remove_ids(work, &ids, error);
}

typedef struct {
  size_t count;
  dk_buffer text;
} gap_list;

static void free_gaps(gap_list *gaps) {
  dk_buffer_free(&gaps->text);
}

/* The ids after `previous_id`, up to `last_id`. */
static void add_gap(gap_list *gaps, int64_t previous_id, int64_t last_id) {
  if (previous_id < last_id && ++gaps->count <= LISTED_GAPS) {
    dk_buffer_printf(&gaps->text, "%s%" PRId64 " to %" PRId64 "%s", gaps->count > 1 ? ", " : "",
                     previous_id + 1, last_id, gaps->count == LISTED_GAPS ? ", ..." : "");
  }
}

static dk_status recount(const mending *work, dk_cursor *view, dk_counter_value *counter,
                         dk_error *error) {
  const int64_t before_start = dk_dimension_of(work->entry)->start - 1;
  dk_counter_value tally = {.last_id = before_start};
  DK_CLEANUP(free_gaps) gap_list gaps = {};
  dk_slot_cursor slots = {view, work->entry->number};
  for (dk_slots_seek_block(&slots, INT64_MIN); slots.valid; dk_slots_next(&slots)) {
    add_gap(&gaps, DK_MAX(tally.last_id, before_start), slots.slot.id - 1);
    dk_tally_slot(&tally, &slots.slot);
  }
  DK_TRY(dk_slots_check(&slots, error));
  add_gap(&gaps, DK_MAX(tally.last_id, before_start), counter->last_id);
  if (tally.slots != counter->slots || tally.key_bytes != counter->key_bytes) {
    dk_findings_add(work->findings,
                    "dimension %s: %" PRIu64 " members were saved, and its counter had %" PRIu64
                    "; ids without a key: %s",
                    work->entry->name, tally.members, counter->members,
                    gaps.count == 0 ? "none" : dk_buffer_string(&gaps.text));
  }
  counter->last_id = DK_MAX(counter->last_id, DK_MAX(tally.last_id, before_start));
  counter->max_id = DK_MAX(counter->max_id, counter->last_id);
  counter->members = tally.members;
  counter->slots = tally.slots;
  counter->key_bytes = tally.key_bytes;
  counter->revision = DK_MAX(counter->revision, tally.slots);
  return DK_OK;
}

static dk_status mend_counter(const mending *work, dk_error *error) {
  const dk_entry *entry = work->entry;
  const bool dimension = entry->kind == &dk_dimension_kind;
  DK_AUTO_CURSOR view = dk_cursor_open(work->db);
  dk_counter_value counter;
  if (dk_counter_read(&view, entry->number, &counter, error) != DK_OK) {
    DK_TRY(dk_cursor_check(&view, error));
    counter = (dk_counter_value){
        .last_id = dimension ? DK_LOWEST_ID : 0, .max_id = INT64_MAX, .frozen = true};
    dk_findings_add(work->findings,
                    "%s %s: its counter and its maximum are lost, so it is frozen until `dimkey "
                    "thaw %s --after LAST_ID`",
                    entry->kind->name, entry->name, entry->name);
  }
  DK_TRY(dimension ? recount(work, &view, &counter, error) : DK_OK);
  DK_AUTO_BATCH batch = {};
  dk_counter_put(&batch, entry->number, &counter);
  return dk_db_write(work->db, &batch, false, error);
}

dk_status dk_mend(dk_db *db, dk_entry *entry, size_t memory_bytes, dk_findings *findings,
                  dk_error *error) {
  const mending work = {db, entry, findings};
  if (entry->kind == &dk_dimension_kind) {
    uint64_t slot_count = 0;
    DK_TRY(remove_overlaps(&work, &slot_count, error));
    DK_TRY(remove_twins(&work, slot_count, memory_bytes, error));
    DK_AUTO_BUFFER doubtful = {};
    DK_TRY(dk_mend_history(db, entry, findings, &doubtful, error));
    DK_TRY(remove_ids(&work, &doubtful, error));
  }
  return mend_counter(&work, error);
}
