/* The grants of a store. They are one record, which is absent until the first grant is put and
 * stays when the last is revoked: revoking must never open a store. */
#pragma once

#include "keystore/access/grant.h"
#include "keystore/keystore.h"

constexpr int DK_GRANTS_MAX = 1000;

/* Zeroed, it is that of an open store. */
typedef struct {
  bool guarded;
  dk_buffer list; /* of dk_grant, in order of name */
} dk_grants;

#define DK_AUTO_GRANTS DK_CLEANUP(dk_grants_free) dk_grants

void dk_grants_free(dk_grants *grants);
/* NULL if there is none. */
dk_grant *dk_grants_find(const dk_grants *grants, dk_bytes name);

/* Rises whenever the grants may have changed, and is never 0. It needs no dk_keystore_enter. */
uint64_t dk_grants_revision(dk_keystore *keystore);
/* `grants` is zeroed. */
dk_status dk_grants_read(dk_keystore *keystore, dk_grants *grants, dk_error *error);

dk_status dk_grants_put(dk_keystore *keystore, const dk_grant *grant, bool replace,
                        dk_error *error);
dk_status dk_grants_revoke(dk_keystore *keystore, const char *name, dk_bytes request_id,
                           dk_error *error);
/* Removes them all, and opens the store. */
dk_status dk_grants_disable(dk_keystore *keystore, dk_error *error);
