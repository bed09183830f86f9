#include "keystore/store/sorter.h"

#include "base/reader.h"
#include "base/sort.h"

#include <xxhash.h>

constexpr size_t WRITE_BYTES = 256 * DK_KIB;
constexpr int PREFETCH_RECORDS = 16;

static dk_status walk_memory(dk_sorter *sorter, dk_record_visitor *visit, void *context,
                             dk_error *error) {
  dk_sort_item *items = DK_BUFFER_ITEMS(&sorter->items, dk_sort_item);
  const size_t count = DK_BUFFER_COUNT(&sorter->items, dk_sort_item);
  const dk_bytes records = dk_buffer_bytes(&sorter->records);
  dk_sort_strings(items, count, records);
  for (size_t i = 0; i < count; i++) {
    __builtin_prefetch(records.data + items[DK_MIN(i + PREFETCH_RECORDS, count - 1)].payload);
    dk_reader record = dk_reader_of(dk_bytes_after(records, items[i].payload));
    const dk_bytes key = dk_read_sized(&record);
    DK_TRY(visit(context, key, dk_read_sized(&record), error));
  }
  return DK_OK;
}

/* Follows each record in the spool: a byte that the disk changed could become a wrong id. */
static uint32_t checksum_of(dk_bytes key, dk_bytes value) {
  return (uint32_t)XXH3_64bits_withSeed(value.data, value.size, XXH3_64bits(key.data, key.size));
}

typedef struct {
  dk_spool *spool;
  dk_buffer unwritten;
} spilling;

static dk_status spill_record(void *context, dk_bytes key, dk_bytes value, dk_error *error) {
  spilling *run = context;
  if (run->unwritten.size >= WRITE_BYTES) {
    DK_TRY(dk_spool_append(run->spool, dk_buffer_bytes(&run->unwritten), error));
    run->unwritten.size = 0;
  }
  dk_buffer_put_sized(&run->unwritten, key);
  dk_buffer_put_sized(&run->unwritten, value);
  dk_buffer_put_uint32(&run->unwritten, checksum_of(key, value));
  return DK_OK;
}

static dk_status spill(dk_sorter *sorter, dk_error *error) {
  spilling run = {&sorter->spool};
  const dk_status status = walk_memory(sorter, spill_record, &run, error);
  DK_AUTO_BUFFER rest = run.unwritten;
  DK_TRY(status);
  DK_TRY(dk_spool_append(&sorter->spool, dk_buffer_bytes(&rest), error));
  *DK_BUFFER_PUSH(&sorter->run_ends, size_t) = sorter->spool.contents.size;
  sorter->records.size = sorter->items.size = 0;
  return DK_OK;
}

dk_status dk_sorter_add(dk_sorter *sorter, dk_bytes key, dk_bytes value, dk_error *error) {
  /* Sorting takes a copy of the items. */
  const bool full = sorter->records.size + 2 * sorter->items.size >= sorter->run_bytes;
  DK_TRY(full ? spill(sorter, error) : DK_OK);
  DK_BUFFER_PUSH(&sorter->items, dk_sort_item)->payload = sorter->records.size;
  dk_buffer_put_sized(&sorter->records, key);
  dk_buffer_put_sized(&sorter->records, value);
  return DK_OK;
}

typedef struct {
  dk_bytes key; /* of its next record */
  dk_reader rest;
} run;

/* Earlier runs lie at lower addresses. */
static bool comes_first(const run *a, const run *b) {
  const int order = dk_bytes_compare(a->key, b->key);
  return order < 0 || (order == 0 && a->key.data < b->key.data);
}

static void sift_down(run *heap, size_t count, size_t parent) {
  const run sinking = heap[parent];
  for (size_t child = 2 * parent + 1; child < count; parent = child, child = 2 * child + 1) {
    child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
    if (comes_first(&sinking, &heap[child])) {
      break;
    }
    heap[parent] = heap[child];
  }
  heap[parent] = sinking;
}

static dk_status merge_runs(const dk_sorter *sorter, dk_record_visitor *visit, void *context,
                            dk_error *error) {
  const size_t *ends = DK_BUFFER_ITEMS(&sorter->run_ends, size_t);
  size_t count = DK_BUFFER_COUNT(&sorter->run_ends, size_t);
  DK_AUTO_FREE run *heap = dk_allocate(count, sizeof *heap);
  for (size_t i = count; i-- > 0;) {
    const size_t start = i == 0 ? 0 : ends[i - 1];
    heap[i].rest = dk_reader_of(dk_bytes_of(sorter->spool.contents.data + start, ends[i] - start));
    heap[i].key = dk_read_sized(&heap[i].rest);
    sift_down(heap, count, i);
  }
  while (count > 0) {
    const dk_bytes value = dk_read_sized(&heap->rest);
    if (dk_read_uint32(&heap->rest) != checksum_of(heap->key, value)) {
      return dk_fail(error, DK_IO, "a temporary file in %s did not read back as it was written",
                     sorter->spool.folder->path);
    }
    DK_TRY(visit(context, heap->key, value, error));
    if (heap->rest.rest.size > 0) {
      heap->key = dk_read_sized(&heap->rest);
    } else {
      *heap = heap[--count];
    }
    sift_down(heap, count, 0);
  }
  return DK_OK;
}

dk_status dk_sorter_walk(dk_sorter *sorter, dk_record_visitor *visit, void *context,
                         dk_error *error) {
  if (sorter->run_ends.size == 0) {
    return walk_memory(sorter, visit, context, error);
  }
  DK_TRY(spill(sorter, error));
  dk_buffer_free(&sorter->records);
  dk_buffer_free(&sorter->items);
  DK_TRY(dk_spool_map(&sorter->spool, error));
  return merge_runs(sorter, visit, context, error);
}

void dk_sorter_free(dk_sorter *sorter) {
  dk_spool_free(&sorter->spool);
  dk_buffer_free(&sorter->run_ends);
  dk_buffer_free(&sorter->records);
  dk_buffer_free(&sorter->items);
}
