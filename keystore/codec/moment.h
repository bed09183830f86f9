/* A date and time as people write it, before any time zone is applied. */
#pragma once

#include "base/error.h"

typedef struct {
  int64_t days;          /* since 1970-01-01 */
  int64_t time_micros;   /* since midnight */
  int64_t offset_micros; /* east of UTC */
  bool has_time;
  bool has_offset;
  bool truncated; /* it had digits finer than a microsecond */
} dk_moment;

/* Refuses a `date_format` that is neither empty, an order nor a usable pattern. */
dk_status dk_date_format_check(const char *date_format, dk_error *error);

/* Takes trimmed text and a checked `date_format`. docs/keys.md lists the spellings. */
dk_status dk_moment_parse(dk_bytes text, const char *date_format, dk_moment *moment,
                          dk_error *error);

/* Reads all of `text` as `Z`, `UTC`, `+09`, `-0330`, `GMT+09:00` or the like. */
bool dk_offset_parse(dk_bytes text, int64_t *offset_micros);
