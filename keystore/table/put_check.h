/* Checking a series of puts before any is made: every value can be read, and no key comes twice
 * with different values. It keeps only hashes, which are claimed from the budget. */
#pragma once

#include "keystore/budget.h"
#include "keystore/dimension/rejects.h"
#include "keystore/table/input.h"

/* Set `claim.keystore`, and `rejects.allowed` to set rows with a bad value aside. */
typedef struct {
  dk_claim claim;
  uint64_t rows;
  struct dk_seen_row *seen;
  size_t capacity;
  size_t count;
  dk_reject_list rejects;
} dk_put_check;

#define DK_AUTO_PUT_CHECK DK_CLEANUP(dk_put_check_free) dk_put_check

/* `error->row` counts through the whole series. */
DK_MUST_CHECK dk_status dk_put_check_add(dk_put_check *check, const dk_table *table,
                                         const dk_table_input *input, dk_error *error);
void dk_put_check_free(dk_put_check *check);
