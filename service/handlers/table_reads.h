/* The handlers of Get, Scan and Split. */
#pragma once

#include "service/call.h"

#include "keystore/table/input.h"

/* Names those columns, unless `count` is 0. */
dk_status dk_table_input_name(dk_call *call, char *const *names, size_t count,
                              dk_table_input *input);

dk_handler dk_handle_table_get;
dk_handler dk_handle_table_scan;
dk_handler dk_handle_table_split;

/* As dk_call_find, for a table or a dimension. */
dk_status dk_call_find_relation(dk_call *call, const char *name, dk_entry **entry);

/* Sets the columns of `input`, and refuses too many rows. */
dk_status dk_table_input_from_wire(dk_call *call, Dimkey__V1__Column *const *columns, size_t count,
                                   dk_table_input *input);

/* Passes `status` on, with the entry's name before the message of a failure. */
static inline dk_status dk_blame_entry(dk_call *call, const dk_entry *entry, dk_status status) {
  return status == DK_OK ? DK_OK
                         : dk_error_wrap(call->error, "%s %s", entry->kind->name, entry->name);
}
