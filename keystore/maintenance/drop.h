/* Dropping an entry takes three steps. One mutation removes it from the catalog, for good. More
 * then delete its records, a range each. Its memory and its sorted rows go once no call can still
 * be using them. What a crash leaves of the last two is never read or backed up, and `compact`
 * removes it. */
#pragma once

#include "keystore/catalog.h"

/* The first two steps. Gives the kind of what was dropped, or DK_NOT_FOUND. */
dk_status dk_drop(dk_keystore *keystore, const char *name, dk_bytes request_id,
                  const dk_kind **kind, dk_error *error);
/* The second alone. */
dk_status dk_drop_purge(dk_keystore *keystore, uint32_t entry_number, dk_error *error);
/* The third, unless a long call is under way. For the upkeep thread, and after that has ended. */
void dk_drop_release(dk_keystore *keystore);
