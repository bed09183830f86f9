/* The proleptic Gregorian calendar, from the year 1 to 9999, and its ISO 8601 text. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

constexpr int64_t DK_DAY = 86400 * DK_SECOND;
constexpr int64_t DK_FIRST_DATE = -719162;
constexpr int64_t DK_LAST_DATE = 2932896;

static inline bool dk_date_in_range(int64_t days) {
  return days >= DK_FIRST_DATE && days <= DK_LAST_DATE;
}

static inline bool dk_timestamp_in_range(int64_t micros) {
  return micros >= DK_FIRST_DATE * DK_DAY && micros < (DK_LAST_DATE + 1) * DK_DAY;
}

/* Days since 1970-01-01. Returns false if there is no such day. */
bool dk_date_of(int64_t year, int64_t month, int64_t day, int64_t *days);

/* Both also write what lies out of range, as a count since 1970. */
void dk_date_format(int64_t days, dk_buffer *out);
void dk_timestamp_format(int64_t micros, dk_buffer *out);
