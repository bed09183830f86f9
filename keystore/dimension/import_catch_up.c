#include "keystore/dimension/import_catch_up.h"

#include "keystore/dimension/import_input.h"
#include "keystore/dimension/import_step.h"
#include "keystore/history/identity.h"
#include "keystore/history/slots.h"
#include "keystore/state.h"

#include <inttypes.h>

/* More changes than this must be matched by as many ids that need none. Otherwise the input is
 * more likely another dimension's, or its columns are misnamed. */
constexpr uint64_t CHANGES_ON_TRUST = 5;
constexpr size_t CALL_MEMBERS = 1000;
constexpr size_t CALL_BYTES = DK_MIB;

typedef struct {
  int64_t id; /* first, for dk_compare_int64 */
  dk_bytes key;
  dk_bytes new_key; /* of a rename */
} change;

typedef struct {
  dk_import *import;
  dk_entry *dimension;
  size_t first;      /* of the pairs in hand */
  dk_id_set erased;  /* all ids that the input shows to be */
  dk_buffer kept;    /* dk_sort_item */
  uint64_t agreeing; /* keys that have their ids already */
} planning;

static void free_planning(planning *plan) {
  dk_buffer_free(&plan->erased);
  dk_buffer_free(&plan->kept);
}

dk_status dk_catch_up_open(dk_import *import, dk_entry *dimension, dk_error *error) {
  dk_catch_up *catch_up = &import->catch_up;
  catch_up->is_on = dk_state_get(import->claim.keystore).fenced;
  if (!catch_up->is_on || dimension == nullptr) {
    return DK_OK;
  }
  DK_AUTO_CURSOR cursor = dk_cursor_open(import->claim.keystore->db);
  dk_slot_cursor slots = {.cursor = &cursor, .entry_number = dimension->number};
  for (dk_slots_seek(&slots, DK_LOWEST_ID); slots.valid; dk_slots_next(&slots)) {
    if (slots.slot.kind == DK_SLOT_ERASED) {
      dk_id_set_add(&catch_up->erased_ids, slots.slot.id);
    }
  }
  return dk_slots_check(&slots, error);
}

static void add_change(planning *plan, dk_buffer *changes, change added) {
  added.key = dk_arena_copy(&plan->import->arena, added.key);
  added.new_key = dk_arena_copy(&plan->import->arena, added.new_key);
  *DK_BUFFER_PUSH(changes, change) = added;
}

static bool is_member(const dk_slot *slot) {
  return slot != nullptr && slot->kind == DK_SLOT_MEMBER;
}

static dk_status visit_pairs(planning *plan, dk_import_match_visitor *visit, dk_error *error) {
  const dk_import *import = plan->import;
  DK_AUTO_BUFFER slots = {};
  for (plan->first = 0; plan->first < dk_import_pair_count(import);) {
    const size_t count = dk_import_read_step(import, plan->first, &slots);
    if (dk_import_match_all(import->claim.keystore, plan->dimension, DK_VIEW_DURABLE,
                            DK_BUFFER_ITEMS(&slots, dk_slot), count, visit, plan, error) != DK_OK) {
      return dk_import_blame_pair(import, plan->first, error);
    }
    plan->first += count;
  }
  return DK_OK;
}

static dk_status find_erasure(const dk_import_match *match, void *context, dk_error *error) {
  (void)error;
  planning *plan = context;
  dk_buffer *erasures = &plan->import->catch_up.erasures;
  const dk_slot *slot = match->slot;
  const bool came_again = is_member(slot) && match->stored == nullptr &&
                          match->holder != DK_NO_ID && match->holder < slot->id;
  if (slot->kind == DK_SLOT_ERASED) {
    dk_id_set_add(&plan->erased, slot->id);
    if (is_member(match->stored)) {
      add_change(plan, erasures, (change){.id = slot->id, .key = match->stored->bytes});
    }
  } else if (came_again && !dk_dimension_has_history(&plan->import->spec.definition)) {
    dk_id_set_add(&plan->erased, match->holder);
    add_change(plan, erasures, (change){.id = match->holder, .key = slot->bytes});
  }
  return DK_OK;
}

