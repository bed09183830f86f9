#include "base/sort.h"

#include "base/memory.h"
#include "base/reader.h"

constexpr int SHORT_RUN = 24;
constexpr int MAX_DIGIT_BITS = 11;

static void insertion_sort(dk_sort_item *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    const dk_sort_item item = items[i];
    size_t place = i;
    for (; place > 0 && items[place - 1].key > item.key; place--) {
      items[place] = items[place - 1];
    }
    items[place] = item;
  }
}

/* The bits in which keys differ, or 0 if they are in order already. */
static uint64_t unsorted_bits(const dk_sort_item *items, size_t count) {
  uint64_t differing = 0;
  uint64_t descents = 0;
  for (size_t i = 1; i < count; i++) {
    differing |= items[i].key ^ items[0].key;
    descents |= items[i].key < items[i - 1].key;
  }
  return descents ? differing : 0;
}

/* Most significant digit first, starting at the highest bit that differs. */
static void radix_sort(dk_sort_item *items, size_t count, dk_sort_item *scratch) {
  if (count <= SHORT_RUN) {
    insertion_sort(items, count);
    return;
  }
  const uint64_t differing = unsorted_bits(items, count);
  if (differing == 0) {
    return;
  }
  const int digit_bits = DK_MIN(64 - __builtin_clzll(count), MAX_DIGIT_BITS);
  const int shift = DK_MAX(64 - __builtin_clzll(differing) - digit_bits, 0);
  const size_t mask = ((size_t)1 << digit_bits) - 1;
  size_t places[(1 << MAX_DIGIT_BITS) + 1];
  memset(places, 0, (mask + 2) * sizeof *places);
  for (size_t i = 0; i < count; i++) {
    places[((items[i].key >> shift) & mask) + 1]++;
  }
  for (size_t digit = 1; digit <= mask; digit++) {
    places[digit] += places[digit - 1];
  }
  for (size_t i = 0; i < count; i++) {
    scratch[places[(items[i].key >> shift) & mask]++] = items[i];
  }
  memcpy(items, scratch, count * sizeof *items);
  for (size_t digit = 0, start = 0; digit <= mask; start = places[digit++]) {
    if (places[digit] - start > 1) {
      radix_sort(items + start, places[digit] - start, scratch);
    }
  }
}

void dk_sort(dk_sort_item *items, size_t count) {
  DK_AUTO_FREE dk_sort_item *scratch = dk_reallocate(nullptr, count * sizeof *items);
  radix_sort(items, count, scratch);
}

/* Makes each key the eight bytes at `depth`. Returns whether any string reaches so far. */
static bool load_keys(dk_sort_item *items, size_t count, dk_bytes heap, size_t depth) {
  bool any = false;
  for (size_t i = 0; i < count; i++) {
    __builtin_prefetch(heap.data + items[DK_MIN(i + 8, count - 1)].payload);
    dk_reader reader = dk_reader_of(dk_bytes_after(heap, items[i].payload));
    const dk_bytes string = dk_read_sized(&reader);
    uint64_t big = 0;
    if (string.size >= depth + sizeof big) {
      memcpy(&big, string.data + depth, sizeof big);
    } else if (string.size > depth) {
      memcpy(&big, string.data + depth, string.size - depth);
    }
    any |= string.size > depth;
    items[i].key = be64toh(big);
  }
  return any;
}

static void sort_from(dk_sort_item *items, size_t count, dk_bytes heap, size_t depth,
                      dk_sort_item *scratch) {
  if (!load_keys(items, count, heap, depth)) {
    return;
  }
  radix_sort(items, count, scratch);
  for (size_t start = 0, end = 1; start < count; start = end++) {
    while (end < count && items[end].key == items[start].key) {
      end++;
    }
    if (end - start > 1) {
      sort_from(items + start, end - start, heap, depth + sizeof(uint64_t), scratch);
    }
  }
}

void dk_sort_strings(dk_sort_item *items, size_t count, dk_bytes heap) {
  DK_AUTO_FREE dk_sort_item *scratch = dk_reallocate(nullptr, count * sizeof *items);
  sort_from(items, count, heap, 0, scratch);
}
