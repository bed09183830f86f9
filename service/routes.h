/* Every method that the server offers, from the registry of handlers. */
#pragma once

#include "service/call.h"

typedef struct {
  size_t index;   /* in dk_routes */
  char path[128]; /* "/dimkey.v1.Keys/Assign" */
  const ProtobufCServiceDescriptor *service;
  const ProtobufCMethodDescriptor *descriptor;
  dk_call_shape shape;
  dk_handler *handler;
  dk_freshness freshness;
  /* Health and reflection: gRPC's own contracts, which may grow, and which need no store. */
  bool standard;
} dk_route;

/* Grouped by service. They last as long as the process. */
const dk_route *dk_routes(size_t *count);
/* NULL for an unknown path. */
const dk_route *dk_route_find(dk_bytes path);

static inline bool dk_route_streams_requests(const dk_route *route) {
  return route->shape == DK_CALL_BIDIRECTIONAL || route->shape == DK_CALL_CLIENT_STREAM;
}
