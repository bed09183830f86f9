/* Finds keys that have two ids, in bounded memory. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/maintenance/findings.h"

typedef struct {
  int64_t first_id;
  int64_t second_id;
} dk_twins;

/* Appends a dk_twins for each pair. It reads the dimension's blocks, of about `slot_count` slots,
 * as many times as it takes to stay within `memory_bytes`. */
dk_status dk_twins_find(dk_cursor *view, uint32_t entry_number, uint64_t slot_count,
                        size_t memory_bytes, dk_findings *findings, dk_buffer *twins,
                        dk_error *error);
