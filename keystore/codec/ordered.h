/* The encoding whose byte order is the values' order. No value's encoding is a prefix of
 * another's, so values may follow one another and still sort part by part.
 *
 *   NULL              01
 *   int32, date       00, then 4 bytes big-endian with the sign bit flipped
 *   int64, timestamp  00, then 8 such bytes
 *   decimal           00, then 16 such bytes of its units
 *   bool              00, then 00 or 01
 *   float64           00, then its 8 bytes big-endian: all bits flipped if it is negative, else the
 *                     sign bit. -0 is written as 0, and all NaNs alike.
 *   strings           00, then the bytes with each 00 written as 00 ff, then 00 00 */
#pragma once

#include "keystore/codec/value.h"

constexpr int DK_ORDERED_VALUE = 0x00;
constexpr int DK_ORDERED_NULL = 0x01;
constexpr int DK_ORDERED_STRING_END_BYTES = 2;

/* The most that dk_ordered_write may need. */
static inline size_t dk_ordered_bound(dk_type type, const dk_value *value) {
  return dk_type_is_string(type) && value->present ? 2 * value->bytes.size + 3
                                                   : 1 + sizeof value->units;
}

/* Returns the end of what it wrote. */
uint8_t *dk_ordered_write(uint8_t *out, dk_type type, const dk_value *value);

static inline void dk_ordered_put(dk_buffer *out, dk_type type, const dk_value *value) {
  const uint8_t *end =
      dk_ordered_write(dk_buffer_reserve(out, dk_ordered_bound(type, value)), type, value);
  out->size = (size_t)(end - out->data);
}

/* A string is borrowed from the input, or from `arena` if it holds a 00. Bad bytes fail the
 * reader. */
void dk_ordered_read_to(dk_reader *reader, dk_type type, dk_arena *arena, dk_value *value);

static inline dk_value dk_ordered_read(dk_reader *reader, dk_type type, dk_arena *arena) {
  dk_value value;
  dk_ordered_read_to(reader, type, arena, &value);
  return value;
}

/* Takes one value, and returns its encoding. */
dk_bytes dk_ordered_skip(dk_reader *reader, dk_type type);
