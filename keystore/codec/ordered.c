#include "keystore/codec/ordered.h"

#include <math.h>

constexpr int ESCAPED_ZERO = 0xff;
constexpr uint32_t SIGN_32 = (uint32_t)1 << 31;
constexpr uint64_t SIGN_64 = (uint64_t)1 << 63;

static uint8_t *write_string(uint8_t *out, dk_bytes rest) {
  while (rest.size > 0) {
    uint8_t *after_zero = memccpy(out, rest.data, 0, rest.size);
    if (after_zero == nullptr) {
      out += rest.size;
      break;
    }
    rest = dk_bytes_after(rest, (size_t)(after_zero - out));
    *after_zero = ESCAPED_ZERO;
    out = after_zero + 1;
  }
  *out++ = 0;
  *out++ = 0;
  return out;
}

static uint8_t *write_64(uint8_t *out, uint64_t bits) {
  const uint64_t big = htobe64(bits);
  return mempcpy(out, &big, sizeof big);
}

static uint64_t real_to_bits(double real) {
  const dk_value plain = {.real = isnan(real) ? NAN : real == 0 ? 0 : real};
  return plain.integer < 0 ? ~(uint64_t)plain.integer : (uint64_t)plain.integer ^ SIGN_64;
}

uint8_t *dk_ordered_write(uint8_t *out, dk_type type, const dk_value *value) {
  *out++ = value->present ? DK_ORDERED_VALUE : DK_ORDERED_NULL;
  if (!value->present) {
    return out;
  }
  switch (type) {
  case DK_INT32:
  case DK_DATE:
    return mempcpy(out, &(uint32_t){htobe32((uint32_t)value->integer ^ SIGN_32)}, 4);
  case DK_INT64:
  case DK_TIMESTAMP:
    return write_64(out, (uint64_t)value->integer ^ SIGN_64);
  case DK_FLOAT64:
    return write_64(out, real_to_bits(value->real));
  case DK_DECIMAL:
    return write_64(write_64(out, (uint64_t)(value->units >> 64) ^ SIGN_64),
                    (uint64_t)value->units);
  case DK_BOOL:
    *out = (uint8_t)value->integer;
    return out + 1;
  default:
    return write_string(out, value->bytes);
  }
}

/* Takes a string and its end, and returns it still escaped. */
static dk_bytes take_string(dk_reader *reader, size_t *zeros) {
  const dk_bytes rest = reader->rest;
  for (size_t at = 0; at < rest.size; at += 2, ++*zeros) {
    const uint8_t *zero = memchr(rest.data + at, 0, rest.size - at - 1);
    if (zero == nullptr || (zero[1] != 0 && zero[1] != ESCAPED_ZERO)) {
      break;
    }
    at = (size_t)(zero - rest.data);
    if (zero[1] == 0) {
      dk_read_bytes(reader, at + 2);
      return dk_bytes_of(rest.data, at);
    }
  }
  dk_reader_fail(reader);
  *zeros = 0;
  return dk_bytes_of("", 0);
}

/* Without an arena, it stays escaped. */
static dk_bytes read_string(dk_reader *reader, dk_arena *arena) {
  size_t zeros = 0;
  const dk_bytes escaped = take_string(reader, &zeros);
  if (zeros == 0 || arena == nullptr) {
    return escaped;
  }
  uint8_t *bytes = dk_arena_take(arena, escaped.size - zeros);
  for (size_t from = 0, to = 0; from < escaped.size; to++) {
    bytes[to] = escaped.data[from];
    from += bytes[to] == 0 ? 2 : 1;
  }
  return dk_bytes_of(bytes, escaped.size - zeros);
}

void dk_ordered_read_to(dk_reader *reader, dk_type type, dk_arena *arena, dk_value *value) {
  const uint8_t marker = dk_read_byte(reader);
  *value = (dk_value){.present = marker == DK_ORDERED_VALUE};
  if (!value->present) {
    if (marker != DK_ORDERED_NULL) {
      dk_reader_fail(reader);
    }
  } else if (dk_type_is_string(type)) {
    value->bytes = read_string(reader, arena);
  } else if (type == DK_INT32 || type == DK_DATE) {
    value->integer = (int32_t)(dk_read_uint32(reader) ^ SIGN_32);
  } else if (type == DK_BOOL) {
    value->integer = dk_read_byte(reader);
  } else {
    value->integer = dk_read_int64(reader);
    if (type == DK_FLOAT64 && value->integer < 0) {
      value->integer ^= INT64_MAX;
    } else if (type == DK_DECIMAL) {
      value->units = (__int128)((unsigned __int128)value->integer << 64 | dk_read_uint64(reader));
    }
  }
}

dk_bytes dk_ordered_skip(dk_reader *reader, dk_type type) {
  const dk_bytes start = reader->rest;
  dk_ordered_read(reader, type, nullptr);
  return dk_bytes_of(start.data, start.size - reader->rest.size);
}
