/* Loading many rows into a table. All are checked first, and then put in the order of their row
 * keys, which spares LevelDB nearly all its compactions. */
#pragma once

#include "keystore/dimension/rejects.h"
#include "keystore/store/sorter.h"
#include "keystore/table/input.h"
#include "keystore/table/repeats.h"

typedef struct {
  bool dry_run;
  dk_reject_list rejects; /* set `allowed` to set rows with a bad value aside */
  uint64_t rows;          /* rejected ones too */
  uint64_t replaced;
  uint64_t dropped; /* as in dk_put_counts */
  /* The rest is its own. */
  bool has_times;
  dk_keystore *keystore;
  const dk_entry *entry;
  dk_claim repeats_claim;
  dk_repeats repeats;
  dk_claim sorter_claim;
  dk_sorter sorter;
} dk_table_load;

#define DK_AUTO_TABLE_LOAD DK_CLEANUP(dk_table_load_free) dk_table_load

dk_table_load dk_table_load_start(dk_keystore *keystore, const dk_entry *entry);
/* Refuses a bad value, or a key that came before with other values. `error->row` counts through the
 * whole load. */
dk_status dk_table_load_add(dk_table_load *load, const dk_table_input *input, dk_error *error);
/* Writes the rows, in many mutations. Given the same rows and `request_id`, a second load writes
 * only what the first did not. */
dk_status dk_table_load_finish(dk_table_load *load, dk_bytes request_id, dk_error *error);
void dk_table_load_free(dk_table_load *load);
