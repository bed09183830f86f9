/* Entries lie end to end in chunks: a varint of the key's size and the id's form, the key, and the
 * id. Each of eight shards is a table with linear probing, whose slots hold 29 bits of the hash and
 * an entry's position. Those bits alone say where a slot belongs, in the same order at any
 * capacity, so a shard grows in one sequential pass.
 *
 * A key that changes gets a new entry, which takes over its slot and links to the old one. Until
 * the new one is published, readers follow that link. */
#include "keystore/dimension/index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

constexpr int SHARD_BITS = 3;
constexpr int SHARDS = 1 << SHARD_BITS;
constexpr int POSITION_BITS = 35;
constexpr uint64_t POSITION_MASK = ((uint64_t)1 << POSITION_BITS) - 1;
constexpr size_t LINK_BYTES = (POSITION_BITS + 7) / 8;
constexpr size_t CHUNK_BYTES = DK_HUGE_PAGE;
/* Just too small for a huge page, so that a small dimension stays small. */
constexpr size_t FIRST_CHUNK_BYTES = CHUNK_BYTES - 64 * DK_KIB;
constexpr size_t STRETCH_BYTES = 64 * DK_KIB;
/* Less than this comes from the heap: a store may have more indexes than a process has mappings. */
constexpr size_t MAPPED_FROM_BYTES = 64 * DK_KIB;
/* What malloc adds to an allocation. It matters for an index of a few keys. */
constexpr size_t HEAP_OVERHEAD_BYTES = 16;
/* The tables of an index of a few keys. */
constexpr size_t TINY_CAPACITY = 5;
/* Keys whose memory is fetched together. */
constexpr int GROUP = 64;

typedef _Atomic uint64_t slot;

typedef struct {
  slot *slots;
  size_t capacity;
} table;

/* Entries mostly come in order of id, so most ids are near the first of their stretch. */
typedef enum {
  ID_NEAR,   /* two bytes, counted from that */
  ID_NARROW, /* four bytes */
  ID_WIDE,   /* eight, and then the link: the position of the entry that it replaced, or 0 */
  ID_FORMS,
} id_form;

typedef struct {
  uint8_t *memory;
  uint64_t first_ids[CHUNK_BYTES / STRETCH_BYTES];
} entry_chunk;

struct dk_index {
  pthread_rwlock_t lock; /* held to read, and to replace `chunks` or a table */
  uint64_t seed;
  table tables[SHARDS];
  entry_chunk *chunks;
  _Atomic uint64_t published;
  atomic_size_t bytes;
  atomic_size_t *account;
  /* The writer's own. */
  size_t room[SHARDS];
  size_t chunk_count;
  size_t first_chunk_bytes; /* it grows up to FIRST_CHUNK_BYTES */
  uint64_t position;
  uint64_t chunk_end;
  uint64_t stretch_end;
};

static void add_bytes(dk_index *index, size_t difference) {
  atomic_fetch_add(&index->bytes, difference);
  if (index->account != nullptr) {
    atomic_fetch_add(index->account, difference);
  }
}

static size_t keys_that_fit(size_t capacity) {
  return capacity / 5 * 4;
}

static void *take_memory(size_t size) {
  return size < MAPPED_FROM_BYTES ? dk_allocate(1, size) : dk_map_pages(size);
}

static void release_memory(void *memory, size_t size) {
  if (size < MAPPED_FROM_BYTES) {
    free(memory);
  } else {
    dk_unmap_pages(memory, size);
  }
}

static table new_table(dk_index *index, size_t capacity) {
  add_bytes(index, capacity * sizeof(slot));
  return (table){.slots = take_memory(capacity * sizeof(slot)), .capacity = capacity};
}

static void free_table(dk_index *index, table old) {
  add_bytes(index, -(old.capacity * sizeof(slot)));
  release_memory(old.slots, old.capacity * sizeof(slot));
}

