/* Each stream has a completion queue of its own, which its caller's thread polls: there is no
 * other thread to hand over to. At most one operation of each kind is under way. The read of the
 * call's status always is, until the call ends. */
#include "clients/c/grpc/stream.h"

#include "base/clock.h"
#include "clients/c/grpc/status.h"
#include "proto/limits.h"

#include <grpc/byte_buffer_reader.h>

typedef struct {
  dk_stream base;
  dk_grpc_server *server;
  grpc_completion_queue *queue;
  grpc_call *call;
  /* Each is true while its operation is under way, and its address is that operation's tag. */
  bool greeting, sending, receiving, awaiting_status;

  grpc_metadata headers[2];
  size_t header_count;
  bool headers_sent; /* they wait for the first send, and share its write */
  dk_buffer unsent;  /* of grpc_byte_buffer * */
  grpc_byte_buffer *outgoing;
  bool end_unsent;

  bool paired; /* the send under way is also the receive */
  grpc_byte_buffer *incoming;
  dk_buffer message;
  grpc_metadata_array reply_headers;
  dk_grpc_outcome outcome;
} grpc_stream;

static void start(grpc_stream *stream, bool *under_way, const grpc_op *operations, size_t count) {
  *under_way = true;
  DK_ASSERT(grpc_call_start_batch(stream->call, operations, count, under_way, nullptr) ==
            GRPC_CALL_OK);
}

static bool may_receive(const grpc_stream *stream) {
  return !stream->receiving && stream->incoming == nullptr;
}

static grpc_op receive_operation(grpc_stream *stream) {
  return (grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &stream->incoming};
}

static void start_receiving(grpc_stream *stream) {
  if (may_receive(stream)) {
    const grpc_op receive = receive_operation(stream);
    start(stream, &stream->receiving, &receive, 1);
  }
}

static grpc_byte_buffer *take_unsent(grpc_stream *stream) {
  grpc_byte_buffer **messages = DK_BUFFER_ITEMS(&stream->unsent, grpc_byte_buffer *);
  grpc_byte_buffer *first = messages[0];
  stream->unsent.size -= sizeof(grpc_byte_buffer *);
  memmove(messages, messages + 1, stream->unsent.size);
  return first;
}

static void start_sending(grpc_stream *stream) {
  grpc_op operations[4];
  size_t count = 0;
  if (!stream->headers_sent) {
    stream->headers_sent = true;
    operations[count++] = (grpc_op){
        .op = GRPC_OP_SEND_INITIAL_METADATA,
        .data.send_initial_metadata = {.count = stream->header_count, .metadata = stream->headers}};
  }
  if (stream->unsent.size > 0) {
    stream->outgoing = take_unsent(stream);
    operations[count++] =
        (grpc_op){.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = stream->outgoing};
  }
  if (stream->unsent.size == 0 && stream->end_unsent) {
    stream->end_unsent = false;
    operations[count++] = (grpc_op){.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT};
  }
  /* Starting a receive writes a window update. Started with the send, it shares that write. */
  if (count > 0 && stream->base.lockstep && may_receive(stream)) {
    stream->paired = stream->receiving = true;
    operations[count++] = receive_operation(stream);
  }
  if (count > 0) {
    start(stream, &stream->sending, operations, count);
  }
}

static gpr_timespec grpc_deadline(int64_t deadline) {
  if (deadline == INT64_MAX) {
    return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  }
  const int64_t left = deadline - dk_steady_micros();
  return left > 0 ? gpr_time_from_micros(left, GPR_TIMESPAN) : gpr_inf_past(GPR_CLOCK_MONOTONIC);
}

/* Waits for one operation to end, and returns false if none did by the deadline. A send on a call
 * that has ended fails at once, so failures need no care here: the status tells of them. */
static bool poll_once(grpc_stream *stream, int64_t deadline) {
  const grpc_event event =
      grpc_completion_queue_next(stream->queue, grpc_deadline(deadline), nullptr);
  if (event.type != GRPC_OP_COMPLETE) {
    return false;
  }
  *(bool *)event.tag = false;
  if (event.tag == &stream->sending) {
    grpc_byte_buffer_destroy(stream->outgoing);
    stream->outgoing = nullptr;
    stream->receiving = stream->receiving && !stream->paired;
    stream->paired = false;
    start_sending(stream);
  }
  return true;
}

static bool wait_for(grpc_stream *stream, const bool *under_way, int64_t deadline) {
  while (*under_way && poll_once(stream, deadline)) {
  }
  return !*under_way;
}

static void send_message(dk_stream *base, dk_buffer *message, bool last) {
  grpc_stream *stream = (grpc_stream *)base;
  if (message != nullptr) {
    grpc_slice slice = grpc_slice_new(message->data, message->size, free);
    *DK_BUFFER_PUSH(&stream->unsent, grpc_byte_buffer *) = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    *message = (dk_buffer){};
  }
  stream->end_unsent = last;
  if (!stream->sending) {
    start_sending(stream);
  }
  /* The send before this one has most likely ended, unseen. */
  while (stream->unsent.size > 0 && poll_once(stream, 0)) {
  }
}

