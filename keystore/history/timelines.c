/* A hash table of chunks. A commit drops the chunks that it changed, and counts a generation; a
 * chunk is kept only if no generation passed while it was being read. */
#include "keystore/history/timelines.h"

#include "base/sort.h"
#include "keystore/dimension/members.h"
#include "keystore/history/chunk.h"

/* Of the indexes' share of memory: short of where a key index would no longer be loaded whole. */
constexpr int FILL_PERCENT = 50;
/* A full cache is emptied once it has turned away this many times the chunks that it has. */
constexpr int TURNOVER = 8;
/* Rows whose memory is fetched together, and rows for one hold of the lock. */
constexpr int GROUP = 64;
constexpr int LOCKED_ROWS = 4096;
constexpr int CHUNKS_PER_READ = 32;
constexpr int64_t NO_CHUNK = INT64_MIN;

/* A dropped chunk leaves its number, for the next of that number. */
typedef struct {
  int64_t number;
  dk_chunk *chunk;
} place;

struct dk_timelines {
  dk_budget *budget;
  pthread_rwlock_t lock; /* guards the rest */
  uint64_t generation;
  place *places;
  size_t capacity; /* 0 or a power of two */
  size_t used;
  size_t bytes;
  size_t turned_away;
};

dk_timelines *dk_timelines_new(dk_budget *budget) {
  dk_timelines *timelines = dk_allocate(1, sizeof *timelines);
  timelines->budget = budget;
  dk_rwlock_init(&timelines->lock);
  return timelines;
}

static void account(dk_timelines *timelines, size_t difference) {
  timelines->bytes += difference;
  atomic_fetch_add(&timelines->budget->index_bytes, difference);
}

static void empty(dk_timelines *timelines) {
  for (size_t i = 0; i < timelines->capacity; i++) {
    free(timelines->places[i].chunk);
  }
  free(timelines->places);
  timelines->places = nullptr;
  timelines->capacity = timelines->used = timelines->turned_away = 0;
  account(timelines, -timelines->bytes);
}

void dk_timelines_empty(dk_timelines *timelines) {
  DK_WRITE_LOCK(&timelines->lock);
  empty(timelines);
}

void dk_timelines_free(dk_timelines *timelines) {
  empty(timelines);
  free(timelines);
}

size_t dk_timelines_bytes(dk_timelines *timelines) {
  DK_READ_LOCK(&timelines->lock);
  return timelines->bytes;
}

static inline size_t home_of(const dk_timelines *timelines, int64_t number) {
  return ((uint64_t)number * 0x9e3779b97f4a7c15) >> (64 - __builtin_ctzll(timelines->capacity));
}

/* The number's place, or the empty one that it would take. The table must exist. */
static inline place *place_of(const dk_timelines *timelines, int64_t number) {
  size_t i = home_of(timelines, number);
  while (timelines->places[i].number != number && timelines->places[i].number != NO_CHUNK) {
    i = (i + 1) & (timelines->capacity - 1);
  }
  return &timelines->places[i];
}

static void grow(dk_timelines *timelines) {
  DK_AUTO_FREE place *old = timelines->places;
  const size_t old_capacity = timelines->capacity;
  timelines->capacity = DK_MAX(2 * old_capacity, 16);
  timelines->places = dk_allocate(timelines->capacity, sizeof(place));
  account(timelines, (timelines->capacity - old_capacity) * sizeof(place));
  for (size_t i = 0; i < timelines->capacity; i++) {
    timelines->places[i].number = NO_CHUNK;
  }
  for (size_t i = 0; i < old_capacity; i++) {
    if (old[i].number != NO_CHUNK) {
      *place_of(timelines, old[i].number) = old[i];
    }
  }
}

static void drop(dk_timelines *timelines, place *held) {
  if (held->chunk != nullptr) {
    account(timelines, -held->chunk->bytes);
    free(held->chunk);
    held->chunk = nullptr;
  }
}

/* Takes the chunk, or returns false. */
static bool keep(dk_timelines *timelines, int64_t number, dk_chunk *chunk) {
  if (dk_budget_index_percent(timelines->budget, chunk->bytes) >= FILL_PERCENT) {
    if (++timelines->turned_away > TURNOVER * timelines->used) {
      empty(timelines);
    }
    return false;
  }
  if (2 * timelines->used >= timelines->capacity) {
    grow(timelines);
  }
  place *held = place_of(timelines, number);
  timelines->used += held->number == NO_CHUNK;
  drop(timelines, held);
  *held = (place){number, chunk};
  account(timelines, chunk->bytes);
  return true;
}

