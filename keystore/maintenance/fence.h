/* Stopping and resuming the issue of ids: for a whole store, and for one counter. */
#pragma once

#include "keystore/catalog.h"

/* The numbers are those of Recovery in admin.proto, which says what each means. */
typedef enum {
  DK_NOTHING_LOST = 1,
  DK_REIMPORTED = 2,
  DK_SKIP = 3,
} dk_recovery;

/* Lifts the fence of a restored or salvaged store, and draws a new epoch. `skip` is 0 except with
 * DK_SKIP. Replaces `frozen` with the sized names of the sequences that it froze. */
dk_status dk_resume(dk_keystore *keystore, dk_recovery recovery, uint64_t skip, dk_bytes request_id,
                    dk_buffer *frozen, dk_error *error);

/* Both give the counter's last id. */
dk_status dk_freeze(dk_keystore *keystore, const dk_entry *entry, int64_t *last_id,
                    dk_error *error);
/* Moves the counter up to `after_id`, which may be DK_NO_ID. */
dk_status dk_thaw(dk_keystore *keystore, const dk_entry *entry, int64_t after_id, int64_t *last_id,
                  dk_error *error);
