/* The one way to read bytes. Reading past the end gives zeros and sets `failed` for good, so a
 * decoder reads all its fields and checks once. */
#pragma once

#include "base/bytes.h"

#include <endian.h>

typedef struct {
  dk_bytes rest;
  bool failed;
} dk_reader;

static inline dk_reader dk_reader_of(dk_bytes bytes) {
  return (dk_reader){.rest = bytes};
}

static inline void dk_reader_fail(dk_reader *reader) {
  reader->failed = true;
  reader->rest.size = 0;
}

/* Whether all the input was read, and no more. */
static inline bool dk_reader_finished(const dk_reader *reader) {
  return !reader->failed && reader->rest.size == 0;
}

static inline dk_bytes dk_read_bytes(dk_reader *reader, size_t size) {
  if (size > reader->rest.size) {
    dk_reader_fail(reader);
  }
  if (reader->rest.size == 0) {
    return dk_bytes_of("", 0);
  }
  const dk_bytes bytes = dk_bytes_of(reader->rest.data, size);
  reader->rest = dk_bytes_after(reader->rest, size);
  return bytes;
}

static inline void dk_read_into(dk_reader *reader, void *out, size_t size) {
  const dk_bytes bytes = dk_read_bytes(reader, size);
  if (bytes.size == size) {
    memcpy(out, bytes.data, size);
  } else {
    memset(out, 0, size);
  }
}

static inline uint8_t dk_read_byte(dk_reader *reader) {
  uint8_t byte = 0;
  dk_read_into(reader, &byte, 1);
  return byte;
}

static inline uint64_t dk_read_varint(dk_reader *reader) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = dk_read_byte(reader);
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) {
      return number;
    }
  }
  dk_reader_fail(reader);
  return 0;
}

/* A count of items that follow, each at least a byte long: it is safe to allocate by. */
static inline size_t dk_read_count(dk_reader *reader) {
  const uint64_t count = dk_read_varint(reader);
  if (count > reader->rest.size) {
    dk_reader_fail(reader);
    return 0;
  }
  return count;
}

static inline int64_t dk_unzigzag(uint64_t number) {
  return (int64_t)((number >> 1) ^ -(number & 1));
}

static inline int64_t dk_read_signed(dk_reader *reader) {
  return dk_unzigzag(dk_read_varint(reader));
}

static inline dk_bytes dk_read_sized(dk_reader *reader) {
  return dk_read_bytes(reader, dk_read_varint(reader));
}

/* Sized bytes as a C string. Fails if they do not fit. */
static inline void dk_read_string(dk_reader *reader, char *out, size_t capacity) {
  dk_bytes bytes = dk_read_sized(reader);
  if (bytes.size >= capacity) {
    dk_reader_fail(reader);
    bytes.size = 0;
  }
  memcpy(out, bytes.data, bytes.size);
  out[bytes.size] = '\0';
}

static inline uint32_t dk_read_uint32(dk_reader *reader) {
  uint32_t big = 0;
  dk_read_into(reader, &big, sizeof big);
  return be32toh(big);
}

static inline uint64_t dk_read_uint64(dk_reader *reader) {
  uint64_t big = 0;
  dk_read_into(reader, &big, sizeof big);
  return be64toh(big);
}

static inline int64_t dk_read_int64(dk_reader *reader) {
  return (int64_t)(dk_read_uint64(reader) ^ ((uint64_t)1 << 63));
}
