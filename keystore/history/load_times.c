#include "keystore/history/load_times.h"

#include "base/sort.h"
#include "keystore/history/instant.h"
#include "keystore/history/pages.h"

/* Of each list: the recent times that make too many, and those that stay when it is archived. A
 * load asks about the last few observations of its members, so these mostly serve it. */
constexpr size_t TOO_MANY_TIMES = 512;
constexpr size_t KEPT_TIMES = 64;

typedef struct dk_time_archive {
  uint64_t page_count;
  int64_t last_full; /* the latest full load in it, or DK_BEGINNING */

  uint32_t entry_number;
  dk_cursor view; /* its own, since the caller's may be in the middle of a walk */
  bool is_read;
  dk_time_lists lists;
  dk_error failure;
} time_archive;

static size_t count_of(const dk_buffer *list) {
  return DK_BUFFER_COUNT(list, int64_t);
}

static int64_t time_at(const dk_buffer *list, size_t position) {
  return DK_BUFFER_ITEMS(list, int64_t)[position];
}

static void free_lists(dk_time_lists *lists) {
  dk_buffer_free(&lists->full);
  dk_buffer_free(&lists->broad);
}

static void free_archive(dk_load_times *times) {
  if (times->archive != nullptr) {
    dk_cursor_close(&times->archive->view);
    free_lists(&times->archive->lists);
    free(times->archive);
    times->archive = nullptr;
  }
}

void dk_load_times_free(dk_load_times *times) {
  free_lists(&times->recent);
  free_archive(times);
}

/* ---- Records ---- */

static void read_list(dk_reader *reader, dk_buffer *list) {
  int64_t time = 0;
  for (size_t left = dk_read_count(reader); left > 0; left--) {
    *DK_BUFFER_PUSH(list, int64_t) = time = dk_instant_read(reader, time);
  }
}

/* Appends to them. */
static void read_lists(dk_reader *reader, dk_time_lists *lists) {
  read_list(reader, &lists->full);
  read_list(reader, &lists->broad);
}

static void put_list(dk_buffer *out, const dk_buffer *list) {
  dk_buffer_put_varint(out, count_of(list));
  for (size_t i = 0; i < count_of(list); i++) {
    dk_instant_put(out, time_at(list, i), i == 0 ? 0 : time_at(list, i - 1));
  }
}

static void put_lists(dk_buffer *out, const dk_time_lists *lists) {
  put_list(out, &lists->full);
  put_list(out, &lists->broad);
}

static time_archive *new_archive(uint32_t entry_number) {
  time_archive *archive = dk_allocate(1, sizeof *archive);
  archive->entry_number = entry_number;
  archive->last_full = DK_BEGINNING;
  return archive;
}

dk_status dk_load_times_read_recent(dk_load_times *times, dk_cursor *cursor, uint32_t entry_number,
                                    dk_error *error) {
  const dk_record_key key = dk_record_of(DK_SPACE_SNAPSHOTS, entry_number);
  DK_TRY(dk_cursor_find(cursor, dk_record_bytes(&key), error));
  if (!cursor->valid) {
    return DK_OK;
  }
  dk_reader reader = dk_reader_of(cursor->value);
  read_lists(&reader, &times->recent);
  if (reader.rest.size > 0) {
    time_archive *archive = times->archive = new_archive(entry_number);
    archive->page_count = dk_read_varint(&reader);
    archive->last_full = dk_instant_read(&reader, 0);
    archive->view = dk_cursor_open(cursor->db);
  }
  return dk_reader_finished(&reader) ? DK_OK : dk_history_damaged(cursor->db, error);
}

