/* Changing what any ids name: the one way for import, rename, erase and versions. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/members.h"

/* Replaces whatever those ids hold with `slots`, which are in order of id, each alias after its
 * member. Keeps the counter, the index and the sorted rows in step, and moves the counter past the
 * last id. The caller has checked that no key ends up with two ids.
 *
 * At most once for a dimension in a mutation, and after all else that can fail. */
dk_status dk_members_rewrite(dk_mutation *mutation, dk_entry *dimension, const dk_slot *slots,
                             size_t count);
/* The same, where the caller knows that no slot lies above `filled_id`, though the counter does.
 * Slots above it need no amendment. */
dk_status dk_members_rewrite_above(dk_mutation *mutation, dk_entry *dimension, const dk_slot *slots,
                                   size_t count, int64_t filled_id);