/* Unequal, so that the shards do not all grow within one request. */
static size_t capacity_for(size_t keys, size_t shard) {
  const size_t least = keys / SHARDS * 13 / 10 + 32;
  return least + least * shard / 32;
}

dk_index *dk_index_new(size_t expected_keys, atomic_size_t *account) {
  dk_index *index = dk_allocate(1, sizeof *index);
  dk_rwlock_init(&index->lock);
  dk_random_fill(&index->seed, sizeof index->seed);
  index->account = account;
  add_bytes(index, sizeof *index + (1 + SHARDS) * HEAP_OVERHEAD_BYTES);
  const bool is_tiny = expected_keys <= keys_that_fit(TINY_CAPACITY) * SHARDS / 2;
  for (size_t shard = 0; shard < SHARDS; shard++) {
    const size_t capacity = is_tiny ? TINY_CAPACITY : capacity_for(expected_keys, shard);
    index->tables[shard] = new_table(index, capacity);
    index->room[shard] = keys_that_fit(capacity);
  }
  return index;
}

void dk_index_free(dk_index *index) {
  if (index == nullptr) {
    return;
  }
  for (size_t shard = 0; shard < SHARDS; shard++) {
    free_table(index, index->tables[shard]);
  }
  for (size_t chunk = 0; chunk < index->chunk_count; chunk++) {
    release_memory(index->chunks[chunk].memory,
                   chunk == 0 ? index->first_chunk_bytes : CHUNK_BYTES);
  }
  add_bytes(index, -atomic_load(&index->bytes));
  free(index->chunks);
  free(index);
}

size_t dk_index_bytes(const dk_index *index) {
  return atomic_load(&index->bytes);
}

size_t dk_index_estimate_bytes(uint64_t keys, uint64_t key_bytes) {
  return keys * 17 + key_bytes;
}

/* The low bits of a hash pick its shard, and the high bits are those that its slot keeps. */
static inline size_t shard_of(uint64_t hash) {
  return hash % SHARDS;
}

static inline size_t home_of(const table *shard, uint64_t hash) {
  return ((hash >> POSITION_BITS) * shard->capacity) >> (64 - POSITION_BITS);
}

static inline size_t following(const table *shard, size_t place) {
  return place + 1 == shard->capacity ? 0 : place + 1;
}

static inline const uint8_t *entry_of(const dk_index *index, uint64_t content) {
  const uint64_t position = content & POSITION_MASK;
  return index->chunks[position / CHUNK_BYTES].memory + position % CHUNK_BYTES;
}

static inline uint64_t *first_id_of(const dk_index *index, uint64_t content) {
  const uint64_t position = content & POSITION_MASK;
  return &index->chunks[position / CHUNK_BYTES].first_ids[position % CHUNK_BYTES / STRETCH_BYTES];
}

/* Moves `*place` on to the first slot that is empty or agrees with the hash, and returns that. */
static inline uint64_t next_candidate(const table *shard, uint64_t hash, size_t *place) {
  for (;; *place = following(shard, *place)) {
    const uint64_t content = atomic_load_explicit(&shard->slots[*place], memory_order_acquire);
    if (content == 0 || (content ^ hash) <= POSITION_MASK) {
      return content;
    }
  }
}

#define DIFFERENCE(type, a, b, offset)                                                             \
  (*(const type *)((a) + (offset)) ^ *(const type *)((b) + (offset)))
typedef uint64_t __attribute__((aligned(1), may_alias)) eight_bytes;
typedef uint32_t __attribute__((aligned(1), may_alias)) four_bytes;

/* memcmp reads 32 bytes at once, and so waits for a cache line that was not prefetched. */
static inline bool same_bytes(const uint8_t *a, const uint8_t *b, size_t size) {
  if (size < 4) {
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
  }
  if (size < 8) {
    return (DIFFERENCE(four_bytes, a, b, 0) | DIFFERENCE(four_bytes, a, b, size - 4)) == 0;
  }
  uint64_t difference = DIFFERENCE(eight_bytes, a, b, size - 8);
  for (size_t offset = 0; offset + 8 < size; offset += 8) {
    difference |= DIFFERENCE(eight_bytes, a, b, offset);
  }
  return difference == 0;
}

