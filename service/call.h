/* What a handler sees of a call. A handler runs on the call's own thread, may block, and knows
 * nothing of the transport. Each service/handlers/NAME_handlers.c defines `dk_NAME_handlers`. */
#pragma once

#include "keystore/access/grant.h"
#include "keystore/keystore.h"
#include "keystore/order.h"
#include "proto/limits.h"
#include "proto/wire.h"

typedef struct {
  dk_keystore *keystore;
  dk_arena *arena; /* holds the request and the reply; reset for each received message */
  dk_error *error;
  struct dk_call_state *state; /* the dispatcher's own */
} dk_call;

typedef enum {
  /* The handler fills in `reply`. */
  DK_CALL_UNARY,
  /* The handler runs once for each message, and answers with dk_call_send. */
  DK_CALL_BIDIRECTIONAL,
  /* The handler answers with dk_call_send. */
  DK_CALL_SERVER_STREAM,
  /* The handler is given the first message, reads on with dk_call_receive, and answers once
   * with dk_call_send. */
  DK_CALL_CLIENT_STREAM,
} dk_call_shape;

/* `request` has passed dk_message_check_known. `reply` is an initialised message in the arena.
 * The keystore has been entered. */
typedef dk_status dk_handler(dk_call *call, const void *request, void *reply);

typedef struct {
  const char *name;
  dk_call_shape shape;
  dk_handler *handler;
  dk_freshness freshness; /* in a cluster: how far the node catches up before the handler runs */
} dk_method;

typedef struct {
  const ProtobufCServiceDescriptor *service;
  const dk_method *methods;
  size_t method_count;
} dk_handlers;

/* Waits while the reader is slow. The message may be freed as soon as it returns. On a
 * bidirectional stream it may not leave until the handler returns or sends again. */
dk_status dk_call_send(dk_call *call, const void *message);
/* The same just before the handler returns, so that it leaves in one write with the status. */
dk_status dk_call_send_last(dk_call *call, const void *message);
/* Resets the arena, then sets `*request_out` to the next message, or to NULL after the last. */
dk_status dk_call_receive(dk_call *call, const void **request_out);

/* A right on `name`, or with NULL on the whole store. Ask before looking whether `name` exists. */
bool dk_call_may(dk_call *call, dk_right right, const char *name);
dk_status dk_call_require(dk_call *call, dk_right right, const char *name);
/* Logs an administrative act with who did it. */
void dk_call_audit(dk_call *call, const char *format, ...) DK_PRINTF(2);
