#include "keystore/dimension/amendments.h"
#include "keystore/dimension/members.h"
#include "keystore/dimension/rows.h"
#include "keystore/maintenance/twins.h"
#include "keystore/maintenance/verify.h"
#include "keystore/store/head.h"

#include <inttypes.h>
#include <xxhash.h>

void dk_tally_slot(dk_counter_value *tally, const dk_slot *slot) {
  tally->last_id = slot->id;
  tally->members += slot->kind == DK_SLOT_MEMBER;
  tally->slots++;
  tally->key_bytes += slot->bytes.size;
}

static dk_status check_slot(const dk_entry *dimension, const dk_slot *slot, int64_t previous_id,
                            dk_rows_builder *parts, dk_error *error) {
  if (slot->kind == DK_SLOT_ALIAS ? slot->id != previous_id : slot->id <= previous_id) {
    return dk_fail(error, DK_DAMAGED, "id %" PRId64 " is in two key blocks", slot->id);
  }
  const dk_key_schema *schema = &dk_dimension_of(dimension)->key;
  if (dk_slot_binds(slot) && !dk_key_is_bare(schema) &&
      dk_key_to_columns(schema, slot->bytes, parts->columns, error) != DK_OK) {
    return dk_fail(error, DK_DAMAGED, "the key of id %" PRId64 " cannot be read", slot->id);
  }
  return DK_OK;
}

static dk_status tally_blocks(dk_cursor *view, const dk_entry *dimension, dk_counter_value *tally,
                              dk_findings *findings, dk_error *error) {
  const dk_key_schema *schema = &dk_dimension_of(dimension)->key;
  DK_AUTO_ROWS_BUILDER parts = {};
  for (size_t i = 0; i < schema->part_count; i++) {
    dk_rows_builder_add_column(&parts, schema->parts[i].type);
  }
  dk_slot_cursor slots = {view, dimension->number};
  for (dk_slots_seek_block(&slots, INT64_MIN); slots.valid; dk_slots_next(&slots)) {
    DK_TRY(check_slot(dimension, &slots.slot, tally->last_id, &parts, error));
    dk_tally_slot(tally, &slots.slot);
    findings->keys += slots.slot.kind == DK_SLOT_MEMBER;
    if (dk_slots_end_block(&slots)) {
      dk_rows_builder_clear(&parts);
    }
    DK_TRY(dk_findings_step(findings, error));
  }
  return dk_slots_check(&slots, error);
}

dk_status dk_verify_blocks(dk_keystore *keystore, dk_entry *dimension, dk_findings *findings,
                           dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  dk_counter_value counter;
  DK_TRY(dk_counter_read(&view, dimension->number, &counter, error));
  dk_counter_value tally = {.last_id = DK_NO_ID};
  DK_TRY(tally_blocks(&view, dimension, &tally, findings, error));
  if (tally.last_id > counter.last_id || tally.members != counter.members ||
      tally.slots != counter.slots || tally.key_bytes != counter.key_bytes) {
    return dk_fail(error, DK_DAMAGED,
                   "its key blocks hold %" PRIu64 " members up to id %" PRId64
                   ", and do not agree with its counter, which has %" PRIu64 " up to %" PRId64,
                   tally.members, tally.last_id, counter.members, counter.last_id);
  }
  DK_AUTO_BUFFER twins = {};
  DK_TRY(dk_twins_find(&view, dimension->number, tally.slots,
                       dk_budget_sort_bytes(&keystore->budget), findings, &twins, error));
  const dk_twins *first = DK_BUFFER_ITEMS(&twins, dk_twins);
  return twins.size == 0
             ? DK_OK
             : dk_fail(error, DK_DAMAGED,
                       "ids %" PRId64 " and %" PRId64 " have one key (%zu such pairs)",
                       first->first_id, first->second_id, DK_BUFFER_COUNT(&twins, dk_twins));
}

/* The keys that were bound or unbound after some commit: sources of different ages may rightly
 * disagree on these. */
typedef struct {
  uint64_t commit; /* up to which they have been read */
  dk_index *keys;  /* NULL while there are none */
} amended_keys;

static void free_amended(amended_keys *amended) {
  dk_index_free(amended->keys);
}

static dk_status add_amended(dk_bindings *bindings, void *context, dk_error *error) {
  (void)error;
  amended_keys *amended = context;
  amended->keys = amended->keys != nullptr ? amended->keys : dk_index_new(0, nullptr);
  dk_bindings_move_to(bindings, amended->keys);
  return DK_OK;
}

static dk_status read_amended(dk_cursor *view, const dk_entry *dimension, amended_keys *amended,
                              dk_error *error) {
  return dk_amendments_visit(view, dimension->number, &amended->commit, add_amended, amended,
                             error);
}

static bool is_amended(const amended_keys *amended, dk_bytes key) {
  int64_t id = DK_NO_ID;
  if (amended->keys != nullptr) {
    dk_index_find(amended->keys, &key, 1, DK_VIEW_PENDING, &id);
  }
  return id != DK_NO_ID;
}

/* Returns false if the index is no longer loaded. If `*partial`, it leaves older keys to the sorted
 * rows. */
static bool probe_index(dk_entry *dimension, const dk_bindings *block, int64_t *ids,
                        bool *partial) {
  dk_members *members = dk_members_of(dimension);
  DK_READ_LOCK(&members->lock);
  if (members->index == nullptr) {
    return false;
  }
  dk_index_find(members->index, DK_BUFFER_ITEMS(&block->keys, dk_bytes), dk_bindings_count(block),
                DK_VIEW_DURABLE, ids);
  *partial = members->partial;
  return true;
}

