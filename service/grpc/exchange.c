#include "service/grpc/exchange.h"

#include "base/clock.h"
#include "service/grpc/status.h"

#include <grpc/support/alloc.h>
#include <inttypes.h>

/* How soon a waiting call notices that the server is stopping. */
#define TICK_MICROS (200 * DK_MILLISECOND)

/* A batch of gRPC operations, and the tag of its event. */
typedef struct {
  bool in_flight;
  bool failed;
} batch;

/* What is cleared between calls. */
typedef struct {
  grpc_call *handle;
  grpc_call_details details;
  grpc_metadata_array headers;
  const dk_route *route;
  batch sending;
  batch receiving;
  batch closing;
  bool close_awaited;
  int cancelled;
  bool headers_sent;
  bool reading_ahead;
  grpc_byte_buffer *incoming; /* where a receive in flight puts its message */
  grpc_byte_buffer *awaited;
  grpc_byte_buffer *outgoing;
} call_parts;

struct dk_exchange {
  dk_link link;
  const dk_server_limits *limits;
  const atomic_bool *stopping;
  grpc_completion_queue *queue;
  dk_arena header_arena;
  call_parts call;
};

static void drop(grpc_byte_buffer **buffer) {
  grpc_byte_buffer_destroy(*buffer);
  *buffer = NULL;
}

static void start(dk_exchange *exchange, batch *tag, const grpc_op *operations, size_t count) {
  *tag = (batch){.in_flight = true};
  DK_ASSERT(grpc_call_start_batch(exchange->call.handle, operations, count, tag, NULL) ==
            GRPC_CALL_OK);
}

/* Polls until `awaited` completes, and returns false if `micros` pass first. */
static bool poll_for(dk_exchange *exchange, const batch *awaited, int64_t micros) {
  if (!awaited->in_flight) {
    return true;
  }
  const gpr_timespec deadline =
      gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_micros(micros, GPR_TIMESPAN));
  while (awaited->in_flight) {
    const grpc_event event = grpc_completion_queue_next(exchange->queue, deadline, NULL);
    if (event.type != GRPC_OP_COMPLETE) {
      return false;
    }
    *(batch *)event.tag = (batch){.failed = !event.success};
    if (event.tag == &exchange->call.sending) {
      drop(&exchange->call.outgoing);
    }
  }
  return true;
}

/* The same, but fails once the server is stopping. */
static dk_status poll_while_serving(dk_exchange *exchange, const batch *awaited, int64_t micros,
                                    dk_error *error) {
  for (; micros > 0 && !*exchange->stopping; micros -= TICK_MICROS) {
    if (poll_for(exchange, awaited, DK_MIN(micros, TICK_MICROS))) {
      return DK_OK;
    }
  }
  return *exchange->stopping ? dk_fail(error, DK_UNAVAILABLE, "the server is stopping") : DK_OK;
}

/* Cancels the call if `awaited` takes longer than a reader may stall. */
static bool complete(dk_exchange *exchange, const batch *awaited) {
  if (poll_for(exchange, awaited, exchange->limits->stall_micros)) {
    return !awaited->failed;
  }
  grpc_call_cancel_with_status(exchange->call.handle, GRPC_STATUS_UNAVAILABLE,
                               "the caller left a reply unread for too long", NULL);
  while (!poll_for(exchange, awaited, DK_SECOND)) {
  }
  return false;
}

static dk_status fail_as_gone(dk_error *error) {
  return dk_fail(error, DK_CANCELLED, "the call was cancelled, or its caller stopped reading");
}

static bool is_cancelled(const call_parts *call) {
  return call->close_awaited && !call->closing.in_flight && call->cancelled;
}

static grpc_op close_operation(call_parts *call) {
  call->close_awaited = true;
  return (grpc_op){.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                   .data.recv_close_on_server.cancelled = &call->cancelled};
}

