#include "service/service.h"

#include "service/routes.h"

#include <strings.h>

void dk_service_init(dk_service *service, dk_keystore *keystore) {
  size_t route_count = 0;
  dk_routes(&route_count);
  *service = (dk_service){
      .keystore = keystore,
      .memory_budget_bytes = dk_keystore_read_health(keystore).memory_budget_bytes,
      .guard.mutex = PTHREAD_MUTEX_INITIALIZER,
      .tallies = dk_allocate(route_count, sizeof(dk_tally)),
  };
}

void dk_service_free(dk_service *service) {
  dk_keystore_close(service->keystore);
  dk_guard_free(&service->guard);
  free(service->tallies);
}

bool dk_service_is_ready(dk_service *service) {
  dk_error ignored;
  if (service->stopping || dk_keystore_enter(service->keystore, &ignored) != DK_OK) {
    return false;
  }
  const bool trusted = dk_keystore_catch_up(service->keystore, DK_LOCAL, &ignored) == DK_OK;
  dk_keystore_leave(service->keystore);
  return trusted;
}

dk_status dk_service_check_store_id(dk_service *service, const char *pinned, dk_error *error) {
  if (pinned == nullptr) {
    return DK_OK;
  }
  const dk_store_identity identity = dk_keystore_identity(service->keystore);
  if (strcasecmp(pinned, identity.id.text) != 0) {
    return dk_fail(error, DK_WRONG_IDENTITY, "this is store %s, not the pinned store %s",
                   identity.id.text, dk_quote(dk_bytes_of_string(pinned)).text);
  }
  return DK_OK;
}
