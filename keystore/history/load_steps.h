/* The mutations of a load. */
#pragma once

#include "keystore/history/load_input.h"

/* LoadReply in history.proto says what each means. */
typedef struct {
  uint64_t created;
  uint64_t changed;
  uint64_t filled;
  uint64_t closed;
  uint64_t versions;
  uint64_t unknown;
} dk_load_counts;

/* What holds for all rows of a load. */
typedef struct {
  dk_attribute_set names;
  int64_t time; /* of rows that have none of their own */
  bool correct;
  bool skip_unknown_deletes;
  bool is_broad;     /* as in load_times.h */
  uint64_t importer; /* who must hold the dimension; 0 for nobody */
  bool in_steps;     /* as in steps.h, for rows or members that are too large for one commit */
} dk_load_terms;

/* Applies `rows`, as load_row.h writes them, all or nothing, and adds to `counts`. */
dk_status dk_load_submit(dk_keystore *keystore, const dk_entry *dimension,
                         const dk_load_terms *terms, dk_bytes rows, dk_bytes request_id,
                         dk_load_counts *counts, dk_error *error);
/* The same for a whole input, part by part. After a failure `*applied` counts the rows that are on
 * disk. */
dk_status dk_load_submit_parts(dk_keystore *keystore, const dk_entry *dimension,
                               const dk_load_terms *terms, const dk_load_parts *parts,
                               dk_load_counts *counts, size_t *applied, dk_error *error);
/* Checks and counts likewise, but changes nothing. A NULL `dimension` is an empty one with that
 * definition. */
dk_status dk_load_rehearse_parts(dk_keystore *keystore, dk_entry *dimension,
                                 const dk_dimension *definition, const dk_load_terms *terms,
                                 const dk_load_parts *parts, dk_load_counts *counts,
                                 dk_error *error);

/* About the time that dk_load_begin will give. Refuses a clock that cannot be trusted; see
 * keystore/clock.h. `dimension` is NULL for one that is still to be made. */
dk_status dk_load_foresee_time(dk_keystore *keystore, const dk_entry *dimension, int64_t *now,
                               dk_error *error);
/* Refuses unless `draws` ids can be issued. Gives a time that is now, and later than any that it
 * gave for this dimension before. */
dk_status dk_load_begin(dk_keystore *keystore, const dk_entry *dimension, uint64_t draws,
                        dk_bytes request_id, int64_t *now, dk_error *error);

/* Records a full load whose rows have all been applied, and closes the members that it left out.
 * That may take several commits. */
dk_status dk_snapshot_submit(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                             dk_load_counts *counts, dk_error *error);
/* Counts likewise before the rows of `loaded` are applied, and changes nothing. */
dk_status dk_snapshot_rehearse(dk_keystore *keystore, dk_entry *dimension, int64_t time,
                               const dk_groups *loaded, dk_load_counts *counts, dk_error *error);
dk_status dk_snapshot_count_live(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                                 uint64_t *live, dk_error *error);

/* A row outranks an absence at the same instant, so a full load closes such members only as a
 * correction: those that were loaded at `time`, but are not among `loaded`. */
dk_status dk_omitted_submit(dk_keystore *keystore, const dk_entry *dimension, int64_t time,
                            const dk_groups *loaded, dk_load_counts *counts, dk_error *error);
dk_status dk_omitted_rehearse(dk_keystore *keystore, dk_entry *dimension, int64_t time,
                              const dk_groups *loaded, dk_load_counts *counts, dk_error *error);
