/* One gRPC call as a dk_link, from its arrival to its status. It has its own completion
 * queue, which the thread that serves the call polls, and is used for call after call.
 *
 * Three operations may be in flight at once: a send, a receive, and the wait for the call's end.
 * gRPC writes into it until each has completed, so dk_server_call_finish waits for all. */
#pragma once

#include "service/grpc/server.h"

#include <grpc/grpc.h>
#include <semaphore.h>

typedef struct dk_server_call dk_server_call;

/* What the calls of one server share. */
typedef struct {
  dk_service *service; /* once it is stopping, whatever waits for a request fails */
  dk_server_limits limits;
  /* gRPC buffers all of a message that is asked for, before its size is known and memory can be
   * claimed for it. So a call takes one of these to ask for a message that may be large. */
  sem_t intake_slots;
} dk_server_commons;

dk_server_call *dk_server_call_new(dk_server_commons *commons);
void dk_server_call_free(dk_server_call *call);

/* Asks for the next call. `call` is the tag of the event on `arrivals`. */
void dk_server_call_request(dk_server_call *call, grpc_server *server,
                            grpc_completion_queue *arrivals);
/* Reads the method and the headers of the call that arrived. */
dk_status dk_server_call_open(dk_server_call *call, const dk_route **route, dk_link **link,
                              dk_error *error);
/* Sends the status, which is OK if `error` is NULL, and lets go of the call. */
void dk_server_call_finish(dk_server_call *call, const dk_error *error);

/* Shuts down, drains and frees a queue on which no operation is in flight. */
void dk_queue_destroy(grpc_completion_queue *queue);
