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
/* Chunks that are read, for one hold of the lock. */
constexpr int CHUNKS_PER_READ = 32;
constexpr size_t READ_BYTES = 512 * DK_KIB;
/* With its values, a chunk may take this share of the budget. Wider members are read one by one. */
constexpr int CHUNKS_IN_BUDGET = 32;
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

static void copy_row(dk_timeline_query *query, size_t row, const dk_chunk *chunk,
                     const dk_span *span) {
  dk_version_row *copy = &query->rows[row];
  if (span == nullptr) {
    *copy = dk_member_row(&(dk_member){.id = query->ids[row]}, nullptr);
    return;
  }
  if (query->arena->used_bytes > query->most_arena_bytes) {
    query->is_too_large = true;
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
    *DK_BUFFER_PUSH(misses, dk_sort_item) = (dk_sort_item){dk_sort_key(query->ids[row]), row};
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

/* The answering of the rows that memory missed. */
typedef struct {
  dk_timelines *timelines;
  uint64_t generation;
  dk_timeline_query *query;
  const dk_sort_item *next; /* of the misses, which are in order of id */
  const dk_sort_item *end;
  dk_cursor cursor;
  dk_page_walk walk;
  dk_chunk_builder builder;
  /* The chunks that have been read, and not yet offered to the table. */
  place chunks[CHUNKS_PER_READ];
  size_t chunk_count;
  size_t chunk_bytes;
  dk_error *error;
} reading;

static void free_chunks(reading *work) {
  for (size_t i = 0; i < work->chunk_count; i++) {
    free(work->chunks[i].chunk);
  }
  work->chunk_count = work->chunk_bytes = 0;
}

static void free_reading(reading *work) {
  free_chunks(work);
  dk_chunk_builder_free(&work->builder);
  dk_cursor_close(&work->cursor);
}

static void keep_chunks(reading *work) {
  dk_timelines *timelines = work->timelines;
  DK_WRITE_LOCK(&timelines->lock);
  for (size_t i = 0; i < work->chunk_count && timelines->generation == work->generation; i++) {
    if (keep(timelines, work->chunks[i].number, work->chunks[i].chunk)) {
      work->chunks[i].chunk = nullptr;
    }
  }
}

static int64_t next_id(const reading *work) {
  return (int64_t)dk_sort_key((int64_t)work->next->key);
}

static bool has_next_up_to(const reading *work, int64_t last_id) {
  return work->next < work->end && next_id(work) <= last_id && !work->query->is_too_large;
}

static void answer_up_to(reading *work, int64_t last_id, const dk_chunk *chunk) {
  for (; has_next_up_to(work, last_id); work->next++) {
    answer(work->query, work->next->payload, chunk);
  }
}

static bool is_on_member_up_to(const reading *work, int64_t last_id) {
  return work->walk.valid && work->walk.entry.id <= last_id;
}

static dk_status add_member(reading *work) {
  return dk_chunk_builder_add(&work->builder, work->walk.entry.id, work->walk.entry.bytes)
             ? DK_OK
             : dk_history_damaged(work->cursor.db, work->error);
}

static dk_status answer_by_member(reading *work, int64_t last_id) {
  while (has_next_up_to(work, last_id)) {
    const int64_t id = next_id(work);
    dk_chunk_builder_clear(&work->builder);
    DK_TRY(dk_page_walk_seek(&work->walk, id, work->error));
    if (is_on_member_up_to(work, id)) {
      DK_TRY(add_member(work));
    }
    DK_AUTO_FREE dk_chunk *chunk = dk_chunk_build(&work->builder);
    answer_up_to(work, id, chunk);
  }
  return DK_OK;
}

static dk_status answer_from_chunk(reading *work, int64_t number) {
  dk_chunk_builder *builder = &work->builder;
  const size_t most_bytes = work->timelines->budget->total_bytes / CHUNKS_IN_BUDGET;
  const int64_t last_id = number * DK_CHUNK_IDS + (DK_CHUNK_IDS - 1);
  dk_chunk_builder_clear(builder);
  DK_TRY(dk_page_walk_skip_to(&work->walk, number * DK_CHUNK_IDS, work->error));
  while (is_on_member_up_to(work, last_id)) {
    if (builder->with_values && dk_chunk_builder_bytes(builder) > most_bytes) {
      return answer_by_member(work, last_id);
    }
    DK_TRY(add_member(work));
    DK_TRY(dk_page_walk_next(&work->walk, work->error));
  }
  dk_chunk *chunk = dk_chunk_build(builder);
  work->chunks[work->chunk_count++] = (place){number, chunk};
  work->chunk_bytes += chunk->bytes;
  answer_up_to(work, last_id, chunk);
  return DK_OK;
}

static dk_status answer_from_disk(dk_keystore *keystore, dk_entry *dimension,
                                  dk_timeline_query *query, const dk_buffer *missed,
                                  uint64_t generation, dk_error *error) {
  dk_sort_item *misses = DK_BUFFER_ITEMS(missed, dk_sort_item);
  dk_sort(misses, DK_BUFFER_COUNT(missed, dk_sort_item));
  DK_CLEANUP(free_reading)
  reading work = {.timelines = dk_members_of(dimension)->timelines,
                  .generation = generation,
                  .query = query,
                  .next = misses,
                  .end = misses + DK_BUFFER_COUNT(missed, dk_sort_item),
                  .cursor = dk_cursor_open(keystore->db),
                  .builder.with_values = query->rows != nullptr,
                  .error = error};
  work.walk = (dk_page_walk){&work.cursor, dimension->number, DK_SERIES_MEMBERS};
  DK_TRY(dk_page_walk_seek(&work.walk, dk_chunk_number(next_id(&work)) * DK_CHUNK_IDS, error));
  while (has_next_up_to(&work, INT64_MAX)) {
    while (has_next_up_to(&work, INT64_MAX) && work.chunk_count < CHUNKS_PER_READ &&
           work.chunk_bytes < READ_BYTES) {
      DK_TRY(answer_from_chunk(&work, dk_chunk_number(next_id(&work))));
    }
    keep_chunks(&work);
    free_chunks(&work);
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
  return misses.size == 0 || query->is_too_large
             ? DK_OK
             : answer_from_disk(keystore, dimension, query, &misses, generation, error);
}
