/* The background thread. It reopens the store after a write error, frees what was dropped, unloads
 * small indexes and moves large ones into the sorted rows when memory runs short, and builds those
 * rows while the store is idle. */
#pragma once

#include "keystore/keystore.h"

struct dk_upkeep;

void dk_upkeep_start(dk_keystore *keystore);
/* Cuts short what it is doing. Does nothing if it was not started. */
void dk_upkeep_stop(dk_keystore *keystore);
bool dk_upkeep_is_stopping(struct dk_upkeep *upkeep);

/* Wakes the thread if memory is short. */
void dk_upkeep_check_memory(struct dk_upkeep *upkeep);
/* Delays a mutation of that size while memory is short: more as less is left, and at the limit
 * until there is room, or it is refused with DK_UNAVAILABLE. */
dk_status dk_upkeep_throttle(struct dk_upkeep *upkeep, size_t payload_bytes, dk_error *error);
