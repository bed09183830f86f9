/* Writing to a table. Each call is one mutation; table.proto says what the columns of its input
 * are. A failure sets `error->row` if one row is at fault. */
#pragma once

#include "keystore/table/input.h"

/* Where a put leaves its counts. Each may be NULL; for `replaced` that spares a read for each row.
 */
typedef struct {
  uint64_t *replaced;
  uint64_t *dropped; /* versions older than all that their cells keep */
} dk_put_counts;

dk_status dk_table_put(dk_keystore *keystore, const dk_entry *entry, const dk_table_input *input,
                       dk_put_counts counts, dk_error *error);

/* Whether a put reads what is stored: to count the rows that replace others, or because some have
 * a timestamp. The numbers are part of its mutation. */
typedef enum {
  DK_PUT_BLIND = 0,
  DK_PUT_READING = 1,
  DK_PUT_READING_IN_ORDER = 2, /* faster for rows in the order of their keys */
} dk_put_mode;

/* Rows as put_encoder.h has them. */
typedef struct {
  size_t count;
  dk_bytes bytes;
  dk_put_mode mode;
  bool in_steps; /* as in steps.h, but a row that is refused leaves the steps before it written */
} dk_encoded_rows;

dk_status dk_table_put_encoded(dk_keystore *keystore, const dk_entry *entry,
                               const dk_encoded_rows *rows, dk_bytes request_id,
                               dk_put_counts counts, dk_error *error);

/* For the two mutations that put. */
extern const dk_mutation_type dk_table_put_counted_mutation;
dk_status dk_table_put_apply(dk_mutation *mutation, bool counts_dropped);

dk_status dk_table_delete(dk_keystore *keystore, const dk_entry *entry, const dk_table_input *keys,
                          uint64_t *deleted, dk_error *error);

/* Gives each row its counter's new value. */
dk_status dk_table_increment(dk_keystore *keystore, const dk_entry *entry,
                             const dk_table_input *input, int64_t *values, dk_error *error);

/* Gives each row 1 if its check held, else 0. */
dk_status dk_table_check_and_put(dk_keystore *keystore, const dk_entry *entry,
                                 const dk_table_input *input, int64_t *applied, dk_error *error);
