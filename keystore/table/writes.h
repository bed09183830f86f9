/* Writing to a table. Each call is one mutation; table.proto says what the columns of its input
 * are. A failure sets `error->row` if one row is at fault. */
#pragma once

#include "keystore/table/input.h"

/* `replaced` may be NULL, which spares a read for each row. */
DK_MUST_CHECK dk_status dk_table_put(dk_keystore *keystore, const dk_entry *entry,
                                     const dk_table_input *input, uint64_t *replaced,
                                     dk_error *error);

DK_MUST_CHECK dk_status dk_table_delete(dk_keystore *keystore, const dk_entry *entry,
                                        const dk_table_input *keys, uint64_t *deleted,
                                        dk_error *error);

/* Gives each row its counter's new value. */
DK_MUST_CHECK dk_status dk_table_increment(dk_keystore *keystore, const dk_entry *entry,
                                           const dk_table_input *input, int64_t *values,
                                           dk_error *error);

/* Gives each row 1 if its check held, else 0. */
DK_MUST_CHECK dk_status dk_table_check_and_put(dk_keystore *keystore, const dk_entry *entry,
                                               const dk_table_input *input, int64_t *applied,
                                               dk_error *error);
