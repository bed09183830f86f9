/* Some of a dimension's attributes, by position. Zeroed is empty. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

constexpr int DK_MAX_ATTRIBUTES = 256;

typedef struct {
  uint64_t words[DK_MAX_ATTRIBUTES / 64];
} dk_attribute_set;

static inline bool dk_set_has(const dk_attribute_set *set, size_t position) {
  return (set->words[position / 64] >> (position % 64)) & 1;
}

static inline void dk_set_add(dk_attribute_set *set, size_t position) {
  set->words[position / 64] |= (uint64_t)1 << (position % 64);
}

static inline bool dk_set_is_empty(dk_attribute_set set) {
  return (set.words[0] | set.words[1] | set.words[2] | set.words[3]) == 0;
}

static inline bool dk_set_equal(const dk_attribute_set *a, const dk_attribute_set *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

static inline dk_attribute_set dk_set_union(dk_attribute_set a, dk_attribute_set b) {
  for (size_t i = 0; i < DK_LENGTH(a.words); i++) {
    a.words[i] |= b.words[i];
  }
  return a;
}

static inline dk_attribute_set dk_set_without(dk_attribute_set a, dk_attribute_set b) {
  for (size_t i = 0; i < DK_LENGTH(a.words); i++) {
    a.words[i] &= ~b.words[i];
  }
  return a;
}

static inline dk_attribute_set dk_set_shared(dk_attribute_set a, dk_attribute_set b) {
  return dk_set_without(a, dk_set_without(a, b));
}

/* A sized bitmap, without the zeros at its end. */
static inline void dk_set_put(dk_buffer *out, const dk_attribute_set *set) {
  size_t words = DK_LENGTH(set->words);
  while (words > 0 && set->words[words - 1] == 0) {
    words--;
  }
  const size_t unused = words == 0 ? 0 : (size_t)__builtin_clzll(set->words[words - 1]) / 8;
  dk_buffer_put_sized(out, dk_bytes_of(set, words * sizeof *set->words - unused));
}

static inline dk_attribute_set dk_set_read(dk_reader *reader) {
  dk_attribute_set set = {};
  const dk_bytes bitmap = dk_read_sized(reader);
  if (bitmap.size > sizeof set) {
    dk_reader_fail(reader);
  } else {
    memcpy(&set, bitmap.data, bitmap.size);
  }
  return set;
}