static void keep_each_member_once(dk_buffer *erasures) {
  change *changes = DK_BUFFER_ITEMS(erasures, change);
  const size_t count = DK_BUFFER_COUNT(erasures, change);
  if (count == 0) {
    return;
  }
  qsort(changes, count, sizeof *changes, dk_compare_int64);
  size_t kept = 1;
  for (size_t i = 1; i < count; i++) {
    if (changes[i].id != changes[kept - 1].id) {
      changes[kept++] = changes[i];
    }
  }
  erasures->size = kept * sizeof *changes;
}

static bool is_to_be_erased(const planning *plan, const dk_slot *stored) {
  if (stored != nullptr && stored->kind == DK_SLOT_VERSION) {
    return dk_id_set_has(&plan->erased, dk_slot_member_id(stored));
  }
  return is_member(stored) && dk_id_set_has(&plan->erased, stored->id);
}

/* The pair that was kept for the same id, or NULL. */
static const dk_sort_item *kept_for(const planning *plan, int64_t id) {
  const size_t count = DK_BUFFER_COUNT(&plan->kept, dk_sort_item);
  const dk_sort_item *kept = DK_BUFFER_ITEMS(&plan->kept, dk_sort_item);
  return count > 0 && kept[count - 1].key == dk_sort_key(id) ? &kept[count - 1] : nullptr;
}

static void add_rename(planning *plan, dk_buffer *renames, dk_bytes key, const dk_slot *slot) {
  add_change(plan, renames, (change){.id = slot->id, .key = key, .new_key = slot->bytes});
  plan->import->catch_up.changed_rows++;
}

/* Keyed facts give an id with each key that it has had. A table with attributes has one row. */
static dk_status take_repeat(planning *plan, const dk_import_match *match, const dk_sort_item *item,
                             const dk_sort_item *earlier, dk_error *error) {
  dk_import *import = plan->import;
  const dk_slot first = dk_import_read_pair(import, earlier).slot;
  if (import->input.count > 0 || !is_member(&first) || !is_member(match->slot)) {
    return dk_import_check_same(import, earlier, item, error);
  }
  if (match->holder != DK_NO_ID) {
    return dk_import_check_match(&import->spec.definition.key, match, error);
  }
  dk_catch_up *catch_up = &import->catch_up;
  add_rename(plan, match->stored != nullptr ? &catch_up->renames : &catch_up->later_renames,
             first.bytes, match->slot);
  return DK_OK;
}

/* `match` is as it will be after the erasures. */
static dk_status take_pair(planning *plan, const dk_import_match *match, dk_error *error) {
  dk_import *import = plan->import;
  const dk_sort_item *item =
      &DK_BUFFER_ITEMS(&import->pairs, dk_sort_item)[plan->first + match->position];
  const dk_sort_item *earlier = kept_for(plan, match->slot->id);
  if (earlier != nullptr) {
    return take_repeat(plan, match, item, earlier, error);
  }
  if (is_member(match->slot) && is_member(match->stored) && match->holder == DK_NO_ID) {
    add_rename(plan, &import->catch_up.renames, match->stored->bytes, match->slot);
  } else {
    DK_TRY(dk_import_check_match(&import->spec.definition.key, match, error));
  }
  plan->agreeing += match->holder == match->slot->id;
  import->imported += match->stored == nullptr;
  *DK_BUFFER_PUSH(&plan->kept, dk_sort_item) = *item;
  return DK_OK;
}