static dk_status check_block(dk_keystore *keystore, dk_entry *dimension, const dk_bindings *block,
                             amended_keys *amended, dk_error *error) {
  DK_AUTO_FREE int64_t *ids = dk_allocate(dk_bindings_count(block), sizeof *ids);
  bool partial = false;
  if (!probe_index(dimension, block, ids, &partial)) {
    return DK_OK;
  }
  dk_watermark watermark = DK_NO_WATERMARK;
  if (partial) {
    DK_TRY(dk_rows_watermark(keystore, dimension, &watermark, error));
  }
  for (size_t i = 0; i < dk_bindings_count(block); i++) {
    const int64_t id = dk_bindings_id(block, i);
    if (ids[i] == id || (ids[i] == DK_NO_ID && id <= watermark.last_id)) {
      continue;
    }
    DK_AUTO_CURSOR now = dk_cursor_open(keystore->db);
    DK_TRY(read_amended(&now, dimension, amended, error));
    if (!is_amended(amended, dk_bindings_key(block, i))) {
      return dk_fail(error, DK_DAMAGED,
                     "the index in memory does not lead to id %" PRId64
                     ": restart the server, and have the machine's memory tested",
                     id);
    }
  }
  return DK_OK;
}

dk_status dk_verify_index(dk_keystore *keystore, dk_entry *dimension, dk_findings *findings,
                          dk_error *error) {
  if (dk_members_of(dimension)->index == nullptr) {
    return DK_OK;
  }
  DK_CLEANUP(free_amended)
  amended_keys amended = {.commit = dk_committer_durable(keystore->committer)};
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  DK_TRY(dk_head_read_from(&view, &amended.commit, error));
  DK_TRY(dk_committer_wait(keystore->committer, amended.commit, error)); /* for its hooks */
  DK_AUTO_BINDINGS block = {};
  dk_slot_cursor slots = {&view, dimension->number};
  for (dk_slots_seek_block(&slots, INT64_MIN); slots.valid; dk_slots_next(&slots)) {
    if (dk_slot_binds(&slots.slot)) {
      dk_bindings_add(&block, slots.slot.bytes, slots.slot.id);
    }
    if (dk_slots_end_block(&slots)) {
      DK_TRY(check_block(keystore, dimension, &block, &amended, error));
      block.keys.size = block.ids.size = 0;
    }
    DK_TRY(dk_findings_step(findings, error));
  }
  return dk_slots_check(&slots, error);
}

/* Blocks and rows are in different orders, so they are compared by a sum of hashes. */
typedef struct {
  const dk_entry *dimension;
  dk_findings *findings;
  dk_watermark watermark;
  amended_keys amended;
  uint64_t balance;
} row_comparison;

static void free_comparison(row_comparison *work) {
  free_amended(&work->amended);
}

static uint64_t weigh(const row_comparison *work, dk_bytes key, int64_t id) {
  return id > work->watermark.last_id || is_amended(&work->amended, key)
             ? 0
             : XXH3_64bits_withSeed(key.data, key.size, (uint64_t)id);
}

static dk_status add_blocks(row_comparison *work, dk_cursor *view, dk_error *error) {
  dk_slot_cursor slots = {view, work->dimension->number};
  for (dk_slots_seek_block(&slots, INT64_MIN); slots.valid; dk_slots_next(&slots)) {
    work->balance += dk_slot_binds(&slots.slot) ? weigh(work, slots.slot.bytes, slots.slot.id) : 0;
    DK_TRY(dk_findings_step(work->findings, error));
  }
  return dk_slots_check(&slots, error);
}

static dk_status subtract_rows(row_comparison *work, dk_cursor *rows, dk_error *error) {
  const dk_record_key prefix = dk_record_of(DK_SPACE_CELL, work->dimension->number);
  DK_AUTO_ARENA arena = {};
  for (dk_cursor_seek(rows, dk_record_bytes(&prefix), prefix.size); rows->valid;
       dk_cursor_next(rows)) {
    const dk_bytes key = dk_key_from_row_key(&dk_dimension_of(work->dimension)->key,
                                             dk_bytes_after(rows->key, prefix.size), &arena);
    dk_reader value = dk_reader_of(rows->value);
    const int64_t id = dk_read_signed(&value);
    if (key.data == nullptr || !dk_reader_finished(&value)) {
      return dk_db_damaged(rows->db, "a row cannot be read", error);
    }
    work->balance -= weigh(work, key, id);
    if (arena.used_bytes > DK_MIB) {
      dk_arena_reset(&arena);
    }
    DK_TRY(dk_findings_step(work->findings, error));
  }
  return dk_cursor_check(rows, error);
}

/* Leaves `rows` zeroed if none are built. */
static dk_status view_rows(dk_keystore *keystore, row_comparison *work, dk_cursor *rows,
                           dk_error *error) {
  DK_LOCK(&keystore->rows->building);
  DK_TRY(dk_rows_watermark(keystore, work->dimension, &work->watermark, error));
  if (work->watermark.last_id != DK_NO_ID) {
    *rows = dk_cursor_open(keystore->rows->db);
  }
  return DK_OK;
}

dk_status dk_verify_rows(dk_keystore *keystore, dk_entry *dimension, dk_findings *findings,
                         dk_error *error) {
  DK_CLEANUP(free_comparison) row_comparison work = {dimension, findings};
  DK_AUTO_CURSOR rows = {};
  DK_TRY(view_rows(keystore, &work, &rows, error));
  if (rows.db == nullptr) {
    return DK_OK;
  }
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  work.amended.commit = work.watermark.amendment;
  DK_TRY(read_amended(&view, dimension, &work.amended, error));
  DK_TRY(add_blocks(&work, &view, error));
  DK_TRY(subtract_rows(&work, &rows, error));
  return work.balance == 0 ? DK_OK
                           : dk_db_damaged(rows.db, "its rows do not agree with the keys", error);
}
