/* A load: collect all its rows, check them all, then apply them. LoadOptions in history.proto says
 * what the options mean. */
#pragma once

#include "keystore/dimension/rejects.h"
#include "keystore/history/load_steps.h"

/* The caller sets the fields up to `input`, and keeps alive what they point to. */
typedef struct {
  dk_claim claim;
  dk_entry *dimension;    /* NULL until it has been made */
  dk_dimension_spec spec; /* of the dimension, or of the one to make */
  dk_text_options text_options;
  const char *at; /* empty for none */
  bool full;
  bool allow_shrink;
  bool correct;
  bool dry_run;
  dk_bytes request_id;
  dk_reject_list rejects;
  dk_load_input input;

  uint64_t rows; /* also those that were set aside */
  dk_load_counts counts;
  int64_t time; /* that `at` names, else DK_BEGINNING */
} dk_load;

#define DK_AUTO_LOAD DK_CLEANUP(dk_load_free) dk_load

dk_status dk_load_open(dk_load *load, dk_error *error);
dk_status dk_load_add(dk_load *load, const dk_column *parts, size_t part_count,
                      const dk_observation_columns *columns, dk_error *error);
dk_status dk_load_finish(dk_load *load, dk_error *error);
void dk_load_free(dk_load *load);
