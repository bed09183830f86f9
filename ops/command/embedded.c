#include "ops/command/embedded.h"

#include "base/thread.h"
#include "service/dispatch.h"

#include <malloc.h>
#include <sys/queue.h>

/* A handler waits while its caller has this much left to read. */
constexpr size_t UNREAD_MAX_BYTES = 2 * DK_MIB;
constexpr size_t SMALL_BUDGET_BYTES = 128 * DK_MIB;

typedef struct {
  dk_transport transport;
  dk_service service;
} embedded_transport;

typedef struct parcel {
  STAILQ_ENTRY(parcel) next;
  dk_buffer bytes;
} parcel;

/* The messages that go one way. */
typedef struct {
  STAILQ_HEAD(, parcel) waiting;
  size_t count;
  size_t bytes;
  bool ended;
  dk_buffer current; /* the one last taken: its reader's own */
} lane;

typedef struct {
  dk_stream stream; /* the caller's end */
  dk_link link;     /* the dispatcher's end */
  dk_service *service;
  char *path;
  char *store_id;
  pthread_t thread;

  pthread_mutex_t mutex; /* guards the rest */
  pthread_cond_t changed;
  lane requests;
  lane replies;
  bool cancelled;
  dk_status status; /* this and `error` hold once the replies have ended */
  dk_error error;
} embedded_call;

static void lane_put(lane *way, dk_buffer *message) {
  parcel *added = dk_allocate(1, sizeof *added);
  dk_buffer_reserve(message, 0); /* an empty message has an address too */
  added->bytes = *message;
  *message = (dk_buffer){};
  STAILQ_INSERT_TAIL(&way->waiting, added, next);
  way->count++;
  way->bytes += added->bytes.size;
}

/* Makes the next message current, or returns false. */
static bool lane_advance(lane *way) {
  dk_buffer_free(&way->current);
  parcel *first = STAILQ_FIRST(&way->waiting);
  if (first == nullptr) {
    return false;
  }
  STAILQ_REMOVE_HEAD(&way->waiting, next);
  way->current = first->bytes;
  way->count--;
  way->bytes -= first->bytes.size;
  free(first);
  return true;
}

static void lane_free(lane *way) {
  while (lane_advance(way)) {
  }
}

static embedded_call *call_of_link(dk_link *link) {
  return (embedded_call *)((char *)link - offsetof(embedded_call, link));
}

static dk_status check_wanted(const embedded_call *call, dk_error *error) {
  return call->cancelled ? dk_fail(error, DK_CANCELLED, "the call was cancelled") : DK_OK;
}

static dk_status await_request(dk_link *link, size_t *size, bool *ended, dk_error *error) {
  embedded_call *call = call_of_link(link);
  DK_LOCK(&call->mutex);
  while (call->requests.count == 0 && !call->requests.ended && !call->cancelled) {
    pthread_cond_wait(&call->changed, &call->mutex);
  }
  *ended = !lane_advance(&call->requests);
  *size = call->requests.current.size;
  pthread_cond_signal(&call->changed);
  return check_wanted(call, error);
}

static dk_bytes take_request(dk_link *link, dk_arena *arena) {
  (void)arena;
  return dk_buffer_bytes(&call_of_link(link)->requests.current);
}

static dk_status send_reply(dk_link *link, const void *message, dk_error *error) {
  embedded_call *call = call_of_link(link);
  dk_buffer bytes = {};
  dk_message_pack(message, &bytes);
  DK_LOCK(&call->mutex);
  while (call->replies.bytes >= UNREAD_MAX_BYTES && !call->cancelled) {
    pthread_cond_wait(&call->changed, &call->mutex);
  }
  lane_put(&call->replies, &bytes);
  pthread_cond_signal(&call->changed);
  return check_wanted(call, error);
}

static dk_status pause_call(dk_link *link, int64_t micros, dk_error *error) {
  embedded_call *call = call_of_link(link);
  const int64_t deadline = dk_steady_micros() + micros;
  DK_LOCK(&call->mutex);
  while (!call->cancelled && dk_condition_wait_until(&call->changed, &call->mutex, deadline)) {
  }
  return check_wanted(call, error);
}

