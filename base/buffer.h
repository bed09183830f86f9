/* The one way to grow bytes or an array. A zeroed dk_buffer is empty. base/reader.h reads back
 * what the put functions write. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/memory.h"

#include <endian.h>

static_assert(__BYTE_ORDER == __LITTLE_ENDIAN, "columns are little-endian on the wire");

constexpr int DK_VARINT_MAX_BYTES = 10;

typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
} dk_buffer;

#define DK_AUTO_BUFFER DK_CLEANUP(dk_buffer_free) dk_buffer

/* A buffer as an array of `type`. */
#define DK_BUFFER_PUSH(buffer, type) ((type *)dk_buffer_extend(buffer, sizeof(type)))
#define DK_BUFFER_ITEMS(buffer, type) ((type *)(buffer)->data)
#define DK_BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))

void dk_buffer_free(dk_buffer *buffer);
void dk_buffer_grow(dk_buffer *buffer, size_t more);
void dk_buffer_printf(dk_buffer *buffer, const char *format, ...) DK_PRINTF(2);

/* Makes room for `more` bytes and returns where they start; the caller adds to `size`. */
static inline uint8_t *dk_buffer_reserve(dk_buffer *buffer, size_t more) {
  if (buffer->capacity - buffer->size <= more) {
    dk_buffer_grow(buffer, more);
  }
  return buffer->data + buffer->size;
}

/* Adds `more` bytes for the caller to fill. */
static inline void *dk_buffer_extend(dk_buffer *buffer, size_t more) {
  uint8_t *start = dk_buffer_reserve(buffer, more);
  buffer->size += more;
  return start;
}

static inline dk_bytes dk_buffer_bytes(const dk_buffer *buffer) {
  return dk_bytes_of(buffer->data, buffer->size);
}

/* The contents as a C string, until the next change. */
static inline const char *dk_buffer_string(dk_buffer *buffer) {
  *dk_buffer_reserve(buffer, 1) = 0;
  return (const char *)buffer->data;
}

static inline void dk_buffer_put(dk_buffer *buffer, dk_bytes bytes) {
  if (bytes.size > 0) {
    DK_ASSERT(bytes.data != nullptr);
    memcpy(dk_buffer_extend(buffer, bytes.size), bytes.data, bytes.size);
  }
}

static inline void dk_buffer_put_byte(dk_buffer *buffer, uint8_t byte) {
  *DK_BUFFER_PUSH(buffer, uint8_t) = byte;
}

/* Seven bits a byte, low bits first. Returns the end of what it wrote. */
static inline uint8_t *dk_write_varint(uint8_t *out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) {
    *out++ = (uint8_t)(number | 0x80);
  }
  *out++ = (uint8_t)number;
  return out;
}

static inline uint64_t dk_zigzag(int64_t number) {
  return ((uint64_t)number << 1) ^ (uint64_t)(number >> 63);
}

static inline void dk_buffer_put_varint(dk_buffer *buffer, uint64_t number) {
  const uint8_t *end = dk_write_varint(dk_buffer_reserve(buffer, DK_VARINT_MAX_BYTES), number);
  buffer->size = (size_t)(end - buffer->data);
}

static inline void dk_buffer_put_signed(dk_buffer *buffer, int64_t number) {
  dk_buffer_put_varint(buffer, dk_zigzag(number));
}

/* A varint size, then the bytes. */
static inline void dk_buffer_put_sized(dk_buffer *buffer, dk_bytes bytes) {
  dk_buffer_put_varint(buffer, bytes.size);
  dk_buffer_put(buffer, bytes);
}

/* The next three are big-endian, so that bytes sort as the numbers do. */
static inline void dk_buffer_put_uint32(dk_buffer *buffer, uint32_t number) {
  const uint32_t big = htobe32(number);
  dk_buffer_put(buffer, dk_bytes_of(&big, sizeof big));
}

static inline void dk_buffer_put_uint64(dk_buffer *buffer, uint64_t number) {
  const uint64_t big = htobe64(number);
  dk_buffer_put(buffer, dk_bytes_of(&big, sizeof big));
}

static inline void dk_buffer_put_int64(dk_buffer *buffer, int64_t number) {
  dk_buffer_put_uint64(buffer, (uint64_t)number ^ ((uint64_t)1 << 63));
}
