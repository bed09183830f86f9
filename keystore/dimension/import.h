/* Taking in a warehouse's pairs of key and id: collect them all, check them all, then write. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/rejects.h"
#include "keystore/history/load_input.h"
#include "keystore/maintenance/id_set.h"

/* See import_catch_up.h. */
typedef struct {
  bool is_on;
  uint64_t renamed; /* members */
  uint64_t erased;
  uint64_t changed_rows; /* that tell of those, and whose ids are not new */
  dk_id_set erased_ids;  /* before the import */
  dk_buffer erasures;
  dk_buffer renames;
  dk_buffer later_renames;
} dk_catch_up;

/* The caller sets the fields up to `input`, and keeps alive what they point to. */
typedef struct {
  dk_claim claim;
  dk_dimension_spec spec; /* of the dimension, which is made from it if it is missing */
  dk_text_options text_options;
  const int64_t *special_ids;
  size_t special_id_count;
  dk_reject_list rejects;
  dk_load_input input; /* what the rows say beside their ids */

  uint64_t rows;
  uint64_t special;
  uint64_t imported;
  int64_t last_id;
  dk_catch_up catch_up;

  int64_t last_rejected_id; /* the highest, or DK_NO_ID: the warehouse uses it all the same */
  bool has_unknown_row;     /* the unknown member's, as `export` writes it */
  dk_arena arena;
  dk_index *positions; /* from a key to its place in `pairs`, counted from 1 */
  dk_buffer pairs;     /* dk_sort_item: the id, and where in `heap` the rest lies */
  dk_buffer special_pairs;
  dk_buffer heap;
  size_t dropped_bytes; /* of those and `positions`, once the claim is refused */
  dk_buffer member_ids; /* int64_t: for each row of a type 2 table, that stated or DK_NO_ID */
} dk_import;

dk_status dk_import_open(dk_import *import, dk_error *error);
/* Adds rows, and refuses a key that comes with two ids. */
dk_status dk_import_add(dk_import *import, const dk_column *parts, size_t part_count,
                        const dk_column *ids, const dk_observation_columns *columns,
                        dk_error *error);
/* Checks the input against itself and the dimension, which may be NULL, and unless `dry_run`
 * writes it. A large input takes several commits, and keeps other writers out until the last.
 * The first moves the counter past all its ids. */
dk_status dk_import_finish(dk_import *import, dk_entry *dimension, bool dry_run, dk_error *error);
void dk_import_free(dk_import *import);
