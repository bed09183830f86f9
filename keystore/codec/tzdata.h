/* The system's time zones, in $TZDIR or /usr/share/zoneinfo. Any thread. */
#pragma once

#include "keystore/codec/tzif.h"

/* The zone as its file has it now, or NULL. The result lasts as long as the process. */
const dk_tzif *dk_tzdata_find(const char *name);

/* Such as "2026b", or "unknown". */
typedef struct {
  char text[32];
} dk_tzdata_version;

dk_tzdata_version dk_tzdata_read_version(void);
