/* Merges rows into one member's observations, and derives its versions again from the earliest time
 * that they touch. It reads and writes no store. */
#pragma once

#include "keystore/dimension/dimension.h"
#include "keystore/history/load_row.h"

/* What holds for all members of a mutation. The caller sets the fields up to `arena`. */
typedef struct {
  const dk_dimension *definition;
  const dk_load_times *times;
  uint64_t revision;
  dk_attribute_set names; /* that the rows name */
  bool correct;
  dk_arena arena; /* the caller resets it between members */

  dk_buffer events;
  bool damaged; /* stored bytes could not be read, so the result is void */
} dk_merger;

/* The caller sets the fields up to `since`. */
typedef struct {
  dk_member member;
  bool is_new;
  dk_bytes observations;
  const dk_load_row *const *rows; /* in order of time */
  size_t row_count;
  int64_t since; /* without rows: the time of a full load that may have left the member out */

  bool changed;          /* `member` is */
  uint64_t changed_rows; /* that changed a value, or when the member is live */
  /* For each live version, the row that began it, or 0. */
  const uint64_t *first_rows;
} dk_merge;

/* Appends the member's new observations to `observations`, unless there are no rows. Fails with
 * DK_CONFLICT, naming the row. */
dk_status dk_merge_member(dk_merger *merger, dk_merge *merge, dk_buffer *observations,
                          dk_error *error);
void dk_merger_free(dk_merger *merger);
