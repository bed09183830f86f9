/* The live versions of the members among 32 consecutive ids, laid out for lookups in one block of
 * memory that never changes. */
#pragma once

#include "keystore/history/member.h"

constexpr int DK_CHUNK_BITS = 5;
constexpr int DK_CHUNK_IDS = 1 << DK_CHUNK_BITS;

typedef struct {
  int64_t from; /* DK_BEGINNING for an inferred member */
  int64_t to;
  int64_t id;
} dk_span;

typedef struct {
  size_t bytes;
  const dk_version_row *rows; /* one for each span; NULL unless it was built with values */
  /* Where each id's spans begin. An id without an entry has none. */
  uint32_t first[DK_CHUNK_IDS + 1];
  dk_span spans[];
} dk_chunk;

static inline int64_t dk_chunk_number(int64_t id) {
  return id >> DK_CHUNK_BITS;
}

static inline size_t dk_chunk_place(int64_t id) {
  return (uint64_t)id % DK_CHUNK_IDS;
}

/* Set `with_values`, and leave the rest zero. */
typedef struct {
  bool with_values;
  uint32_t span_counts[DK_CHUNK_IDS];
  dk_buffer spans;
  dk_buffer rows; /* dk_version_row, with their values in `arena` */
  dk_arena arena;
  size_t value_bytes;
} dk_chunk_builder;

#define DK_AUTO_CHUNK_BUILDER DK_CLEANUP(dk_chunk_builder_free) dk_chunk_builder

/* Takes the members of one chunk in order of id. False if the entry is damaged. */
[[nodiscard]] bool dk_chunk_builder_add(dk_chunk_builder *builder, int64_t id, dk_bytes entry);
/* The size of the chunk so far. */
size_t dk_chunk_builder_bytes(const dk_chunk_builder *builder);
/* The caller frees the chunk. */
dk_chunk *dk_chunk_build(const dk_chunk_builder *builder);
/* Readies it for another chunk. */
void dk_chunk_builder_clear(dk_chunk_builder *builder);
void dk_chunk_builder_free(dk_chunk_builder *builder);

/* The last of the member's spans that begins at or before `time`, else its first, else NULL. */
static inline const dk_span *dk_chunk_find(const dk_chunk *chunk, int64_t member_id, int64_t time) {
  const size_t place = dk_chunk_place(member_id);
  const dk_span *span = chunk->spans + chunk->first[place];
  size_t count = chunk->first[place + 1] - chunk->first[place];
  if (count == 0) {
    return nullptr;
  }
  for (; count > 1; count -= count / 2) {
    span += span[count / 2].from <= time ? count / 2 : 0;
  }
  return span;
}
