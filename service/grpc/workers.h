/* The threads that take calls. The one that sees a call arrive serves it to its end, so a call is
 * never handed over. It first makes sure that another thread is waiting for arrivals: gRPC makes
 * progress only while a thread polls, and queues calls without limit while none is asked for. */
#pragma once

#include "service/grpc/server.h"

#include <grpc/grpc.h>

typedef struct dk_workers dk_workers;

/* `server` has been started. */
dk_workers *dk_workers_start(dk_service *service, const dk_server_limits *limits,
                             grpc_server *server, grpc_completion_queue *arrivals);
/* Shuts down `server` and `arrivals`, and ends every call and thread. */
void dk_workers_stop(dk_workers *workers);