static bool drain(dk_stream *base, int64_t deadline) {
  grpc_stream *stream = (grpc_stream *)base;
  while (stream->unsent.size > 0) {
    if (!poll_once(stream, deadline)) {
      stream->server->failed_at = dk_steady_micros();
      return false;
    }
  }
  return true;
}

static dk_bytes take_incoming(grpc_stream *stream) {
  stream->message.size = 0;
  dk_buffer_reserve(&stream->message, grpc_byte_buffer_length(stream->incoming));
  grpc_byte_buffer_reader reader;
  DK_ASSERT(grpc_byte_buffer_reader_init(&reader, stream->incoming));
  for (grpc_slice *slice; grpc_byte_buffer_reader_peek(&reader, &slice);) {
    dk_buffer_put(&stream->message, dk_bytes_of_slice(slice));
  }
  grpc_byte_buffer_reader_destroy(&reader);
  grpc_byte_buffer_destroy(stream->incoming);
  stream->incoming = nullptr;
  return dk_buffer_bytes(&stream->message);
}

static dk_status receive_message(dk_stream *base, int64_t deadline, dk_bytes *message,
                                 dk_error *error) {
  grpc_stream *stream = (grpc_stream *)base;
  *message = (dk_bytes){};
  if (!stream->headers_sent) {
    start_sending(stream);
  }
  start_receiving(stream);
  const bool received = wait_for(stream, &stream->receiving, deadline);
  if (received && stream->incoming != nullptr) {
    *message = take_incoming(stream);
    return DK_OK;
  }
  const dk_status status =
      received && wait_for(stream, &stream->awaiting_status, deadline)
          ? dk_grpc_outcome_status(&stream->outcome, stream->server->address, error)
          : dk_fail(error, DK_UNAVAILABLE, "the server %s is silent", stream->server->address);
  if (status == DK_UNAVAILABLE) {
    stream->server->failed_at = dk_steady_micros();
  }
  return status;
}

static void close_stream(dk_stream *base) {
  grpc_stream *stream = (grpc_stream *)base;
  while (stream->unsent.size > 0) {
    grpc_byte_buffer_destroy(take_unsent(stream));
  }
  stream->end_unsent = false;
  if (stream->awaiting_status) {
    grpc_call_cancel(stream->call, nullptr);
  }
  while (stream->greeting || stream->sending || stream->receiving || stream->awaiting_status) {
    poll_once(stream, INT64_MAX);
  }
  grpc_byte_buffer_destroy(stream->incoming);
  grpc_slice_unref(stream->outcome.details);
  grpc_metadata_array_destroy(&stream->outcome.trailers);
  grpc_metadata_array_destroy(&stream->reply_headers);
  grpc_call_unref(stream->call);
  grpc_completion_queue_destroy(stream->queue);
  for (size_t i = 0; i < stream->header_count; i++) {
    grpc_slice_unref(stream->headers[i].value);
  }
  dk_buffer_free(&stream->unsent);
  dk_buffer_free(&stream->message);
  free(stream);
}

static void add_header(grpc_stream *stream, const char *name, const char *value) {
  if (value != nullptr) {
    stream->headers[stream->header_count++] = (grpc_metadata){
        .key = grpc_slice_from_static_string(name), .value = grpc_slice_from_copied_string(value)};
  }
}

static void start_call(grpc_stream *stream) {
  const grpc_op greet[] = {
      {.op = GRPC_OP_RECV_INITIAL_METADATA,
       .data.recv_initial_metadata.recv_initial_metadata = &stream->reply_headers},
  };
  const grpc_op await_status = {
      .op = GRPC_OP_RECV_STATUS_ON_CLIENT,
      .data.recv_status_on_client = {.trailing_metadata = &stream->outcome.trailers,
                                     .status = &stream->outcome.code,
                                     .status_details = &stream->outcome.details}};
  start(stream, &stream->greeting, greet, DK_LENGTH(greet));
  start(stream, &stream->awaiting_status, &await_status, 1);
}

dk_stream *dk_grpc_stream_start(dk_grpc_server *server, const char *path, const char *store_id,
                                const char *authorization) {
  static const dk_stream_methods methods = {send_message, drain, receive_message, close_stream};
  grpc_stream *stream = dk_allocate(1, sizeof *stream);
  stream->base.methods = &methods;
  stream->server = server;
  stream->queue = grpc_completion_queue_create_for_next(nullptr);
  const grpc_slice method = grpc_slice_from_copied_string(path);
  stream->call =
      grpc_channel_create_call(server->channel, nullptr, GRPC_PROPAGATE_DEFAULTS, stream->queue,
                               method, nullptr, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
  grpc_slice_unref(method);
  add_header(stream, DK_STORE_ID_HEADER, store_id);
  add_header(stream, DK_AUTHORIZATION_HEADER, authorization);
  start_call(stream);
  return &stream->base;
}
