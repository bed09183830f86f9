#include "service/grpc/server_call.h"

#include "base/clock.h"
#include "service/grpc/status.h"

#include <grpc/grpc_security.h>
#include <grpc/support/alloc.h>

/* How soon a waiting call notices that the server is stopping, or must reopen its store. */
constexpr int64_t TICK_MICROS = 200 * DK_MILLISECOND;
/* Asking for a message makes gRPC write a window update. On a stream of messages below this size,
 * that write is a fifth of the cost, so the asking leaves together with the last reply. Larger
 * messages are asked for ahead, and arrive while the one before is handled. */
constexpr size_t SMALL_MESSAGE_BYTES = 64 * DK_KIB;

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
  bool sends_small; /* the caller's last message was */
  bool has_intake_slot;
  grpc_byte_buffer *incoming; /* where a receive in flight puts its message */
  grpc_byte_buffer *awaited;
  grpc_byte_buffer *outgoing;
  const batch *carrier; /* that is sending `outgoing`; NULL while it is held back */
} call_parts;

struct dk_server_call {
  dk_link link;
  dk_server_commons *commons;
  grpc_completion_queue *queue;
  dk_arena header_arena;
  call_parts parts;
};

static void drop(grpc_byte_buffer **buffer) {
  grpc_byte_buffer_destroy(*buffer);
  *buffer = nullptr;
}

static void start(dk_server_call *call, batch *tag, const grpc_op *operations, size_t count) {
  *tag = (batch){.in_flight = true};
  DK_ASSERT(grpc_call_start_batch(call->parts.handle, operations, count, tag, nullptr) ==
            GRPC_CALL_OK);
}

/* Polls until `awaited` completes, and returns false if `micros` pass first. */
static bool poll_for(dk_server_call *call, const batch *awaited, int64_t micros) {
  if (!awaited->in_flight) {
    return true;
  }
  const gpr_timespec deadline =
      gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_micros(micros, GPR_TIMESPAN));
  while (awaited->in_flight) {
    const grpc_event event = grpc_completion_queue_next(call->queue, deadline, nullptr);
    if (event.type != GRPC_OP_COMPLETE) {
      return false;
    }
    *(batch *)event.tag = (batch){.failed = !event.success};
    if (event.tag == call->parts.carrier) {
      drop(&call->parts.outgoing);
      call->parts.carrier = nullptr;
    }
  }
  return true;
}

#define REOPENING "the store is being reopened after a write error: send the call again"

/* No writes are taken until the store is reopened, so a slow client may not put that off. */
static bool is_in_the_way(const dk_server_call *call) {
  return call->link.is_inside && dk_keystore_waits_to_reopen(call->commons->service->keystore);
}

static dk_status check_may_wait(const dk_server_call *call, dk_error *error) {
  if (call->commons->service->stopping) {
    return dk_fail(error, DK_UNAVAILABLE, "the server is stopping");
  }
  return is_in_the_way(call) ? dk_fail(error, DK_UNAVAILABLE, REOPENING) : DK_OK;
}

/* As poll_for, but fails once the call may wait no longer. */
static dk_status poll_while_serving(dk_server_call *call, const batch *awaited, int64_t micros,
                                    dk_error *error) {
  for (; micros > 0; micros -= TICK_MICROS) {
    DK_TRY(check_may_wait(call, error));
    if (poll_for(call, awaited, DK_MIN(micros, TICK_MICROS))) {
      return DK_OK;
    }
  }
  return check_may_wait(call, error);
}

/* Cancels the call if `awaited` takes longer than a reader may stall. */
static bool complete(dk_server_call *call, const batch *awaited) {
  const char *cause = "the caller left a reply unread for too long";
  for (int64_t left = call->commons->limits.stall_micros; left > 0; left -= TICK_MICROS) {
    if (poll_for(call, awaited, DK_MIN(left, TICK_MICROS))) {
      return !awaited->failed;
    }
    if (is_in_the_way(call)) {
      cause = REOPENING;
      break;
    }
  }
  grpc_call_cancel_with_status(call->parts.handle, GRPC_STATUS_UNAVAILABLE, cause, nullptr);
  while (!poll_for(call, awaited, DK_SECOND)) {
  }
  return false;
}

static dk_status fail_as_gone(dk_error *error) {
  return dk_fail(error, DK_CANCELLED, "the call was cancelled, or its caller stopped reading");
}

static bool is_cancelled(const call_parts *parts) {
  return parts->close_awaited && !parts->closing.in_flight && parts->cancelled;
}

static grpc_op close_operation(call_parts *parts) {
  parts->close_awaited = true;
  return (grpc_op){.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                   .data.recv_close_on_server.cancelled = &parts->cancelled};
}

static dk_status complete_receive(dk_server_call *call, dk_error *error) {
  call_parts *parts = &call->parts;
  const int64_t patience = dk_route_streams_requests(parts->route)
                               ? call->commons->limits.idle_micros
                               : call->commons->limits.stall_micros;
  DK_TRY(poll_while_serving(call, &parts->receiving, patience, error));
  if (parts->receiving.in_flight) {
    return dk_fail(error, DK_UNAVAILABLE, "no request came for %g s, so the call was dropped",
                   (double)patience / DK_SECOND);
  }
  return parts->receiving.failed || is_cancelled(parts) ? fail_as_gone(error) : DK_OK;
}