static void put_recent(const dk_load_times *times, dk_batch *batch, uint32_t entry_number) {
  DK_AUTO_BUFFER record = {};
  put_lists(&record, &times->recent);
  if (times->archive != nullptr) {
    dk_buffer_put_varint(&record, times->archive->page_count);
    dk_instant_put(&record, times->archive->last_full, 0);
  }
  const dk_record_key key = dk_record_of(DK_SPACE_SNAPSHOTS, entry_number);
  dk_batch_put(batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
}

static dk_record_key page_key(uint32_t entry_number, uint64_t page) {
  return dk_record_at(DK_SPACE_SNAPSHOTS, entry_number, (int64_t)page);
}

static dk_status read_pages(time_archive *archive, dk_error *error) {
  dk_cursor *view = &archive->view;
  for (uint64_t page = 0; page < archive->page_count; page++) {
    const dk_record_key key = page_key(archive->entry_number, page);
    DK_TRY(dk_cursor_find(view, dk_record_bytes(&key), error));
    dk_reader reader = dk_reader_of(view->valid ? view->value : (dk_bytes){});
    read_lists(&reader, &archive->lists);
    if (!dk_reader_finished(&reader)) {
      return dk_db_damaged(view->db, "the times of some loads cannot be read", error);
    }
  }
  /* A full load may come late, and so lie in a page after later ones. */
  dk_buffer *full = &archive->lists.full;
  if (count_of(full) > 1) {
    qsort(full->data, count_of(full), sizeof(int64_t), dk_compare_int64);
  }
  return DK_OK;
}

/* Empty after a failure. */
static const dk_time_lists *archived_lists(time_archive *archive) {
  if (!archive->is_read && read_pages(archive, &archive->failure) != DK_OK) {
    free_lists(&archive->lists);
  }
  archive->is_read = true;
  return &archive->lists;
}

dk_status dk_load_times_check(const dk_load_times *times, dk_error *error) {
  if (times->archive == nullptr || times->archive->failure.status == DK_OK) {
    return DK_OK;
  }
  *error = times->archive->failure;
  return error->status;
}

dk_status dk_load_times_read(dk_load_times *times, dk_cursor *cursor, uint32_t entry_number,
                             dk_error *error) {
  DK_TRY(dk_load_times_read_recent(times, cursor, entry_number, error));
  if (times->archive != nullptr) {
    archived_lists(times->archive);
  }
  return dk_load_times_check(times, error);
}

/* ---- Questions ---- */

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

static int64_t first_after(const dk_buffer *list, int64_t time) {
  const size_t position = count_up_to(list, time);
  return position < count_of(list) ? time_at(list, position) : DK_FOREVER;
}

static int64_t last_before(const dk_buffer *list, int64_t time) {
  const size_t earlier = count_up_to(list, time - 1);
  return earlier > 0 ? time_at(list, earlier - 1) : DK_BEGINNING;
}

static bool is_after_all(const dk_buffer *list, int64_t time) {
  return count_of(list) == 0 || time_at(list, count_of(list) - 1) < time;
}

int64_t dk_full_load_after(const dk_load_times *times, int64_t time) {
  const int64_t recent = first_after(&times->recent.full, time);
  if (times->archive == nullptr || time >= times->archive->last_full) {
    return recent;
  }
  const int64_t archived = first_after(&archived_lists(times->archive)->full, time);
  return DK_MIN(recent, archived);
}

int64_t dk_broad_load_before(const dk_load_times *times, int64_t time) {
  if (is_after_all(&times->recent.broad, time)) {
    return DK_BEGINNING;
  }
  const int64_t recent = last_before(&times->recent.broad, time);
  if (recent != DK_BEGINNING || times->archive == nullptr) {
    return recent;
  }
  return last_before(&archived_lists(times->archive)->broad, time);
}

/* ---- Changes ---- */

bool dk_load_times_note_full(dk_load_times *times, int64_t time) {
  if (dk_full_load_after(times, time - 1) == time) {
    return false;
  }
  dk_buffer *full = &times->recent.full;
  const size_t position = count_up_to(full, time);
  const size_t later = count_of(full) - position;
  dk_buffer_extend(full, sizeof time);
  int64_t *all = DK_BUFFER_ITEMS(full, int64_t);
  memmove(all + position + 1, all + position, later * sizeof time);
  all[position] = time;
  return true;
}

void dk_load_times_add_full(dk_load_times *times, dk_mutation *mutation, uint32_t entry_number,
                            int64_t time) {
  if (dk_load_times_note_full(times, time)) {
    put_recent(times, &mutation->transaction.batch, entry_number);
  }
}

void dk_load_times_add_broad(dk_load_times *times, dk_mutation *mutation, uint32_t entry_number,
                             int64_t time) {
  if (is_after_all(&times->recent.broad, time)) {
    *DK_BUFFER_PUSH(&times->recent.broad, int64_t) = time;
    put_recent(times, &mutation->transaction.batch, entry_number);
  }
}

bool dk_load_times_need_archiving(const dk_load_times *times) {
  return count_of(&times->recent.full) >= TOO_MANY_TIMES ||
         count_of(&times->recent.broad) >= TOO_MANY_TIMES;
}

/* Moves all but the latest few to `older`. */
static void move_older(dk_buffer *recent, dk_buffer *older) {
  if (count_of(recent) <= KEPT_TIMES) {
    return;
  }
  const size_t moved_bytes = recent->size - KEPT_TIMES * sizeof(int64_t);
  dk_buffer_put(older, dk_bytes_of(recent->data, moved_bytes));
  recent->size -= moved_bytes;
  memmove(recent->data, recent->data + moved_bytes, recent->size);
}

void dk_load_times_archive(dk_load_times *times, dk_batch *batch, uint32_t entry_number) {
  if (times->archive == nullptr) {
    times->archive = new_archive(entry_number);
  }
  time_archive *archive = times->archive;
  DK_CLEANUP(free_lists) dk_time_lists older = {};
  move_older(&times->recent.full, &older.full);
  move_older(&times->recent.broad, &older.broad);
  archive->last_full = DK_MAX(archive->last_full, last_before(&older.full, DK_FOREVER));
  DK_AUTO_BUFFER page = {};
  put_lists(&page, &older);
  const dk_record_key key = page_key(entry_number, archive->page_count++);
  dk_batch_put(batch, dk_record_bytes(&key), dk_buffer_bytes(&page));
  put_recent(times, batch, entry_number);
}

dk_status dk_load_times_mend(dk_db *db, uint32_t entry_number, bool *lost, dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_AUTO_LOAD_TIMES times = {};
  DK_TRY(dk_load_times_read_recent(&times, &cursor, entry_number, error));
  const dk_status status = times.archive != nullptr ? read_pages(times.archive, error) : DK_OK;
  *lost = status == DK_DAMAGED;
  if (!*lost) {
    return status;
  }
  free_archive(&times);
  DK_AUTO_BATCH batch = {};
  put_recent(&times, &batch, entry_number);
  return dk_db_write(db, &batch, false, error);
}
