/* A page is a list of entries: the id less the one before it, as a signed varint, and sized
 * bytes. */
#include "keystore/history/pages.h"

#include "keystore/table/cell.h"

/* Snappy writes three bytes for 64 at best. */
constexpr int MAX_COMPRESSION = 22;
/* What LevelDB may hold in its write buffers, and so not count as on disk. */
constexpr size_t UNFLUSHED_BYTES = 48 * DK_MIB;
/* A page is cut into pieces of this size once it has grown to twice that. */
constexpr size_t PAGE_BYTES = DK_KIB;
constexpr size_t ROW_BYTES = 1 + sizeof(int64_t);
/* A step costs a tenth of a seek. It is tried if the next page likely has the id. */
constexpr int NEAR_IDS = 64;

dk_status dk_history_damaged(const dk_db *db, dk_error *error) {
  return dk_db_damaged(db, "a member's history cannot be read", error);
}

static dk_cell cell_of(dk_series series, int64_t id, uint8_t row[ROW_BYTES]) {
  const uint64_t big = htobe64((uint64_t)id ^ ((uint64_t)1 << 63));
  row[0] = (uint8_t)series;
  memcpy(row + 1, &big, sizeof big);
  return (dk_cell){.row = dk_bytes_of(row, ROW_BYTES)};
}

static bool next_entry(dk_reader *page, dk_page_entry *entry) {
  if (page->rest.size == 0) {
    return false;
  }
  entry->id = (int64_t)((uint64_t)entry->id + (uint64_t)dk_read_signed(page));
  entry->bytes = dk_read_sized(page);
  return !page->failed;
}

/* Takes up the page that the cursor is on, before its first entry. */
static dk_status enter_page(dk_page_walk *walk, dk_error *error) {
  walk->valid = walk->cursor->valid;
  if (!walk->valid) {
    return dk_cursor_check(walk->cursor, error);
  }
  dk_cell cell;
  DK_TRY(dk_cell_at(walk->cursor, &cell, error));
  dk_reader row = dk_reader_of(cell.row);
  dk_read_byte(&row);
  walk->page_id = dk_read_int64(&row);
  walk->rest = dk_reader_of(cell.value);
  walk->entry.id = 0;
  return dk_reader_finished(&row) ? DK_OK : dk_history_damaged(walk->cursor->db, error);
}

static dk_status seek_page(dk_page_walk *walk, int64_t id, dk_error *error) {
  uint8_t row[ROW_BYTES];
  const dk_cell cell = cell_of(walk->series, id, row);
  DK_AUTO_BUFFER key = {};
  dk_cursor_seek(walk->cursor, dk_cell_key(walk->entry_number, &cell, DK_CELL_ROW, &key),
                 DK_RECORD_PREFIX_BYTES + 1);
  return enter_page(walk, error);
}

dk_status dk_page_walk_next(dk_page_walk *walk, dk_error *error) {
  while (walk->valid && walk->rest.rest.size == 0) {
    dk_cursor_next(walk->cursor);
    DK_TRY(enter_page(walk, error));
  }
  if (walk->valid && (!next_entry(&walk->rest, &walk->entry) || walk->entry.id > walk->page_id)) {
    return dk_history_damaged(walk->cursor->db, error);
  }
  return DK_OK;
}

/* From the start or the middle of a page. */
static dk_status walk_up_to(dk_page_walk *walk, int64_t id, dk_error *error) {
  do {
    DK_TRY(dk_page_walk_next(walk, error));
  } while (walk->valid && walk->entry.id < id);
  return DK_OK;
}

dk_status dk_page_walk_seek(dk_page_walk *walk, int64_t id, dk_error *error) {
  DK_TRY(seek_page(walk, id, error));
  return walk_up_to(walk, id, error);
}

/* Moves on to the page that would hold `id`. `span` is about how many ids a page covers. */
static dk_status advance(dk_page_walk *walk, int64_t id, uint64_t span, dk_error *error) {
  if (walk->valid && ((uint64_t)id - (uint64_t)walk->page_id) / 2 <= span + NEAR_IDS) {
    for (size_t step = 0; step < 3; step++) {
      dk_cursor_next(walk->cursor);
      DK_TRY(enter_page(walk, error));
      if (!walk->valid || walk->page_id >= id) {
        return DK_OK;
      }
    }
  }
  return seek_page(walk, id, error);
}