static bool holds_reply(const call_parts *parts) {
  return parts->outgoing != nullptr && parts->carrier == nullptr;
}

/* Writes the operations for the headers and the reply that are still to be sent. */
static size_t add_unsent(call_parts *parts, const batch *carrier, grpc_op *operations) {
  size_t count = 0;
  if (!parts->headers_sent) {
    parts->headers_sent = true;
    operations[count++] = (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA};
  }
  if (holds_reply(parts)) {
    parts->carrier = carrier;
    operations[count++] =
        (grpc_op){.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = parts->outgoing};
  }
  return count;
}

static void start_send(dk_server_call *call) {
  call_parts *parts = &call->parts;
  grpc_op operations[2];
  start(call, &parts->sending, operations, add_unsent(parts, &parts->sending, operations));
}

static void start_receive(dk_server_call *call) {
  call_parts *parts = &call->parts;
  grpc_op operations[3];
  size_t count = holds_reply(parts) ? add_unsent(parts, &parts->receiving, operations) : 0;
  operations[count++] =
      (grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &parts->incoming};
  start(call, &parts->receiving, operations, count);
}

static void release_intake_slot(dk_server_call *call) {
  if (call->parts.has_intake_slot) {
    call->parts.has_intake_slot = false;
    sem_post(&call->commons->intake_slots);
  }
}

/* The slot is kept until the message is taken, or for a tick if none comes. */
static void ask_for_message(dk_server_call *call) {
  call_parts *parts = &call->parts;
  if (parts->sends_small || parts->route->standard) {
    start_receive(call);
    return;
  }
  parts->has_intake_slot = sem_wait(&call->commons->intake_slots) == 0;
  start_receive(call);
  if (!poll_for(call, &parts->receiving, TICK_MICROS)) {
    release_intake_slot(call);
  }
}

/* A cancelled input ends just as a whole one does, and the news of the cancellation may come
 * later. But headers cannot be sent on a cancelled call. */
static dk_status check_whole_input(dk_server_call *call, dk_error *error) {
  if (call->parts.route->shape != DK_CALL_CLIENT_STREAM || call->parts.headers_sent) {
    return DK_OK;
  }
  start_send(call);
  return complete(call, &call->parts.sending) ? DK_OK : fail_as_gone(error);
}

static bool is_worth_reading_ahead(const dk_server_call *call, size_t size) {
  return dk_route_streams_requests(call->parts.route) && !call->parts.sends_small &&
         dk_service_can_spare(call->commons->service, size);
}

static dk_status await_message(dk_link *link, size_t *size, bool *ended, dk_error *error) {
  dk_server_call *call = (dk_server_call *)link;
  call_parts *parts = &call->parts;
  drop(&parts->awaited);
  if (!parts->reading_ahead) {
    ask_for_message(call);
  }
  DK_TRY(complete_receive(call, error));
  parts->awaited = parts->incoming;
  parts->incoming = nullptr;
  *ended = parts->awaited == nullptr;
  *size = *ended ? 0 : grpc_byte_buffer_length(parts->awaited);
  parts->sends_small = *size < SMALL_MESSAGE_BYTES;
  if (*ended) {
    release_intake_slot(call);
    return check_whole_input(call, error);
  }
  parts->reading_ahead = is_worth_reading_ahead(call, *size);
  if (parts->reading_ahead) {
    start_receive(call);
  }
  return DK_OK;
}

static dk_bytes take_message(dk_link *link, dk_arena *arena) {
  dk_server_call *call = (dk_server_call *)link;
  call_parts *parts = &call->parts;
  release_intake_slot(call);
  const grpc_slice_buffer *pieces = &parts->awaited->data.raw.slice_buffer;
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
  drop(&parts->awaited);
  return dk_bytes_of(whole, size);
}

/* Whether a reply waits to leave in one write with the status, or with the next receive. */
static bool is_worth_holding(const dk_server_call *call) {
  const call_parts *parts = &call->parts;
  return parts->route->shape == DK_CALL_UNARY || call->link.sends_last ||
         (parts->route->shape == DK_CALL_BIDIRECTIONAL && parts->sends_small &&
          grpc_byte_buffer_length(parts->outgoing) < SMALL_MESSAGE_BYTES);
}

static dk_status send_message(dk_link *link, const void *message, dk_error *error) {
  dk_server_call *call = (dk_server_call *)link;
  call_parts *parts = &call->parts;
  if (parts->route->shape == DK_CALL_SERVER_STREAM && is_in_the_way(call)) {
    return dk_fail(error, DK_UNAVAILABLE, REOPENING);
  }
  if (holds_reply(parts)) {
    start_send(call);
  }
  if (!complete(call, &parts->sending)) {
    return fail_as_gone(error);
  }
  grpc_slice bytes = dk_slice_of_message(message);
  parts->outgoing = grpc_raw_byte_buffer_create(&bytes, 1);
  grpc_slice_unref(bytes);
  if (!is_worth_holding(call)) {
    start_send(call);
  }
  return DK_OK;
}

