/* What all calls to one store share. */
#pragma once

#include "service/access/guard.h"
#include "service/watch/tally.h"

typedef struct {
  dk_keystore *keystore;
  size_t memory_budget_bytes;
  dk_guard guard;
  atomic_bool stopping;
  dk_tally *tallies; /* one for each route */
  atomic_size_t open_calls;
  _Atomic uint64_t overload_refusals;
  _Atomic uint64_t access_refusals;
} dk_service;

/* Takes the keystore, which dk_service_free closes. */
void dk_service_init(dk_service *service, dk_keystore *keystore);
void dk_service_free(dk_service *service);

/* Whether it can answer lookups: a full disk is a matter for alerts, not for a load balancer.
 * Not between enter and leave. */
bool dk_service_is_ready(dk_service *service);
/* Refuses any store but the pinned one. `pinned` may be NULL. */
dk_status dk_service_check_store_id(dk_service *service, const char *pinned, dk_error *error);

/* Whether every open call could hold that much unclaimed memory for the sake of speed. */
static inline bool dk_service_can_spare(const dk_service *service, size_t bytes) {
  return bytes * service->open_calls <= service->memory_budget_bytes / 32;
}
