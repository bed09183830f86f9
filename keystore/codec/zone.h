/* Time zones, by name or as an offset. The process's own zone plays no part. */
#pragma once

#include "keystore/codec/moment.h"
#include "keystore/codec/tzdata.h"

/* Zeroed, it is UTC. */
typedef struct {
  int64_t offset_micros;
  const dk_tzif *rules; /* for a zone with a name */
} dk_zone;

/* `name` is an IANA name, an offset, or empty for UTC. */
dk_status dk_zone_open(dk_zone *zone, const char *name, dk_error *error);

/* The instant of a moment, in microseconds since 1970; its own offset comes first. Refuses a time
 * that the zone's clocks skip or repeat. A date alone is the first instant of its day. */
dk_status dk_zone_resolve(dk_zone *zone, const dk_moment *moment, int64_t *micros, dk_error *error);