typedef struct {
  dk_timelines *timelines;
  size_t count;
  int64_t numbers[];
} stale_chunks;

static void drop_stale(const void *argument) {
  const stale_chunks *stale = argument;
  dk_timelines *timelines = stale->timelines;
  DK_WRITE_LOCK(&timelines->lock);
  timelines->generation++;
  for (size_t i = 0; timelines->capacity > 0 && i < stale->count; i++) {
    drop(timelines, place_of(timelines, stale->numbers[i]));
  }
}

void dk_timelines_forget(dk_mutation *mutation, dk_entry *dimension, const dk_page_entry *members,
                         size_t count) {
  stale_chunks *stale = dk_arena_take(mutation->arena, sizeof *stale + count * sizeof(int64_t));
  *stale = (stale_chunks){dk_members_of(dimension)->timelines};
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || dk_chunk_number(members[i].id) != dk_chunk_number(members[i - 1].id)) {
      stale->numbers[stale->count++] = dk_chunk_number(members[i].id);
    }
  }
  if (count > 0) {
    dk_transaction_on_commit(&mutation->transaction, drop_stale, stale,
                             sizeof *stale + stale->count * sizeof(int64_t));
  }
}

static void copy_row(const dk_timeline_query *query, size_t row, const dk_chunk *chunk,
                     const dk_span *span) {
  dk_version_row *copy = &query->rows[row];
  if (span == nullptr) {
    *copy = dk_member_row(&(dk_member){.id = query->ids[row]}, nullptr);
    return;
  }
  *copy = chunk->rows[span - chunk->spans];
  copy->overwritten = dk_arena_copy(query->arena, copy->overwritten);
  copy->kept = dk_arena_copy(query->arena, copy->kept);
}

static inline void answer(dk_timeline_query *query, size_t row, const dk_chunk *chunk) {
  const int64_t time = query->times[row];
  const dk_span *span = dk_chunk_find(chunk, query->ids[row], time);
  if (query->rows != nullptr) {
    copy_row(query, row, chunk, span);
  }
  if (span == nullptr || span->from == DK_BEGINNING) {
    query->fits[DK_FIT_INFERRED]++;
    return;
  }
  query->ids[row] = span->id;
  query->fits[(time < span->from) * DK_FIT_EARLY + (time >= span->to) * DK_FIT_AFTER_END]++;
}

static void push_miss(dk_buffer *misses, const dk_timeline_query *query, size_t row) {
  if (query->ids[row] != DK_NO_ID) {
    *DK_BUFFER_PUSH(misses, dk_sort_item) =
        (dk_sort_item){dk_sort_key(dk_chunk_number(query->ids[row])), row};
  }
}

/* In passes, each of which fetches what the next one reads. */
static void answer_group(const dk_timelines *timelines, dk_timeline_query *query, size_t first,
                         size_t count, dk_buffer *misses) {
  const int64_t *ids = query->ids + first;
  const dk_chunk *chunks[GROUP];
  for (size_t i = 0; i < count; i++) {
    __builtin_prefetch(&timelines->places[home_of(timelines, dk_chunk_number(ids[i]))]);
  }
  for (size_t i = 0; i < count; i++) {
    chunks[i] = ids[i] == DK_NO_ID ? nullptr : place_of(timelines, dk_chunk_number(ids[i]))->chunk;
    if (chunks[i] != nullptr) {
      __builtin_prefetch(&chunks[i]->first[dk_chunk_place(ids[i])]);
    }
  }
  for (size_t i = 0; i < count; i++) {
    if (chunks[i] != nullptr) {
      const dk_span *spans = chunks[i]->spans + chunks[i]->first[dk_chunk_place(ids[i])];
      __builtin_prefetch(spans);
      __builtin_prefetch((const char *)spans + 64);
    }
  }
  for (size_t i = 0; i < count; i++) {
    if (chunks[i] != nullptr && (query->rows == nullptr || chunks[i]->rows != nullptr)) {
      answer(query, first + i, chunks[i]);
    } else {
      push_miss(misses, query, first + i);
    }
  }
}

