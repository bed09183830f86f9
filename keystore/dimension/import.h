/* Taking in a warehouse's pairs of key and id: collect them all, check them all, then write. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/dimension.h"
#include "keystore/dimension/index.h"

#define DK_IMPORT_MAX_REJECTS 10000

/* The caller sets the fields up to `allow_rejects`, and keeps alive what they point to. */
typedef struct {
  dk_claim claim;
  dk_dimension_spec spec; /* of the dimension, which is made from it if it is missing */
  dk_text_options text_options;
  const int64_t *special_ids;
  size_t special_id_count;
  bool allow_rejects;

  uint64_t rows;
  uint64_t special;
  uint64_t imported;
  int64_t last_id;
  dk_buffer rejects; /* dk_reject, with rows counted through the whole input */

  dk_arena arena;
  dk_index *positions; /* from a key to its place in `pairs`, counted from 1 */
  dk_buffer pairs;     /* dk_sort_item: the id, and where in `heap` the rest lies */
  dk_buffer special_pairs;
  dk_buffer heap;
} dk_import;

/* Adds rows, and refuses a key that comes with two ids. */
DK_MUST_CHECK dk_status dk_import_add(dk_import *import, const dk_column *parts, size_t part_count,
                                      const dk_column *ids, dk_error *error);
/* Checks the input against itself and the dimension, which may be NULL, and unless `dry_run`
 * writes it. A large input takes several commits, and keeps other writers out until the last. */
DK_MUST_CHECK dk_status dk_import_finish(dk_import *import, dk_entry *dimension, bool dry_run,
                                         dk_error *error);
void dk_import_free(dk_import *import);
