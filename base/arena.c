#include "base/arena.h"

#include "base/error.h"

#include <sanitizer/asan_interface.h>
#include <stdckdint.h>

constexpr size_t FIRST_CHUNK_BYTES = 4 * DK_KIB;
constexpr size_t KEPT_BYTES = 4 * DK_MIB;

struct dk_arena_chunk {
  struct dk_arena_chunk *next;
  size_t capacity;
  size_t used;
  alignas(max_align_t) uint8_t memory[];
};

static void add_chunk(dk_arena *arena, size_t capacity) {
  struct dk_arena_chunk *chunk = dk_reallocate(nullptr, sizeof *chunk + capacity);
  *chunk = (struct dk_arena_chunk){.next = arena->chunks, .capacity = capacity};
  ASAN_POISON_MEMORY_REGION(chunk->memory, capacity);
  arena->chunks = chunk;
}

void dk_arena_reserve(dk_arena *arena, size_t size) {
  add_chunk(arena, size);
}

void *dk_arena_take(dk_arena *arena, size_t size) {
  const size_t padded = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (arena->chunks == nullptr || arena->chunks->capacity - arena->chunks->used < padded) {
    const size_t growth = DK_MIN(arena->used_bytes, KEPT_BYTES) + FIRST_CHUNK_BYTES;
    add_chunk(arena, DK_MAX(padded, growth));
  }
  uint8_t *memory = arena->chunks->memory + arena->chunks->used;
  arena->chunks->used += padded;
  arena->used_bytes += padded;
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  return memory;
}

void *dk_arena_allocate(dk_arena *arena, size_t count, size_t size) {
  size_t total = 0;
  DK_ASSERT(!ckd_mul(&total, count, size));
  return memset(dk_arena_take(arena, total), 0, total);
}

dk_bytes dk_arena_copy(dk_arena *arena, dk_bytes bytes) {
  uint8_t *copy = dk_arena_take(arena, bytes.size + 1);
  if (bytes.size > 0) {
    memcpy(copy, bytes.data, bytes.size);
  }
  copy[bytes.size] = 0;
  return dk_bytes_of(copy, bytes.size);
}

char *dk_arena_copy_string(dk_arena *arena, const char *text) {
  return (char *)dk_arena_copy(arena, dk_bytes_of_string(text)).data;
}

void dk_arena_reset(dk_arena *arena) {
  struct dk_arena_chunk *chunk = arena->chunks;
  if (chunk == nullptr) {
    return;
  }
  if (chunk->next == nullptr && chunk->capacity <= KEPT_BYTES) {
    ASAN_POISON_MEMORY_REGION(chunk->memory, chunk->used);
    chunk->used = 0;
    arena->used_bytes = 0;
    return;
  }
  /* One chunk that holds a round like the last, so that steady use allocates nothing. */
  const size_t capacity = DK_MIN(arena->used_bytes + arena->used_bytes / 4, KEPT_BYTES);
  dk_arena_free(arena);
  add_chunk(arena, capacity);
}

void dk_arena_free(dk_arena *arena) {
  while (arena->chunks != nullptr) {
    struct dk_arena_chunk *next = arena->chunks->next;
    free(arena->chunks);
    arena->chunks = next;
  }
  arena->used_bytes = 0;
}