static void *run_call(void *argument) {
  embedded_call *call = argument;
  const dk_route *route = dk_route_find(dk_bytes_of_string(call->path));
  const dk_status status =
      route == nullptr ? dk_fail(&call->error, DK_UNSUPPORTED, "there is no method %s", call->path)
                       : dk_dispatch(call->service, route, &call->link, &call->error);
  DK_LOCK(&call->mutex);
  call->status = status;
  call->replies.ended = true;
  pthread_cond_signal(&call->changed);
  return nullptr;
}

static void send_request(dk_stream *stream, dk_buffer *message, bool last) {
  embedded_call *call = (embedded_call *)stream;
  DK_LOCK(&call->mutex);
  if (message != nullptr && call->replies.ended) {
    dk_buffer_free(message);
  } else if (message != nullptr) {
    lane_put(&call->requests, message);
  }
  call->requests.ended = last;
  pthread_cond_signal(&call->changed);
}

static bool drain_requests(dk_stream *stream, int64_t deadline) {
  embedded_call *call = (embedded_call *)stream;
  DK_LOCK(&call->mutex);
  while (call->requests.count > 1 && !call->replies.ended) {
    if (!dk_condition_wait_until(&call->changed, &call->mutex, deadline)) {
      return false;
    }
  }
  return true;
}

static dk_status receive_reply(dk_stream *stream, int64_t deadline, dk_bytes *message,
                               dk_error *error) {
  embedded_call *call = (embedded_call *)stream;
  DK_LOCK(&call->mutex);
  while (call->replies.count == 0 && !call->replies.ended) {
    if (!dk_condition_wait_until(&call->changed, &call->mutex, deadline)) {
      return dk_fail(error, DK_UNAVAILABLE, "the store did not answer in time");
    }
  }
  const bool found = lane_advance(&call->replies);
  *message = dk_buffer_bytes(&call->replies.current);
  pthread_cond_signal(&call->changed);
  if (found || call->status == DK_OK) {
    return DK_OK;
  }
  *error = call->error;
  return call->status;
}

static void cancel(embedded_call *call) {
  DK_LOCK(&call->mutex);
  call->cancelled = true;
  pthread_cond_signal(&call->changed);
}

static void close_call(dk_stream *stream) {
  embedded_call *call = (embedded_call *)stream;
  cancel(call);
  pthread_join(call->thread, nullptr);
  lane_free(&call->requests);
  lane_free(&call->replies);
  free(call->path);
  free(call->store_id);
  free(call);
}

static dk_stream *open_call(dk_transport *transport, const char *path, const char *store_id) {
  static const dk_stream_methods methods = {send_request, drain_requests, receive_reply,
                                            close_call};
  static const dk_link_operations operations = {await_request, take_request, send_reply,
                                                pause_call};
  embedded_transport *embedded = (embedded_transport *)transport;
  embedded_call *call = dk_allocate(1, sizeof *call);
  call->stream.methods = &methods;
  call->service = &embedded->service;
  call->path = dk_copy_string(path);
  call->store_id = store_id == nullptr ? nullptr : dk_copy_string(store_id);
  call->link = (dk_link){.operations = &operations, .store_id = call->store_id, .owner = true};
  pthread_mutex_init(&call->mutex, nullptr);
  dk_condition_init(&call->changed);
  STAILQ_INIT(&call->requests.waiting);
  STAILQ_INIT(&call->replies.waiting);
  call->thread = dk_thread_start("dimkey-call", run_call, call);
  return &call->stream;
}

static void free_transport(dk_transport *transport) {
  embedded_transport *embedded = (embedded_transport *)transport;
  dk_service_free(&embedded->service);
  free(embedded);
}

/* Left to itself, glibc keeps freed buffers in each thread's heap for reuse. That is faster, but
 * comes to tens of megabytes. */
static void spare_memory(void) {
  mallopt(M_MMAP_THRESHOLD, 128 * DK_KIB);
}

dk_status dk_embedded_open(const dk_keystore_options *options, dk_transport **transport,
                           dk_error *error) {
  dk_keystore *keystore = nullptr;
  DK_TRY(dk_keystore_open(options, &keystore, error));
  if (dk_keystore_read_health(keystore).memory_budget_bytes < SMALL_BUDGET_BYTES) {
    spare_memory();
  }
  embedded_transport *embedded = dk_allocate(1, sizeof *embedded);
  embedded->transport = (dk_transport){.open = open_call, .free = free_transport};
  dk_service_init(&embedded->service, keystore);
  *transport = &embedded->transport;
  return DK_OK;
}
