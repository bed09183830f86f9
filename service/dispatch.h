/* Runs calls against a keystore, whatever carries them. */
#pragma once

#include "service/link.h"
#include "service/routes.h"

#include <stdatomic.h>

/* What all calls share. Set `keystore`, and zero the rest. */
typedef struct {
  dk_keystore *keystore;
  atomic_size_t open_calls;
} dk_service;

/* Runs one call to its end on this thread. The transport then tells the caller the outcome. */
DK_MUST_CHECK dk_status dk_dispatch(dk_service *service, const dk_route *route, dk_link *link,
                                    dk_error *error);

/* For a handler that waits for something to change: see `pause` in link.h. */
DK_MUST_CHECK dk_status dk_call_pause(dk_call *call, int64_t micros);