static inline size_t entry_max_bytes(dk_bytes key) {
  return DK_VARINT_MAX_BYTES + key.size + sizeof(int64_t) + LINK_BYTES;
}

/* The entry's id if it holds `key`, else DK_NO_ID. */
static inline int64_t match(const dk_index *index, uint64_t content, dk_bytes key) {
  const uint8_t *entry = entry_of(index, content);
  size_t header = *entry & 0x7f;
  for (unsigned shift = 7; *entry++ >= 0x80; shift += 7) {
    header |= (size_t)(*entry & 0x7f) << shift;
  }
  const size_t form = header - key.size * ID_FORMS;
  if (form >= ID_FORMS || !same_bytes(entry, key.data, key.size)) {
    return DK_NO_ID;
  }
  if (form == ID_NEAR) {
    uint16_t distance;
    memcpy(&distance, entry + key.size, sizeof distance);
    return (int64_t)(*first_id_of(index, content) + distance);
  }
  if (form == ID_NARROW) {
    uint32_t narrow;
    memcpy(&narrow, entry + key.size, sizeof narrow);
    return narrow;
  }
  int64_t wide;
  memcpy(&wide, entry + key.size, sizeof wide);
  return wide;
}

/* Moves `*place` on to the key's slot, or to the empty one that it would take. */
static inline int64_t probe(const dk_index *index, dk_bytes key, uint64_t hash, size_t *place,
                            uint64_t *content) {
  const table *shard = &index->tables[shard_of(hash)];
  for (; (*content = next_candidate(shard, hash, place)) != 0; *place = following(shard, *place)) {
    const int64_t id = match(index, *content, key);
    if (id != DK_NO_ID) {
      return id;
    }
  }
  return DK_NO_ID;
}

/* The id that the key had when the writer was at `end`. `content` leads to its latest entry. */
[[gnu::cold]] static int64_t id_as_of(const dk_index *index, uint64_t content, dk_bytes key,
                                      uint64_t end) {
  uint64_t position = content & POSITION_MASK;
  while (position >= end && position != 0) {
    dk_reader entry = dk_reader_of(dk_bytes_of(entry_of(index, position), entry_max_bytes(key)));
    position = 0;
    if (dk_read_varint(&entry) % ID_FORMS == ID_WIDE) {
      dk_read_bytes(&entry, key.size + sizeof(int64_t));
      dk_read_into(&entry, &position, LINK_BYTES);
    }
  }
  return position == 0 ? DK_NO_ID : match(index, position, key);
}

static inline void hash_group(const dk_index *index, const dk_bytes *keys, size_t count,
                              uint64_t *hashes) {
  for (size_t i = 0; i < count; i++) {
    hashes[i] = XXH3_64bits_withSeed(keys[i].data, keys[i].size, index->seed);
    const table *shard = &index->tables[shard_of(hashes[i])];
    const slot *home = &shard->slots[home_of(shard, hashes[i])];
    __builtin_prefetch(home);
    __builtin_prefetch(home + 3);
  }
}

static size_t find_group(const dk_index *index, const dk_bytes *keys, size_t count, uint64_t end,
                         int64_t *ids) {
  uint64_t hashes[GROUP];
  size_t places[GROUP];
  hash_group(index, keys, count, hashes);
  for (size_t i = 0; i < count; i++) {
    const table *shard = &index->tables[shard_of(hashes[i])];
    places[i] = home_of(shard, hashes[i]);
    const uint64_t content = next_candidate(shard, hashes[i], &places[i]);
    if (content != 0) {
      __builtin_prefetch(entry_of(index, content));
      __builtin_prefetch(entry_of(index, content) + keys[i].size + sizeof(uint16_t));
      __builtin_prefetch(first_id_of(index, content));
    }
  }
  size_t found = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t content = 0;
    const int64_t id =
        keys[i].data == nullptr ? DK_NO_ID : probe(index, keys[i], hashes[i], &places[i], &content);
    ids[i] = (content & POSITION_MASK) < end ? id : id_as_of(index, content, keys[i], end);
    found += ids[i] >= DK_LOWEST_ID;
  }
  return found;
}

