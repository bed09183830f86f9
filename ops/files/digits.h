/* Integers in decimal, for the loops that write millions of ids. */
#pragma once

#include "base/bytes.h"

constexpr int DK_DIGITS_MAX_BYTES = 24;

/* The eight digits of a number below 10^8, the first in the lowest byte. Each step halves the
 * groups of digits, and divides all of them with one multiplication. */
static inline uint64_t dk_eight_digits(uint32_t number) {
  const uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
  const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
  const uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
  const uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000fU;
  return tens | (pairs - tens * 10) << 8;
}

static inline uint8_t *dk_write_digit_group(uint8_t *out, uint32_t number, bool is_first) {
  const uint64_t digits = dk_eight_digits(number);
  const int zero_bits = is_first ? __builtin_ctzll(digits | (uint64_t)1 << 56) & ~7 : 0;
  const uint64_t text = (digits | 0x3030303030303030U) >> zero_bits;
  memcpy(out, &text, sizeof text);
  return out + sizeof text - zero_bits / 8;
}

/* `out` has room for DK_DIGITS_MAX_BYTES. Returns the end of the number. */
static inline uint8_t *dk_write_digits(uint8_t *out, int64_t number) {
  const uint64_t group = 100000000;
  if (__builtin_expect((uint64_t)number < group, 1)) {
    return dk_write_digit_group(out, (uint32_t)number, true);
  }
  const uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
  *out = '-';
  out += number < 0;
  if (magnitude >= group * group) {
    out = dk_write_digit_group(out, (uint32_t)(magnitude / group / group), true);
  }
  if (magnitude >= group) {
    out =
        dk_write_digit_group(out, (uint32_t)(magnitude / group % group), magnitude < group * group);
  }
  return dk_write_digit_group(out, (uint32_t)(magnitude % group), magnitude < group);
}
