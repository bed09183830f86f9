#include "keystore/table/ranges.h"

typedef struct {
  dk_db *db;
  const dk_record_range *range;
  uint64_t wanted_bytes; /* from the start of the range */
} size_search;

static bool is_short_of_goal(const size_search *search, const dk_buffer *key) {
  const dk_bytes bytes = dk_buffer_bytes(key);
  return dk_bytes_compare(bytes, search->range->from) <= 0 ||
         (dk_bytes_compare(bytes, search->range->to) < 0 &&
          dk_db_size_between(search->db, search->range->from, bytes) < search->wanted_bytes);
}

/* Lengthens `key` by the highest byte that keeps it short of the goal. */
static void add_best_byte(const size_search *search, dk_buffer *key) {
  uint8_t *byte = dk_buffer_extend(key, 1);
  *byte = 0;
  for (unsigned bit = 0x80; bit > 0; bit >>= 1) {
    *byte |= bit;
    *byte ^= is_short_of_goal(search, key) ? 0 : bit;
  }
}

/* A key is long enough once it is as long as the record that it leads to, or no record starts with
 * it. */
void dk_seek_by_size(dk_cursor *cursor, const dk_record_range *range, uint64_t bytes) {
  const size_search search = {cursor->db, range, bytes};
  DK_AUTO_BUFFER key = {};
  dk_buffer_put(&key, dk_bytes_of(range->from.data, DK_RECORD_PREFIX_BYTES));
  do {
    add_best_byte(&search, &key);
    dk_cursor_seek(cursor, dk_buffer_bytes(&key), DK_RECORD_PREFIX_BYTES);
  } while (cursor->valid && cursor->key.size > key.size &&
           dk_bytes_start_with(cursor->key, dk_buffer_bytes(&key)));
}