dk_status dk_page_walk_skip_to(dk_page_walk *walk, int64_t id, dk_error *error) {
  if (!walk->valid || walk->entry.id >= id) {
    return DK_OK;
  }
  if (walk->page_id < id) {
    DK_TRY(advance(walk, id, 0, error));
  }
  return walk_up_to(walk, id, error);
}

dk_status dk_pages_read(dk_pages *pages, dk_cursor *cursor, const int64_t *ids, size_t count,
                        dk_bytes *entries, dk_error *error) {
  return dk_pages_read_some(pages, cursor, ids, &count, SIZE_MAX, entries, error);
}

dk_status dk_pages_read_some(dk_pages *pages, dk_cursor *cursor, const int64_t *ids, size_t *count,
                             size_t most_bytes, dk_bytes *entries, dk_error *error) {
  memset(entries, 0, *count * sizeof *entries);
  dk_page_walk walk = {cursor, pages->entry_number, pages->series};
  uint64_t span = 0;
  for (size_t i = 0, bytes = 0; i < *count;) {
    if (bytes > most_bytes) {
      *count = i;
      break;
    }
    DK_TRY(advance(&walk, ids[i], span, error));
    if (!walk.valid) {
      break;
    }
    const dk_page_entry page = {walk.page_id, dk_arena_copy(pages->arena, walk.rest.rest)};
    *DK_BUFFER_PUSH(&pages->read, dk_page_entry) = page;
    bytes += page.bytes.size;
    dk_reader reader = dk_reader_of(page.bytes);
    dk_page_entry entry = {};
    bool more = next_entry(&reader, &entry);
    span = ((uint64_t)page.id - (uint64_t)entry.id) / 2;
    for (; more; more = next_entry(&reader, &entry)) {
      for (; i < *count && ids[i] <= entry.id; i++) {
        entries[i] = ids[i] == entry.id ? entry.bytes : entries[i];
      }
    }
    if (reader.failed || entry.id > page.id) {
      return dk_history_damaged(cursor->db, error);
    }
    while (i < *count && ids[i] <= page.id) {
      i++;
    }
  }
  return DK_OK;
}

/* The pages of one series, as they are weighed. */
typedef struct {
  dk_cursor cursor;
  dk_page_walk walk;
  bool has_ended;
} scale;

static void free_scale(scale *pages) {
  dk_cursor_close(&pages->cursor);
}

/* Adds the page that would hold `id`, unless that was the last one added. */
static dk_status weigh_page(scale *pages, int64_t id, size_t *bytes, dk_error *error) {
  dk_page_walk *walk = &pages->walk;
  if (pages->has_ended || (walk->valid && walk->page_id >= id)) {
    return DK_OK;
  }
  DK_TRY(advance(walk, id, 0, error));
  pages->has_ended = !walk->valid;
  *bytes += walk->valid ? walk->rest.rest.size : 0;
  return DK_OK;
}

dk_status dk_pages_fit(dk_keystore *keystore, const dk_entry *dimension, const int64_t *ids,
                       size_t most_bytes, size_t *count, dk_error *error) {
  if (*count == 0) {
    return DK_OK;
  }
  DK_CLEANUP(free_scale) scale members = {.cursor = dk_cursor_open(keystore->db)};
  DK_CLEANUP(free_scale) scale observations = {.cursor = dk_cursor_open(keystore->db)};
  members.walk = (dk_page_walk){&members.cursor, dimension->number, DK_SERIES_MEMBERS};
  observations.walk =
      (dk_page_walk){&observations.cursor, dimension->number, DK_SERIES_OBSERVATIONS};
  size_t weighed = 0;
  for (size_t bytes = 0; weighed < *count && bytes <= most_bytes; weighed++) {
    DK_TRY(weigh_page(&members, ids[weighed], &bytes, error));
    DK_TRY(weigh_page(&observations, ids[weighed], &bytes, error));
  }
  *count = weighed;
  return DK_OK;
}

static uint64_t disk_bytes(dk_db *db, uint32_t entry_number, dk_series series, int64_t first_id,
                           int64_t last_id) {
  uint8_t rows[2][ROW_BYTES];
  const dk_cell first = cell_of(series, first_id, rows[0]);
  const dk_cell last = cell_of(series, last_id, rows[1]);
  DK_AUTO_BUFFER from = {};
  DK_AUTO_BUFFER to = {};
  return dk_db_size_between(db, dk_cell_key(entry_number, &first, DK_CELL_ROW, &from),
                            dk_cell_key(entry_number, &last, DK_CELL_ROW, &to));
}