size_t dk_index_find(dk_index *index, const dk_bytes *keys, size_t count, dk_view view,
                     int64_t *ids) {
  DK_READ_LOCK(&index->lock);
  const uint64_t end = view == DK_VIEW_PENDING ? UINT64_MAX : atomic_load(&index->published);
  size_t found = 0;
  for (size_t start = 0; start < count; start += GROUP) {
    found += find_group(index, keys + start, DK_MIN(count - start, GROUP), end, ids + start);
  }
  return found;
}

static void grow(dk_index *index, size_t shard) {
  const table old = index->tables[shard];
  /* Fast while memory is cheap, then in steps that waste little. */
  const size_t step = old.capacity < DK_MIB ? old.capacity : old.capacity / 4;
  const table larger = new_table(index, DK_MAX(old.capacity + step, capacity_for(0, shard)));
  for (size_t from = 0; from < old.capacity; from++) {
    const uint64_t content = atomic_load_explicit(&old.slots[from], memory_order_relaxed);
    if (content != 0) {
      size_t place = home_of(&larger, content);
      while (atomic_load_explicit(&larger.slots[place], memory_order_relaxed) != 0) {
        place = following(&larger, place);
      }
      atomic_store_explicit(&larger.slots[place], content, memory_order_relaxed);
    }
  }
  index->room[shard] += keys_that_fit(larger.capacity) - keys_that_fit(old.capacity);
  {
    DK_WRITE_LOCK(&index->lock);
    index->tables[shard] = larger;
  }
  free_table(index, old);
}

static void add_chunk(dk_index *index, size_t size) {
  const size_t chunk = index->chunk_count++;
  DK_ASSERT(index->chunk_count * CHUNK_BYTES <= POSITION_MASK);
  uint8_t *memory = take_memory(size);
  add_bytes(index, sizeof *index->chunks + 2 * HEAP_OVERHEAD_BYTES);
  index->position = chunk * CHUNK_BYTES + 1; /* so that no slot in use is 0 */
  index->chunk_end = chunk * CHUNK_BYTES + size;
  DK_WRITE_LOCK(&index->lock);
  index->chunks = dk_reallocate(index->chunks, index->chunk_count * sizeof *index->chunks);
  index->chunks[chunk].memory = memory;
}

static void move_first_chunk(dk_index *index, size_t size) {
  uint8_t *old = index->chunks[0].memory;
  uint8_t *larger = memcpy(take_memory(size), old, index->position);
  {
    DK_WRITE_LOCK(&index->lock);
    index->chunks[0].memory = larger;
  }
  release_memory(old, index->first_chunk_bytes);
  index->chunk_end = size;
}

[[gnu::cold]] static void make_room(dk_index *index, size_t entry_bytes) {
  if (index->first_chunk_bytes == FIRST_CHUNK_BYTES) {
    add_chunk(index, CHUNK_BYTES);
    return;
  }
  const size_t wanted = 2 * (index->position + entry_bytes);
  const size_t size = wanted < MAPPED_FROM_BYTES ? wanted : FIRST_CHUNK_BYTES;
  if (index->chunk_count == 0) {
    add_chunk(index, size);
  } else {
    move_first_chunk(index, size);
  }
  index->first_chunk_bytes = size;
}

