/* Many allocations that are freed together. A zeroed dk_arena is empty. One thread at a time. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

typedef struct {
  struct dk_arena_chunk *chunks;
  size_t used_bytes; /* handed out since the last reset */
} dk_arena;

#define DK_AUTO_ARENA DK_CLEANUP(dk_arena_free) dk_arena

/* Not zeroed; aligned for any type. */
void *dk_arena_take(dk_arena *arena, size_t size) __attribute__((returns_nonnull));
/* Zeroed. */
void *dk_arena_allocate(dk_arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
#define DK_ARENA_NEW(arena, type, count) ((type *)dk_arena_allocate(arena, count, sizeof(type)))

/* Makes room for just `size` more bytes, as `used_bytes` counts them, where a usual chunk would
 * waste too much. */
void dk_arena_reserve(dk_arena *arena, size_t size);

/* The copy is followed by a NUL, which its size leaves out. */
dk_bytes dk_arena_copy(dk_arena *arena, dk_bytes bytes);
char *dk_arena_copy_string(dk_arena *arena, const char *text);

/* Voids every allocation, but keeps a few megabytes for the next ones. */
void dk_arena_reset(dk_arena *arena);
void dk_arena_free(dk_arena *arena);
