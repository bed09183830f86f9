#include "service/routes.h"

#include <pthread.h>
#include <stdio.h>

#define DK_ENTRY(name) extern const dk_handlers name;
#include "handlers.inc"
#undef DK_ENTRY

static const dk_handlers *const registry[] = {
#define DK_ENTRY(name) &(name),
#include "handlers.inc"
#undef DK_ENTRY
};

static dk_buffer routes;

static void add_route(const ProtobufCServiceDescriptor *service, const dk_method *method) {
  dk_route route = {
      .index = DK_BUFFER_COUNT(&routes, dk_route),
      .service = service,
      .descriptor = protobuf_c_service_descriptor_get_method_by_name(service, method->name),
      .shape = method->shape,
      .handler = method->handler,
      .freshness = method->freshness,
      .standard = strncmp(service->name, "grpc.", strlen("grpc.")) == 0,
  };
  DK_ASSERT(route.descriptor != nullptr);
  snprintf(route.path, sizeof route.path, "/%s/%s", service->name, method->name);
  *DK_BUFFER_PUSH(&routes, dk_route) = route;
}

static void add_routes(void) {
  for (size_t i = 0; i < DK_LENGTH(registry); i++) {
    for (size_t j = 0; j < registry[i]->method_count; j++) {
      add_route(registry[i]->service, &registry[i]->methods[j]);
    }
  }
}

const dk_route *dk_routes(size_t *count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_routes);
  *count = DK_BUFFER_COUNT(&routes, dk_route);
  return DK_BUFFER_ITEMS(&routes, dk_route);
}

const dk_route *dk_route_find(dk_bytes path) {
  size_t count = 0;
  const dk_route *all = dk_routes(&count);
  for (size_t i = 0; i < count; i++) {
    if (dk_bytes_equal(path, dk_bytes_of_string(all[i].path))) {
      return &all[i];
    }
  }
  return nullptr;
}
