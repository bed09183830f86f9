#include "keystore/dimension/import.h"

#include "keystore/dimension/import_input.h"
#include "keystore/dimension/import_step.h"
#include "keystore/history/load_steps.h"

/* Of slots and their keys in one commit. */
constexpr size_t STEP_BYTES = 2 * DK_MIB;

static size_t pair_count(const dk_import *import) {
  return DK_BUFFER_COUNT(&import->pairs, dk_sort_item);
}

static dk_import_pair pair_at(const dk_import *import, size_t position) {
  return dk_import_read_pair(import, &DK_BUFFER_ITEMS(&import->pairs, dk_sort_item)[position]);
}

/* Fills `slots` from that position on, and returns how many. */
static size_t read_step(const dk_import *import, size_t first, dk_buffer *slots) {
  slots->size = 0;
  size_t key_bytes = 0;
  for (size_t i = first; i < pair_count(import) && slots->size + key_bytes < STEP_BYTES; i++) {
    dk_slot *slot = DK_BUFFER_PUSH(slots, dk_slot);
    *slot = pair_at(import, i).slot;
    key_bytes += slot->bytes.size;
  }
  return DK_BUFFER_COUNT(slots, dk_slot);
}

static dk_status compare_all(dk_import *import, dk_entry *dimension, dk_error *error) {
  DK_AUTO_BUFFER slots = {};
  import->imported = 0;
  for (size_t first = 0, count = 0; first < pair_count(import); first += count) {
    size_t fresh = count = read_step(import, first, &slots);
    if (dk_import_compare(import->claim.keystore, dimension, DK_VIEW_DURABLE,
                          DK_BUFFER_ITEMS(&slots, dk_slot), &fresh, error) != DK_OK) {
      error->row = error->row == 0 ? 0 : pair_at(import, first + error->row - 1).row;
      return error->status;
    }
    import->imported += fresh;
  }
  return DK_OK;
}

/* Rows replace what is stored for their instants, so that a later import can catch up. */
static dk_load_terms terms_of(const dk_import *import, uint64_t importer) {
  return (dk_load_terms){import->input.packer.names, DK_FIRST_DATE * DK_DAY, .correct = true,
                         .importer = importer};
}

static dk_status check_observations(const dk_import *import, dk_entry *dimension, dk_error *error) {
  DK_AUTO_LOAD_PARTS parts = {};
  DK_TRY(dk_load_parts_make(&parts, &import->input, import->claim.keystore, dimension, error));
  const dk_load_terms terms = terms_of(import, 0);
  return dk_load_rehearse_parts(import->claim.keystore, dimension, &import->spec.definition, &terms,
                                &parts, &(dk_load_counts){}, error);
}

/* Once all ids are in place. It lets go of the dimension. */
static dk_status write_observations(const dk_import *import, dk_entry *dimension, uint64_t importer,
                                    dk_error *error) {
  dk_keystore *keystore = import->claim.keystore;
  DK_AUTO_LOAD_PARTS parts = {};
  DK_TRY(dk_load_parts_make(&parts, &import->input, keystore, dimension, error));
  const dk_load_terms terms = terms_of(import, importer);
  size_t applied = 0;
  DK_TRY(dk_load_submit_parts(keystore, dimension, &terms, &parts, &(dk_load_counts){}, &applied,
                              error));
  return dk_import_submit(keystore, dimension, &(dk_import_step){.importer = importer}, error);
}

/* The last step lets go of the dimension. */
static dk_status write_all(dk_import *import, dk_entry *dimension, uint64_t importer,
                           dk_error *error) {
  DK_AUTO_BUFFER slots = {};
  import->imported = 0;
  for (size_t first = 0; first < pair_count(import);) {
    dk_import_step step = {.importer = importer, .slot_count = read_step(import, first, &slots)};
    first += step.slot_count;
    step.slots = DK_BUFFER_ITEMS(&slots, dk_slot);
    step.next_importer = first < pair_count(import) || import->input.count > 0 ? importer : 0;
    DK_TRY(dk_import_submit(import->claim.keystore, dimension, &step, error));
    import->imported += step.imported;
  }
  return import->input.count > 0 ? write_observations(import, dimension, importer, error) : DK_OK;
}

/* If this is cut short, the dimension stays held: a new key might be one of those still to come. */
static dk_status hold_and_write(dk_import *import, dk_entry *dimension, dk_error *error) {
  dk_import_step hold = {.take_over = true};
  dk_random_fill(&hold.next_importer, sizeof hold.next_importer);
  hold.next_importer |= 1;
  DK_TRY(dk_import_submit(import->claim.keystore, dimension, &hold, error));
  if (compare_all(import, dimension, error) != DK_OK) {
    const dk_error clash = *error;
    dk_import_step undo = {.importer = hold.next_importer, .next_importer = hold.previous_importer};
    DK_TRY(dk_import_submit(import->claim.keystore, dimension, &undo, error));
    *error = clash;
    return clash.status;
  }
  return write_all(import, dimension, hold.next_importer, error);
}

static dk_status check_and_write(dk_import *import, dk_entry *dimension, dk_error *error) {
  DK_AUTO_BUFFER slots = {};
  if (read_step(import, 0, &slots) < pair_count(import) || import->input.count > 0) {
    return hold_and_write(import, dimension, error);
  }
  DK_TRY(compare_all(import, dimension, error)); /* the commit checks too, but knows no rows */
  return write_all(import, dimension, 0, error);
}

static dk_status rehearse(dk_import *import, dk_entry *dimension, dk_error *error) {
  import->imported = pair_count(import);
  import->last_id =
      dimension == nullptr ? import->spec.definition.start - 1 : dk_counter_get(dimension).last_id;
  if (pair_count(import) > 0) {
    import->last_id = DK_MAX(import->last_id, pair_at(import, pair_count(import) - 1).slot.id);
  }
  return dimension == nullptr ? DK_OK : compare_all(import, dimension, error);
}

dk_status dk_import_finish(dk_import *import, dk_entry *dimension, bool dry_run, dk_error *error) {
  DK_TRY(dk_import_sort(import, error));
  DK_TRY(import->input.count > 0 ? check_observations(import, dimension, error) : DK_OK);
  if (dry_run) {
    return rehearse(import, dimension, error);
  }
  if (dimension == nullptr) {
    DK_TRY(dk_dimension_create(import->claim.keystore, &import->spec, false, &dimension, error));
  }
  DK_TRY(check_and_write(import, dimension, error));
  import->last_id = dk_counter_get(dimension).last_id;
  return DK_OK;
}