/* Returns the generation that it saw. */
static uint64_t answer_from_memory(dk_timelines *timelines, dk_timeline_query *query, size_t first,
                                   size_t end, dk_buffer *misses) {
  DK_READ_LOCK(&timelines->lock);
  for (size_t row = first; row < end && timelines->capacity == 0; row++) {
    push_miss(misses, query, row);
  }
  for (size_t row = first; row < end && timelines->capacity > 0; row += GROUP) {
    answer_group(timelines, query, row, DK_MIN(end - row, GROUP), misses);
  }
  return timelines->generation;
}

/* Some chunks that are read together. */
typedef struct {
  size_t count;
  int64_t numbers[CHUNKS_PER_READ];
  dk_chunk *chunks[CHUNKS_PER_READ];
} reading;

static void free_reading(reading *read) {
  for (size_t i = 0; i < read->count; i++) {
    free(read->chunks[i]);
  }
}

static dk_status read_chunks(reading *read, dk_cursor *cursor, const dk_entry *dimension,
                             bool with_values, dk_arena *arena, dk_error *error) {
  const size_t count = read->count * DK_CHUNK_IDS;
  int64_t *ids = dk_arena_take(arena, count * sizeof *ids);
  dk_bytes *entries = dk_arena_take(arena, count * sizeof *entries);
  for (size_t i = 0; i < count; i++) {
    ids[i] = read->numbers[i / DK_CHUNK_IDS] * DK_CHUNK_IDS + (int64_t)(i % DK_CHUNK_IDS);
  }
  DK_AUTO_PAGES pages = {dimension->number, DK_SERIES_MEMBERS, arena};
  DK_TRY(dk_pages_read(&pages, cursor, ids, count, entries, error));
  for (size_t i = 0; i < read->count; i++) {
    read->chunks[i] =
        dk_chunk_build(read->numbers[i], entries + i * DK_CHUNK_IDS, with_values, arena);
    DK_TRY(read->chunks[i] == nullptr ? dk_history_damaged(cursor->db, error) : DK_OK);
  }
  return DK_OK;
}

static void keep_all(dk_timelines *timelines, reading *read, uint64_t generation) {
  DK_WRITE_LOCK(&timelines->lock);
  for (size_t i = 0; i < read->count && timelines->generation == generation; i++) {
    if (keep(timelines, read->numbers[i], read->chunks[i])) {
      read->chunks[i] = nullptr;
    }
  }
}

/* Takes the chunks of the first misses, which are sorted, and returns how many rows they serve. */
static size_t choose_chunks(reading *read, const dk_sort_item *misses, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || misses[i].key != misses[i - 1].key) {
      if (read->count == CHUNKS_PER_READ) {
        return i;
      }
      read->numbers[read->count++] = (int64_t)dk_sort_key((int64_t)misses[i].key);
    }
  }
  return count;
}

static dk_status answer_from_disk(dk_keystore *keystore, dk_entry *dimension,
                                  dk_timeline_query *query, const dk_buffer *missed,
                                  uint64_t generation, dk_error *error) {
  dk_sort_item *misses = DK_BUFFER_ITEMS(missed, dk_sort_item);
  size_t left = DK_BUFFER_COUNT(missed, dk_sort_item);
  dk_sort(misses, left);
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  DK_AUTO_ARENA arena = {};
  while (left > 0) {
    DK_CLEANUP(free_reading) reading read = {};
    const size_t served = choose_chunks(&read, misses, left);
    dk_arena_reset(&arena);
    DK_TRY(read_chunks(&read, &cursor, dimension, query->rows != nullptr, &arena, error));
    for (size_t i = 0, chunk = 0; i < served; i++) {
      chunk += i > 0 && misses[i].key != misses[i - 1].key;
      answer(query, misses[i].payload, read.chunks[chunk]);
    }
    keep_all(dk_members_of(dimension)->timelines, &read, generation);
    misses += served;
    left -= served;
  }
  return DK_OK;
}

dk_status dk_timelines_find(dk_keystore *keystore, dk_entry *dimension, dk_timeline_query *query,
                            dk_error *error) {
  DK_AUTO_BUFFER misses = {};
  uint64_t generation = 0;
  for (size_t first = 0; first < query->count; first += LOCKED_ROWS) {
    generation = answer_from_memory(dk_members_of(dimension)->timelines, query, first,
                                    DK_MIN(first + LOCKED_ROWS, query->count), &misses);
  }
  return misses.size == 0
             ? DK_OK
             : answer_from_disk(keystore, dimension, query, &misses, generation, error);
}
