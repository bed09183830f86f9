/* Tells who a caller is, from a copy of the store's grants. The copy serves while the store cannot
 * be entered, so that its health can still be asked for. */
#pragma once

#include "keystore/access/grants.h"
#include "service/link.h"

#include <pthread.h>

/* It asks for credentials once the store has had a grant. */
typedef struct {
  bool always; /* ask even if the store is open; set before any call */
  pthread_mutex_t mutex;
  _Atomic uint64_t revision;
  dk_grants grants;
} dk_guard;

/* Zeroed before the first check. */
typedef struct {
  uint64_t revision;
  bool restricted; /* to what `grant` permits */
  dk_grant grant;
} dk_caller;

void dk_guard_free(dk_guard *guard);

/* Brings the copy up to date. `entered` says whether this thread is inside the keystore. */
dk_status dk_guard_refresh(dk_guard *guard, dk_keystore *keystore, bool entered, dk_error *error);
/* The first check of a call finds its grant. Later ones, which cost next to nothing, fail once
 * that grant has expired, gone or changed. */
dk_status dk_guard_check(dk_guard *guard, const dk_link *link, dk_caller *caller, dk_error *error);