bool dk_pages_surely_fit(dk_keystore *keystore, const dk_entry *dimension, int64_t first_id,
                         int64_t last_id, size_t most_bytes) {
  const uint64_t stored =
      disk_bytes(keystore->db, dimension->number, DK_SERIES_MEMBERS, first_id, last_id) +
      disk_bytes(keystore->db, dimension->number, DK_SERIES_OBSERVATIONS, first_id, last_id);
  return stored * MAX_COMPRESSION + UNFLUSHED_BYTES <= most_bytes;
}

typedef struct {
  const dk_pages *pages;
  dk_mutation *mutation;
  dk_buffer entries; /* dk_page_entry: of the page in hand */
  size_t entry_bytes;
  dk_buffer page;
  dk_buffer scratch;
} writing;

static void keep_entry(writing *work, const dk_page_entry *entry) {
  if (entry->bytes.size > 0) {
    *DK_BUFFER_PUSH(&work->entries, dk_page_entry) = *entry;
    work->entry_bytes += entry->bytes.size + 2;
  }
}

static void put_page(writing *work, int64_t id) {
  uint8_t row[ROW_BYTES];
  dk_cell cell = cell_of(work->pages->series, id, row);
  cell.time_micros = work->mutation->time_micros;
  cell.value = dk_buffer_bytes(&work->page);
  dk_batch *batch = &work->mutation->transaction.batch;
  if (cell.value.size > 0) {
    dk_cell_put(batch, work->pages->entry_number, &cell, &work->scratch);
  } else {
    dk_cell_delete(batch, work->pages->entry_number, &cell, &work->scratch);
  }
  work->page.size = 0;
}

/* The last piece keeps the page's id, so that no record need be deleted. */
static void put_entries(writing *work, int64_t page_id) {
  const dk_page_entry *entries = DK_BUFFER_ITEMS(&work->entries, dk_page_entry);
  const bool split = work->entry_bytes > 2 * PAGE_BYTES;
  uint64_t previous = 0;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&work->entries, dk_page_entry); i++) {
    if (split && work->page.size >= PAGE_BYTES) {
      put_page(work, (int64_t)previous);
      previous = 0;
    }
    dk_buffer_put_signed(&work->page, (int64_t)((uint64_t)entries[i].id - previous));
    dk_buffer_put_sized(&work->page, entries[i].bytes);
    previous = (uint64_t)entries[i].id;
  }
  put_page(work, page_id);
  work->entries.size = work->entry_bytes = 0;
}

/* Returns the first edit that lies beyond the page. */
static const dk_page_entry *rewrite_page(writing *work, const dk_page_entry *page,
                                         const dk_page_entry *edit, const dk_page_entry *end) {
  dk_reader reader = dk_reader_of(page->bytes);
  for (dk_page_entry old = {}; next_entry(&reader, &old);) {
    for (; edit < end && edit->id < old.id; edit++) {
      keep_entry(work, edit);
    }
    keep_entry(work, edit < end && edit->id == old.id ? edit++ : &old);
  }
  for (; edit < end && edit->id <= page->id; edit++) {
    keep_entry(work, edit);
  }
  put_entries(work, page->id);
  return edit;
}

void dk_pages_write(const dk_pages *pages, dk_mutation *mutation, const dk_page_entry *edits,
                    size_t count) {
  if (count == 0) {
    return;
  }
  writing work = {pages, mutation};
  const dk_page_entry *read = DK_BUFFER_ITEMS(&pages->read, dk_page_entry);
  const dk_page_entry *end = edits + count;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&pages->read, dk_page_entry) && edits < end; i++) {
    if (edits->id <= read[i].id) {
      edits = rewrite_page(&work, &read[i], edits, end);
    }
  }
  if (edits < end) {
    rewrite_page(&work, &(dk_page_entry){end[-1].id}, edits, end);
  }
  dk_buffer_free(&work.entries);
  dk_buffer_free(&work.page);
  dk_buffer_free(&work.scratch);
}

void dk_pages_free(dk_pages *pages) {
  dk_buffer_free(&pages->read);
}
