/* Ranges of one entry's records in one space, and finding a place in one by size. */
#pragma once

#include "keystore/store/db.h"
#include "keystore/store/record.h"

/* `to` is the first key that is past it. */
typedef struct {
  dk_bytes from;
  dk_bytes to;
} dk_record_range;

/* Goes to the record that lies about `bytes` of disk after the start of the range, by LevelDB's
 * estimates. It may end up past the range. */
void dk_seek_by_size(dk_cursor *cursor, const dk_record_range *range, uint64_t bytes);
