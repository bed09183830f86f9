/* A time zone's file, as RFC 9636 defines it, from version 2 on.
 *
 * No library serves here. glibc reads one zone for the whole process, ICU has rules of its own that
 * Debian does not update, and GLib 2.74 misreads the rule of Europe/Dublin. */
#pragma once

#include "base/reader.h"

/* When the clocks change in each year. */
typedef struct {
  enum {
    DK_CHANGE_ON_WEEKDAY,    /* Mm.w.d: `day` of the week, in `week` of `month`; 5 is the last */
    DK_CHANGE_ON_DAY,        /* n: `day` of the year, from 0 */
    DK_CHANGE_ON_JULIAN_DAY, /* Jn: the same from 1, but 29 February is not counted */
  } form;
  int64_t month;
  int64_t week;
  int64_t day;
  int64_t time; /* in seconds after that day's midnight, by the clocks before the change */
} dk_clock_change;

/* Times are seconds since 1970, and offsets are seconds east of UTC. It borrows the file's bytes.
 */
typedef struct {
  size_t transition_count;
  dk_bytes transition_times;
  dk_bytes transition_types;
  dk_bytes types;

  /* For times after the last transition. */
  bool has_rule;
  bool has_summer;
  int64_t standard_offset;
  int64_t summer_offset;
  dk_clock_change summer_begins;
  dk_clock_change summer_ends;
} dk_tzif;

/* False if it is no such file. */
[[nodiscard]] bool dk_tzif_decode(dk_tzif *zone, dk_bytes file);
int64_t dk_tzif_offset_at(const dk_tzif *zone, int64_t utc_seconds);