static void start_receive(dk_exchange *exchange) {
  const grpc_op receive = {.op = GRPC_OP_RECV_MESSAGE,
                           .data.recv_message.recv_message = &exchange->call.incoming};
  start(exchange, &exchange->call.receiving, &receive, 1);
}

static dk_status complete_receive(dk_exchange *exchange, dk_error *error) {
  call_parts *call = &exchange->call;
  const int64_t patience = dk_route_streams_requests(call->route) ? exchange->limits->idle_micros
                                                                  : exchange->limits->stall_micros;
  DK_TRY(poll_while_serving(exchange, &call->receiving, patience, error));
  if (call->receiving.in_flight) {
    return dk_fail(error, DK_UNAVAILABLE,
                   "the call was dropped after %" PRId64 " s without a request",
                   patience / DK_SECOND);
  }
  return call->receiving.failed || is_cancelled(call) ? fail_as_gone(error) : DK_OK;
}

static dk_status await_message(dk_link *link, size_t *size, bool *ended, dk_error *error) {
  dk_exchange *exchange = (dk_exchange *)link;
  call_parts *call = &exchange->call;
  drop(&call->awaited);
  if (!call->reading_ahead) {
    start_receive(exchange);
  }
  DK_TRY(complete_receive(exchange, error));
  call->awaited = call->incoming;
  call->incoming = NULL;
  *ended = call->awaited == NULL;
  /* The next message arrives while this one is handled. */
  call->reading_ahead = !*ended && dk_route_streams_requests(call->route);
  if (call->reading_ahead) {
    start_receive(exchange);
  }
  *size = *ended ? 0 : grpc_byte_buffer_length(call->awaited);
  return DK_OK;
}

static dk_bytes take_message(dk_link *link, dk_arena *arena) {
  call_parts *call = &((dk_exchange *)link)->call;
  const grpc_slice_buffer *pieces = &call->awaited->data.raw.slice_buffer;
  if (pieces->count == 1) {
    return dk_bytes_of_slice(&pieces->slices[0]);
  }
  uint8_t *whole = dk_arena_take(arena, pieces->length);
  size_t size = 0;
  for (size_t i = 0; i < pieces->count; i++) {
    const dk_bytes piece = dk_bytes_of_slice(&pieces->slices[i]);
    memcpy(whole + size, piece.data, piece.size);
    size += piece.size;
  }
  drop(&call->awaited);
  return dk_bytes_of(whole, size);
}

/* Writes the operations for the headers and the message that are still to be sent. */
static size_t add_unsent(call_parts *call, grpc_op *operations) {
  size_t count = 0;
  if (!call->headers_sent) {
    call->headers_sent = true;
    operations[count++] = (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA};
  }
  if (call->outgoing != NULL) {
    operations[count++] =
        (grpc_op){.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = call->outgoing};
  }
  return count;
}

/* Returns once the send has begun. A unary reply instead leaves in one write with the status. */
static dk_status send_message(dk_link *link, const void *message, dk_error *error) {
  dk_exchange *exchange = (dk_exchange *)link;
  call_parts *call = &exchange->call;
  if (!complete(exchange, &call->sending)) {
    return fail_as_gone(error);
  }
  grpc_slice bytes = dk_slice_of_message(message);
  call->outgoing = grpc_raw_byte_buffer_create(&bytes, 1);
  grpc_slice_unref(bytes);
  if (call->route->shape != DK_CALL_UNARY) {
    grpc_op operations[2];
    start(exchange, &call->sending, operations, add_unsent(call, operations));
  }
  return DK_OK;
}

static dk_status pause_call(dk_link *link, int64_t micros, dk_error *error) {
  dk_exchange *exchange = (dk_exchange *)link;
  DK_TRY(poll_while_serving(exchange, &exchange->call.closing, micros, error));
  return exchange->call.closing.in_flight ? DK_OK : fail_as_gone(error);
}

static const dk_link_operations link_operations = {await_message, take_message, send_message,
                                                   pause_call};