static dk_status sort_out(const dk_import_match *found, void *context, dk_error *error) {
  planning *plan = context;
  const dk_key_schema *schema = &plan->import->spec.definition.key;
  const dk_slot *slot = found->slot;
  if (slot->kind == DK_SLOT_ALIAS) {
    /* The key has a later id too, which must not cost another key's member its own. */
    return is_member(found->stored) ? dk_import_check_match(schema, found, error) : DK_OK;
  }
  const dk_slot erased = {.id = slot->id, .kind = DK_SLOT_ERASED};
  dk_import_match match = *found;
  if (dk_id_set_has(&plan->erased, match.holder)) {
    match.holder = DK_NO_ID;
  }
  if (slot->kind != DK_SLOT_ERASED && dk_id_set_has(&plan->erased, slot->id)) {
    match.stored = &erased;
    const bool is_stale_fact = is_member(slot) && plan->import->input.count == 0;
    return is_stale_fact ? DK_OK : dk_import_check_match(schema, &match, error);
  }
  if (is_to_be_erased(plan, match.stored)) {
    match.stored = &erased;
    plan->import->catch_up.changed_rows += kept_for(plan, slot->id) == nullptr;
  }
  return take_pair(plan, &match, error);
}

static dk_status check_likely(const planning *plan, dk_error *error) {
  const dk_catch_up *catch_up = &plan->import->catch_up;
  const uint64_t later = DK_BUFFER_COUNT(&catch_up->later_renames, change);
  if (catch_up->renamed + catch_up->erased - later <= CHANGES_ON_TRUST + plan->agreeing &&
      later <= CHANGES_ON_TRUST + plan->import->imported) {
    return DK_OK;
  }
  return dk_fail(error, DK_CONFLICT,
                 "the input disagrees with most of its ids, as if %" PRIu64 " members were renamed "
                 "and %" PRIu64 " erased: check the file and its columns; if that did happen, "
                 "repeat the renames and erasures first",
                 catch_up->renamed, catch_up->erased);
}

dk_status dk_catch_up_plan(dk_import *import, dk_entry *dimension, dk_error *error) {
  dk_catch_up *catch_up = &import->catch_up;
  DK_CLEANUP(free_planning) planning plan = {.import = import, .dimension = dimension};
  DK_TRY(visit_pairs(&plan, find_erasure, error));
  dk_id_set_sort(&plan.erased);
  keep_each_member_once(&catch_up->erasures);
  DK_TRY(visit_pairs(&plan, sort_out, error));
  catch_up->erased = DK_BUFFER_COUNT(&catch_up->erasures, change);
  catch_up->renamed = DK_BUFFER_COUNT(&catch_up->renames, change) +
                      DK_BUFFER_COUNT(&catch_up->later_renames, change);
  DK_TRY(check_likely(&plan, error));
  const dk_buffer all = import->pairs;
  import->pairs = plan.kept;
  plan.kept = all;
  return DK_OK;
}

/* In calls that name no member twice. */
static dk_status submit(dk_keystore *keystore, const dk_entry *dimension, const dk_buffer *list,
                        bool erases, dk_error *error) {
  const change *next = DK_BUFFER_ITEMS(list, change);
  for (size_t left = DK_BUFFER_COUNT(list, change); left > 0;) {
    dk_bytes keys[CALL_MEMBERS];
    dk_bytes new_keys[CALL_MEMBERS];
    size_t count = 0;
    size_t bytes = 0;
    do {
      keys[count] = next->key;
      new_keys[count++] = next->new_key;
      bytes += next->key.size + next->new_key.size;
      next++;
    } while (--left > 0 && count < CALL_MEMBERS && bytes < CALL_BYTES && next->id != next[-1].id);
    const dk_status status = erases ? dk_erase(keystore, dimension, keys, count, DK_NO_REQUEST_ID,
                                               &(dk_erasure){}, error)
                                    : dk_rename(keystore, dimension, keys, new_keys, count,
                                                DK_NO_REQUEST_ID, &(uint64_t){}, error);
    if (status != DK_OK) {
      error->row = 0; /* it counts within the call */
      return status;
    }
  }
  return DK_OK;
}

dk_status dk_catch_up_before(const dk_import *import, const dk_entry *dimension, dk_error *error) {
  DK_TRY(submit(import->claim.keystore, dimension, &import->catch_up.erasures, true, error));
  return submit(import->claim.keystore, dimension, &import->catch_up.renames, false, error);
}

dk_status dk_catch_up_after(const dk_import *import, const dk_entry *dimension, dk_error *error) {
  return submit(import->claim.keystore, dimension, &import->catch_up.later_renames, false, error);
}