static dk_status pause_call(dk_link *link, int64_t micros, dk_error *error) {
  dk_server_call *call = (dk_server_call *)link;
  DK_TRY(poll_while_serving(call, &call->parts.closing, micros, error));
  return call->parts.closing.in_flight ? DK_OK : fail_as_gone(error);
}

static const dk_link_operations link_operations = {await_message, take_message, send_message,
                                                   pause_call};

dk_server_call *dk_server_call_new(dk_server_commons *commons) {
  dk_server_call *call = dk_allocate(1, sizeof *call);
  call->commons = commons;
  call->queue = grpc_completion_queue_create_for_next(nullptr);
  return call;
}

void dk_queue_destroy(grpc_completion_queue *queue) {
  grpc_completion_queue_shutdown(queue);
  while (grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr).type !=
         GRPC_QUEUE_SHUTDOWN) {
  }
  grpc_completion_queue_destroy(queue);
}

void dk_server_call_free(dk_server_call *call) {
  dk_queue_destroy(call->queue);
  dk_arena_free(&call->header_arena);
  free(call);
}

void dk_server_call_request(dk_server_call *call, grpc_server *server,
                            grpc_completion_queue *arrivals) {
  call_parts *parts = &call->parts;
  *parts = (call_parts){};
  DK_ASSERT(grpc_server_request_call(server, &parts->handle, &parts->details, &parts->headers,
                                     call->queue, arrivals, call) == GRPC_CALL_OK);
}

static const char *read_header(dk_server_call *call, const char *name) {
  const grpc_metadata_array *headers = &call->parts.headers;
  for (size_t i = 0; i < headers->count; i++) {
    if (grpc_slice_str_cmp(headers->metadata[i].key, name) == 0) {
      const dk_bytes value = dk_bytes_of_slice(&headers->metadata[i].value);
      return (const char *)dk_arena_copy(&call->header_arena, value).data;
    }
  }
  return nullptr;
}

static const char *read_peer(dk_server_call *call) {
  char *peer = grpc_call_get_peer(call->parts.handle);
  const char *copy = dk_arena_copy_string(&call->header_arena, peer);
  gpr_free(peer);
  return copy;
}

static const char *read_certificate_name(dk_server_call *call) {
  grpc_auth_context *context = grpc_call_auth_context(call->parts.handle);
  grpc_auth_property_iterator names =
      grpc_auth_context_find_properties_by_name(context, GRPC_X509_CN_PROPERTY_NAME);
  const grpc_auth_property *name = grpc_auth_property_iterator_next(&names);
  /* A name with a NUL inside must not pass for its first part. */
  const char *copy = name != nullptr && strlen(name->value) == name->value_length
                         ? dk_arena_copy_string(&call->header_arena, name->value)
                         : nullptr;
  grpc_auth_context_release(context);
  return copy;
}

dk_status dk_server_call_open(dk_server_call *call, const dk_route **route, dk_link **link,
                              dk_error *error) {
  call_parts *parts = &call->parts;
  const dk_bytes path = dk_bytes_of_slice(&parts->details.method);
  *route = parts->route = dk_route_find(path);
  if (*route == nullptr) {
    return dk_fail(error, DK_UNSUPPORTED, "this server has no method %s", dk_quote(path).text);
  }
  call->link = (dk_link){
      .operations = &link_operations,
      .store_id = read_header(call, DK_STORE_ID_HEADER),
      .authorization = read_header(call, DK_AUTHORIZATION_HEADER),
      .certificate_name = read_certificate_name(call),
      .peer = read_peer(call),
  };
  *link = &call->link;
  if (parts->route->shape != DK_CALL_UNARY) {
    const grpc_op await_close = close_operation(parts);
    start(call, &parts->closing, &await_close, 1);
  }
  return DK_OK;
}

static void send_status(dk_server_call *call, const dk_error *error) {
  call_parts *parts = &call->parts;
  dk_wire_status status = dk_wire_status_of(error);
  grpc_op operations[4];
  size_t count = add_unsent(parts, &parts->sending, operations);
  operations[count++] = dk_wire_status_operation(&status);
  if (!parts->close_awaited) {
    operations[count++] = close_operation(parts);
  }
  start(call, &parts->sending, operations, count);
  complete(call, &parts->sending);
  dk_wire_status_free(&status);
}

void dk_server_call_finish(dk_server_call *call, const dk_error *error) {
  call_parts *parts = &call->parts;
  drop(&parts->awaited);
  release_intake_slot(call);
  complete(call, &parts->sending);
  send_status(call, error);
  complete(call, &parts->receiving);
  complete(call, &parts->closing);
  drop(&parts->incoming);
  grpc_metadata_array_destroy(&parts->headers);
  grpc_call_details_destroy(&parts->details);
  grpc_call_unref(parts->handle);
  dk_arena_reset(&call->header_arena);
}