dk_exchange *dk_exchange_new(const dk_server_limits *limits, const atomic_bool *stopping) {
  dk_exchange *exchange = dk_allocate(1, sizeof *exchange);
  exchange->limits = limits;
  exchange->stopping = stopping;
  exchange->queue = grpc_completion_queue_create_for_next(NULL);
  return exchange;
}

void dk_queue_destroy(grpc_completion_queue *queue) {
  grpc_completion_queue_shutdown(queue);
  while (grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL).type !=
         GRPC_QUEUE_SHUTDOWN) {
  }
  grpc_completion_queue_destroy(queue);
}

void dk_exchange_free(dk_exchange *exchange) {
  dk_queue_destroy(exchange->queue);
  dk_arena_free(&exchange->header_arena);
  free(exchange);
}

void dk_exchange_request(dk_exchange *exchange, grpc_server *server,
                         grpc_completion_queue *arrivals) {
  call_parts *call = &exchange->call;
  *call = (call_parts){0};
  DK_ASSERT(grpc_server_request_call(server, &call->handle, &call->details, &call->headers,
                                     exchange->queue, arrivals, exchange) == GRPC_CALL_OK);
}

static const char *read_header(dk_exchange *exchange, const char *name) {
  const grpc_metadata_array *headers = &exchange->call.headers;
  for (size_t i = 0; i < headers->count; i++) {
    if (grpc_slice_str_cmp(headers->metadata[i].key, name) == 0) {
      const dk_bytes value = dk_bytes_of_slice(&headers->metadata[i].value);
      return (const char *)dk_arena_copy(&exchange->header_arena, value).data;
    }
  }
  return NULL;
}

static const char *read_peer(dk_exchange *exchange) {
  char *peer = grpc_call_get_peer(exchange->call.handle);
  const char *copy = dk_arena_copy_string(&exchange->header_arena, peer);
  gpr_free(peer);
  return copy;
}

dk_status dk_exchange_open(dk_exchange *exchange, const dk_route **route, dk_link **link,
                           dk_error *error) {
  call_parts *call = &exchange->call;
  const dk_bytes path = dk_bytes_of_slice(&call->details.method);
  *route = call->route = dk_route_find(path);
  if (*route == NULL) {
    return dk_fail(error, DK_UNSUPPORTED, "dimkey " DK_VERSION " has no method %s",
                   dk_quote(path).text);
  }
  exchange->link = (dk_link){
      .operations = &link_operations,
      .store_id = read_header(exchange, DK_STORE_ID_HEADER),
      .authorization = read_header(exchange, DK_AUTHORIZATION_HEADER),
      .peer = read_peer(exchange),
  };
  *link = &exchange->link;
  if (call->route->shape != DK_CALL_UNARY) {
    const grpc_op await_close = close_operation(call);
    start(exchange, &call->closing, &await_close, 1);
  }
  return DK_OK;
}

static void send_status(dk_exchange *exchange, const dk_error *error) {
  call_parts *call = &exchange->call;
  dk_wire_status status = dk_wire_status_of(error);
  grpc_op operations[4];
  size_t count = add_unsent(call, operations);
  operations[count++] = dk_wire_status_operation(&status);
  if (!call->close_awaited) {
    operations[count++] = close_operation(call);
  }
  start(exchange, &call->sending, operations, count);
  complete(exchange, &call->sending);
  dk_wire_status_free(&status);
}

void dk_exchange_finish(dk_exchange *exchange, const dk_error *error) {
  call_parts *call = &exchange->call;
  drop(&call->awaited);
  complete(exchange, &call->sending);
  send_status(exchange, error);
  complete(exchange, &call->receiving);
  complete(exchange, &call->closing);
  drop(&call->incoming);
  grpc_metadata_array_destroy(&call->headers);
  grpc_call_details_destroy(&call->details);
  grpc_call_unref(call->handle);
  dk_arena_reset(&exchange->header_arena);
}
