#include "keystore/table/tidy.h"

#include "keystore/table/ranges.h"
#include "keystore/table/table.h"

constexpr size_t SLICE_BYTES = 96 * DK_MIB;
constexpr size_t MIN_NEW_BYTES = 4 * DK_MIB;

typedef struct {
  _Atomic uint64_t new_bytes;
  dk_buffer next; /* the record key to go on from; empty between passes */
} tidiness;

void *dk_tidy_open(dk_keystore *keystore, dk_entry *table) {
  (void)keystore;
  (void)table;
  return dk_allocate(1, sizeof(tidiness));
}

void dk_tidy_close(void *state) {
  dk_buffer_free(&((tidiness *)state)->next);
  free(state);
}

void dk_tidy_note(dk_entry *table, size_t bytes) {
  ((tidiness *)table->state)->new_bytes += bytes;
}

static bool tidy_slice(dk_db *db, const dk_entry *table) {
  tidiness *state = table->state;
  const dk_record_key first = dk_record_of(DK_SPACE_CELL, table->number);
  const dk_record_key past = dk_record_of(DK_SPACE_CELL, table->number + 1);
  dk_record_range rest = {dk_record_bytes(&first), dk_record_bytes(&past)};
  if (state->next.size > 0) {
    rest.from = dk_buffer_bytes(&state->next);
  } else if (state->new_bytes < MIN_NEW_BYTES ||
             state->new_bytes < dk_db_size_between(db, rest.from, rest.to) / 4) {
    return false;
  } else {
    state->new_bytes = 0;
  }
  dk_buffer next = {};
  dk_cursor cursor = dk_cursor_open(db);
  dk_seek_by_size(&cursor, &rest, SLICE_BYTES);
  if (cursor.valid && dk_bytes_compare(cursor.key, rest.from) > 0) {
    dk_buffer_put(&next, cursor.key);
  }
  dk_cursor_close(&cursor); /* or it would keep the old files */
  dk_db_reclaim(db, rest.from, next.size > 0 ? dk_buffer_bytes(&next) : rest.to);
  dk_buffer_free(&state->next);
  state->next = next;
  return true;
}

bool dk_tidy_tables(dk_keystore *keystore) {
  dk_error full;
  if (dk_folder_check_room(&keystore->folder, &full) != DK_OK) {
    return false;
  }
  DK_AUTO_BUFFER entries = {};
  dk_catalog_list(keystore, &entries);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&entries, dk_entry *); i++) {
    const dk_entry *entry = DK_BUFFER_ITEMS(&entries, dk_entry *)[i];
    if (entry->kind == &dk_table_kind && tidy_slice(keystore->db, entry)) {
      return true;
    }
  }
  return false;
}
