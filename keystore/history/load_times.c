#include "keystore/history/load_times.h"

#include "keystore/history/instant.h"
#include "keystore/history/pages.h"

static size_t count_of(const dk_buffer *list) {
  return DK_BUFFER_COUNT(list, int64_t);
}

static void read_list(dk_reader *reader, dk_buffer *list) {
  int64_t time = 0;
  for (size_t left = dk_read_count(reader); left > 0; left--) {
    *DK_BUFFER_PUSH(list, int64_t) = time = dk_instant_read(reader, time);
  }
}

static void put_list(dk_buffer *out, const dk_buffer *list) {
  const int64_t *all = DK_BUFFER_ITEMS(list, int64_t);
  dk_buffer_put_varint(out, count_of(list));
  for (size_t i = 0; i < count_of(list); i++) {
    dk_instant_put(out, all[i], i == 0 ? 0 : all[i - 1]);
  }
}

dk_status dk_load_times_read(dk_load_times *times, dk_cursor *cursor, uint32_t entry_number,
                             dk_error *error) {
  const dk_record_key key = dk_record_of(DK_SPACE_SNAPSHOTS, entry_number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&key), error));
  if (!cursor->valid) {
    return DK_OK;
  }
  dk_reader reader = dk_reader_of(cursor->value);
  read_list(&reader, &times->full);
  read_list(&reader, &times->broad);
  return dk_reader_finished(&reader) ? DK_OK : dk_history_damaged(cursor->db, error);
}

static void put_record(const dk_load_times *times, dk_mutation *mutation, uint32_t entry_number) {
  DK_AUTO_BUFFER record = {};
  put_list(&record, &times->full);
  put_list(&record, &times->broad);
  const dk_record_key key = dk_record_of(DK_SPACE_SNAPSHOTS, entry_number);
  dk_batch_put(&mutation->transaction.batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}

void dk_load_times_free(dk_load_times *times) {
  dk_buffer_free(&times->full);
  dk_buffer_free(&times->broad);
}

/* How many are at or before `time`. Loads mostly ask about the last few. */
static size_t count_up_to(const dk_buffer *list, int64_t time) {
  const int64_t *all = DK_BUFFER_ITEMS(list, int64_t);
  size_t high = count_of(list);
  size_t low = high > 4 && all[high - 4] <= time ? high - 3 : 0;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (all[middle] <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

int64_t dk_full_load_after(const dk_load_times *times, int64_t time) {
  const size_t position = count_up_to(&times->full, time);
  return position < count_of(&times->full) ? DK_BUFFER_ITEMS(&times->full, int64_t)[position]
                                           : DK_FOREVER;
}

int64_t dk_broad_load_before(const dk_load_times *times, int64_t time) {
  const size_t earlier = count_up_to(&times->broad, time - 1);
  return earlier > 0 && earlier < count_of(&times->broad)
             ? DK_BUFFER_ITEMS(&times->broad, int64_t)[earlier - 1]
             : DK_BEGINNING;
}

bool dk_load_times_note_full(dk_load_times *times, int64_t time) {
  if (dk_full_load_after(times, time - 1) == time) {
    return false;
  }
  const size_t position = count_up_to(&times->full, time);
  const size_t later = count_of(&times->full) - position;
  dk_buffer_extend(&times->full, sizeof time);
  int64_t *all = DK_BUFFER_ITEMS(&times->full, int64_t);
  memmove(all + position + 1, all + position, later * sizeof time);
  all[position] = time;
  return true;
}

void dk_load_times_add_full(dk_load_times *times, dk_mutation *mutation, uint32_t entry_number,
                            int64_t time) {
  if (dk_load_times_note_full(times, time)) {
    put_record(times, mutation, entry_number);
  }
}

void dk_load_times_add_broad(dk_load_times *times, dk_mutation *mutation, uint32_t entry_number,
                             int64_t time) {
  if (count_up_to(&times->broad, time - 1) == count_of(&times->broad)) {
    *DK_BUFFER_PUSH(&times->broad, int64_t) = time;
    put_record(times, mutation, entry_number);
  }
}
