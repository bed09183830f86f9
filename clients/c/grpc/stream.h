/* One gRPC call as a dk_stream. */
#pragma once

#include "clients/c/transport.h"

#include <grpc/grpc.h>
#include <stdatomic.h>

typedef struct {
  const char *address;
  grpc_channel *channel;
  bool used;                 /* whether `channel` has had a call */
  _Atomic int64_t failed_at; /* when a stream last found it unavailable or silent, or 0 */
} dk_grpc_server;

/* `server` outlives the stream. `store_id` and `authorization` may be NULL. */
dk_stream *dk_grpc_stream_start(dk_grpc_server *server, const char *path, const char *store_id,
                                const char *authorization);
