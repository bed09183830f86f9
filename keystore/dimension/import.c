#include "keystore/dimension/import.h"

#include "keystore/dimension/import_catch_up.h"
#include "keystore/dimension/import_input.h"
#include "keystore/dimension/import_step.h"
#include "keystore/history/load_steps.h"

/* The highest of the input, which has at least one pair. */
static int64_t last_id_of(const dk_import *import) {
  return DK_MAX(import->last_rejected_id,
                dk_import_pair_at(import, dk_import_pair_count(import) - 1).slot.id);
}

static dk_status compare_all(dk_import *import, dk_entry *dimension, dk_error *error) {
  DK_AUTO_BUFFER slots = {};
  import->imported = 0;
  for (size_t first = 0, count = 0; first < dk_import_pair_count(import); first += count) {
    size_t fresh = count = dk_import_read_step(import, first, &slots);
    if (dk_import_compare(import->claim.keystore, dimension, DK_VIEW_DURABLE,
                          DK_BUFFER_ITEMS(&slots, dk_slot), &fresh, error) != DK_OK) {
      return dk_import_blame_pair(import, first, error);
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

static uint64_t new_importer(void) {
  uint64_t importer = 0;
  dk_random_fill(&importer, sizeof importer);
  return importer | 1;
}

/* `step` has the terms of the first. The last lets go of the dimension. */
static dk_status write_all(dk_import *import, dk_entry *dimension, dk_import_step step,
                           uint64_t importer, dk_error *error) {
  DK_AUTO_BUFFER slots = {};
  import->imported = 0;
  for (size_t first = 0; first < dk_import_pair_count(import);) {
    step.slot_count = dk_import_read_step(import, first, &slots);
    first += step.slot_count;
    step.slots = DK_BUFFER_ITEMS(&slots, dk_slot);
    step.next_importer =
        first < dk_import_pair_count(import) || import->input.count > 0 ? importer : 0;
    DK_TRY(dk_import_submit(import->claim.keystore, dimension, &step, error));
    import->imported += step.imported;
  }
  return import->input.count > 0 ? write_observations(import, dimension, importer, error) : DK_OK;
}

/* If this is cut short, the dimension stays held: a new key might be one of those still to come.
 * An operator may lift that hold, so it comes with the reservation. */
static dk_status write_in_steps(dk_import *import, dk_entry *dimension,
                                dk_import_reservation reservation, dk_error *error) {
  dk_keystore *keystore = import->claim.keystore;
  const uint64_t importer = new_importer();
  dk_import_step hold = {.take_over = true, .next_importer = importer, .reservation = &reservation};
  DK_TRY(dk_import_submit(keystore, dimension, &hold, error));
  const bool has_changed = dk_counter_get(dimension).revision != reservation.checked_revision;
  if (has_changed && compare_all(import, dimension, error) != DK_OK) {
    const dk_error clash = *error;
    dk_import_step undo = {.importer = importer, .next_importer = hold.previous_importer};
    DK_TRY(dk_import_submit(keystore, dimension, &undo, error));
    *error = clash;
    return clash.status;
  }
  reservation.earlier_last_id = hold.previous_last_id;
  const dk_import_step step = {.importer = importer, .reservation = &reservation};
  return write_all(import, dimension, step, importer, error);
}

static bool has_erased_ids(const dk_slot *slots, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (slots[i].kind == DK_SLOT_ERASED) {
      return true;
    }
  }
  return false;
}

static dk_status check_and_write(dk_import *import, dk_entry *dimension, dk_error *error) {
  if (dk_import_pair_count(import) == 0) {
    return DK_OK;
  }
  const dk_import_reservation reservation = {.last_id = last_id_of(import),
                                             .earlier_last_id = INT64_MAX,
                                             .checked_revision =
                                                 dk_counter_get(dimension).revision};
  DK_TRY(compare_all(import, dimension, error)); /* the commits check too, but know no rows */
  DK_AUTO_BUFFER buffer = {};
  const size_t count = dk_import_read_step(import, 0, &buffer);
  if (count < dk_import_pair_count(import)) {
    dk_buffer_free(&buffer);
    return write_in_steps(import, dimension, reservation, error);
  }
  const dk_slot *slots = DK_BUFFER_ITEMS(&buffer, dk_slot);
  dk_import_step step = {.take_over = import->input.count > 0};
  if (reservation.last_id > slots[count - 1].id || has_erased_ids(slots, count)) {
    step.reservation = &reservation;
  }
  return write_all(import, dimension, step, new_importer(), error);
}

static dk_status rehearse(dk_import *import, dk_entry *dimension, dk_error *error) {
  import->last_id =
      dimension == nullptr ? import->spec.definition.start - 1 : dk_counter_get(dimension).last_id;
  if (dk_import_pair_count(import) > 0) {
    import->last_id = DK_MAX(import->last_id, last_id_of(import));
  }
  if (import->catch_up.is_on) {
    return DK_OK; /* its plan has checked and counted the pairs */
  }
  import->imported = dk_import_pair_count(import);
  return dimension == nullptr ? DK_OK : compare_all(import, dimension, error);
}

dk_status dk_import_finish(dk_import *import, dk_entry *dimension, bool dry_run, dk_error *error) {
  DK_TRY(dk_import_sort(import, error));
  if (import->catch_up.is_on) {
    DK_TRY(dk_catch_up_plan(import, dimension, error));
  }
  DK_TRY(import->input.count > 0 ? check_observations(import, dimension, error) : DK_OK);
  if (dry_run) {
    return rehearse(import, dimension, error);
  }
  if (dimension == nullptr) {
    DK_TRY(dk_dimension_create(import->claim.keystore, &import->spec, false, &dimension, error));
  }
  DK_TRY(dk_catch_up_before(import, dimension, error));
  DK_TRY(check_and_write(import, dimension, error));
  DK_TRY(dk_catch_up_after(import, dimension, error));
  import->last_id = dk_counter_get(dimension).last_id;
  return DK_OK;
}
