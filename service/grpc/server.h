/* The gRPC server. Only the files of this folder include gRPC's headers. */
#pragma once

#include "service/access/tls.h"
#include "service/address.h"
#include "service/dispatch.h"

typedef struct dk_server dk_server;

typedef struct {
  size_t max_calls; /* open at once, streams included; each has a thread */
  /* How long a caller may leave a reply unread, or take to send a call's only request. */
  int64_t stall_micros;
  /* How long a stream may wait for its next request. */
  int64_t idle_micros;
} dk_server_limits;

typedef struct {
  dk_address address;
  dk_server_limits limits;
  dk_tls *tls; /* or NULL; each new connection gets its latest state */
} dk_server_options;

/* The share of the memory budget for messages that are arriving. */
static inline size_t dk_server_buffer_bytes(const dk_service *service) {
  return service->memory_budget_bytes / 8;
}

/* `service` must outlive the server. */
dk_status dk_server_start(dk_service *service, const dk_server_options *options, dk_server **server,
                          dk_error *error);
/* With the port that was picked, if 0 was asked for. */
const dk_address *dk_server_address(const dk_server *server);
/* Gives requests in progress a few seconds to finish, cancels the rest, and frees the server. */
void dk_server_stop(dk_server *server);
