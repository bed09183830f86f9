/* How a client reaches a store: calls that carry messages as bytes. One transport is gRPC; another
 * runs the handlers in process. Every shape of call is a stream: a unary one sends one message,
 * marked last, and receives one. Deadlines are in dk_steady_micros. */
#pragma once

#include "base/buffer.h"

typedef struct dk_stream dk_stream;

/* One thread at a time uses a stream, though not always the same one. */
typedef struct {
  /* Queues a message and never waits; the caller bounds how much is queued. It takes the buffer's
   * memory and leaves it zeroed. `last` ends the sending, and then `message` may be NULL. After
   * the call has ended, messages are dropped: `receive` tells why. */
  void (*send)(dk_stream *stream, dk_buffer *message, bool last);
  /* Waits until the peer has taken all but at most one of the queued messages, or the call has
   * ended. Returns false if the deadline came first. */
  bool (*drain)(dk_stream *stream, int64_t deadline);
  /* Waits for the next message, whose bytes hold until the next `receive` or `close`. After the
   * last one it gives the call's failure, or DK_OK with `message->data` NULL; an empty message
   * has a `data` that is not NULL. At the deadline it gives DK_UNAVAILABLE. After the end or any
   * failure, only `close` may be called. */
  dk_status (*receive)(dk_stream *stream, int64_t deadline, dk_bytes *message, dk_error *error);
  /* Cancels the call unless it has ended, and frees the stream. */
  void (*close)(dk_stream *stream);
} dk_stream_methods;

/* The first member of a transport's own stream. */
struct dk_stream {
  const dk_stream_methods *methods;
  /* A hint that the caller may set before a send: a reply to this message is sure to come, and
   * later messages can wait for it. */
  bool lockstep;
};

/* The first member of a transport's own state. Threads share it. */
typedef struct dk_transport dk_transport;
struct dk_transport {
  /* Starts a call to a `path` such as "/dimkey.v1.Keys/Assign", without waiting. It never fails:
   * `receive` does. `store_id` is the pinned store, or NULL. Neither string is kept. */
  dk_stream *(*open)(dk_transport *transport, const char *path, const char *store_id);
  /* After all its streams are closed. */
  void (*free)(dk_transport *transport);
  /* How many servers it can choose from. With 0 the store is in this process: nothing is tried
   * again, and no deadline is set (it is INT64_MAX). */
  size_t server_count;
};
