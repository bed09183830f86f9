/* Times in microseconds since 1970, with two infinities, and their short encoding. */
#pragma once

#include "base/reader.h"
#include "keystore/codec/calendar.h"

constexpr int64_t DK_BEGINNING = INT64_MIN;
constexpr int64_t DK_FOREVER = INT64_MAX;

static inline bool dk_instant_is_finite(int64_t time) {
  return time != DK_BEGINNING && time != DK_FOREVER;
}

/* A varint: 0 or 1 for the infinities, else 2 + 4 * zigzag(count) + unit, where `time` lies that
 * many days, seconds, milliseconds or microseconds after `base`, which is finite. */
static inline void dk_instant_put(dk_buffer *out, int64_t time, int64_t base) {
  if (!dk_instant_is_finite(time)) {
    dk_buffer_put_byte(out, time == DK_FOREVER);
    return;
  }
  const int64_t span = (int64_t)((uint64_t)time - (uint64_t)base);
  const uint64_t code = span % DK_DAY == 0           ? dk_zigzag(span / DK_DAY) * 4
                        : span % DK_SECOND == 0      ? dk_zigzag(span / DK_SECOND) * 4 + 1
                        : span % DK_MILLISECOND == 0 ? dk_zigzag(span / DK_MILLISECOND) * 4 + 2
                                                     : dk_zigzag(span) * 4 + 3;
  dk_buffer_put_varint(out, code + 2);
}

static inline int64_t dk_instant_read(dk_reader *reader, int64_t base) {
  static const uint64_t units[] = {DK_DAY, DK_SECOND, DK_MILLISECOND, 1};
  const uint64_t code = dk_read_varint(reader);
  if (code < 2) {
    return code == 0 ? DK_BEGINNING : DK_FOREVER;
  }
  return (int64_t)((uint64_t)base + (uint64_t)dk_unzigzag((code - 2) / 4) * units[(code - 2) % 4]);
}