/* Mapped memory takes room only once it is written. */
static size_t entries_bytes(const dk_index *index) {
  return index->chunk_end < MAPPED_FROM_BYTES ? index->chunk_end : index->position;
}

/* Returns the new entry's position. `replaced` is that of the key's last entry, or 0. */
static inline uint64_t append_entry(dk_index *index, dk_bytes key, int64_t id, uint64_t replaced) {
  if (index->position + entry_max_bytes(key) > index->chunk_end) {
    make_room(index, entry_max_bytes(key));
  }
  const uint64_t position = index->position;
  uint64_t *first_id = first_id_of(index, position);
  if (position >= index->stretch_end) {
    *first_id = (uint64_t)id;
    index->stretch_end = position - position % STRETCH_BYTES + STRETCH_BYTES;
  }
  const uint64_t distance = (uint64_t)id - *first_id;
  id_form form = ID_WIDE;
  if (replaced == 0 && distance <= UINT16_MAX) {
    form = ID_NEAR;
  } else if (replaced == 0 && (uint64_t)id <= UINT32_MAX) {
    form = ID_NARROW;
  }
  const uint64_t stored = form == ID_NEAR ? distance : (uint64_t)id;
  uint8_t *start = (uint8_t *)entry_of(index, position);
  uint8_t *out = dk_write_varint(start, key.size * ID_FORMS + form);
  memcpy(out, key.data, key.size);
  memcpy(out + key.size, &stored, sizeof stored);
  index->position += (size_t)(out - start) + key.size + (sizeof(uint16_t) << form);
  if (form == ID_WIDE) {
    memcpy(out + key.size + sizeof stored, &replaced, LINK_BYTES);
    index->position += LINK_BYTES;
  }
  return position;
}

/* Gives the key `id`, but with `keep` returns the id that it has, if any. */
static inline int64_t insert(dk_index *index, dk_bytes key, uint64_t hash, int64_t id, bool keep) {
  const size_t shard = shard_of(hash);
  if (index->room[shard] == 0) {
    grow(index, shard);
  }
  size_t place = home_of(&index->tables[shard], hash);
  uint64_t content = 0;
  const int64_t present = probe(index, key, hash, &place, &content);
  if (keep && present >= DK_LOWEST_ID) {
    return present;
  }
  index->room[shard] -= content == 0;
  content = (hash & ~POSITION_MASK) | append_entry(index, key, id, content & POSITION_MASK);
  atomic_store_explicit(&index->tables[shard].slots[place], content, memory_order_release);
  return id;
}

void dk_index_assign(dk_index *index, const dk_bytes *keys, size_t count, int64_t *last_id,
                     int64_t *ids) {
  const uint64_t before = entries_bytes(index);
  uint64_t hashes[GROUP];
  for (size_t i = 0; i < count; i++) {
    if (i % GROUP == 0) {
      hash_group(index, keys + i, DK_MIN(count - i, GROUP), hashes);
    }
    if (ids[i] == DK_NO_ID) {
      const int64_t next = (int64_t)((uint64_t)*last_id + 1);
      ids[i] = insert(index, keys[i], hashes[i % GROUP], next, true);
      *last_id = ids[i] == next ? next : *last_id;
    }
  }
  add_bytes(index, entries_bytes(index) - before);
}

void dk_index_put(dk_index *index, const dk_bytes *keys, const int64_t *ids, size_t count) {
  const uint64_t before = entries_bytes(index);
  uint64_t hashes[GROUP];
  for (size_t i = 0; i < count; i++) {
    if (i % GROUP == 0) {
      hash_group(index, keys + i, DK_MIN(count - i, GROUP), hashes);
    }
    insert(index, keys[i], hashes[i % GROUP], ids[i], false);
  }
  add_bytes(index, entries_bytes(index) - before);
}

uint64_t dk_index_position(const dk_index *index) {
  return index->position;
}

void dk_index_publish(dk_index *index, uint64_t position) {
  atomic_store(&index->published, position);
}
