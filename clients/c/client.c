#include "clients/c/client.h"

#include "clients/c/grpc/transport.h"

#include <search.h>
#include <stdio.h>
#include <uuid/uuid.h>

constexpr int DEFAULT_TIMEOUT_SECONDS = 60;
constexpr double LONGEST_TIMEOUT_SECONDS = 1e9;
/* Each holds a thread of the server. */
constexpr int IDLE_STREAMS_MAX = 32;

static const dk_client_options default_options;
static bool forked;

static void note_fork(void) {
  forked = true;
}

static void register_fork_handler(void) {
  pthread_atfork(nullptr, nullptr, note_fork);
}

void dk_watch_forks(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_fork_handler);
}

bool dk_is_forked(void) {
  return forked;
}

dk_status dk_check_fork(dk_error *error) {
  if (forked) {
    return dk_fail(error, DK_UNSUPPORTED,
                   "this process was forked after its parent had connected to dimkey, and gRPC "
                   "does not survive a fork: connect only after forking, or exec a new program");
  }
  return DK_OK;
}

static dk_status apply_options(dk_client *client, const dk_client_options *options,
                               dk_error *error) {
  const double seconds =
      options->timeout_seconds == 0 ? DEFAULT_TIMEOUT_SECONDS : options->timeout_seconds;
  if (!(seconds > 0)) {
    return dk_fail(error, DK_INVALID, "the timeout must be a positive number of seconds");
  }
  client->timeout_micros = (int64_t)(DK_MIN(seconds, LONGEST_TIMEOUT_SECONDS) * DK_SECOND);
  if (options->store_id != nullptr) {
    uuid_t id;
    if (uuid_parse(options->store_id, id) != 0) {
      return dk_fail(error, DK_INVALID, "the store id %s is not a UUID",
                     dk_quote(dk_bytes_of_string(options->store_id)).text);
    }
    uuid_unparse_lower(id, client->store_id.text);
  }
  return DK_OK;
}

static dk_status pin_store(dk_client *client, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  const Dimkey__V1__StoreIdentity *store = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(catalog, GetStore),
                        DK_MESSAGE_NEW(&arena, get_store_request), &arena, &store, error));
  snprintf(client->store_id.text, sizeof client->store_id.text, "%s", store->id);
  return DK_OK;
}

dk_status dk_client_over(dk_transport *transport, const dk_client_options *options,
                         dk_client **client, dk_error *error) {
  dk_client *made = dk_allocate(1, sizeof *made);
  made->transport = transport;
  pthread_mutex_init(&made->mutex, nullptr);
  dk_status status = apply_options(made, options != nullptr ? options : &default_options, error);
  if (status == DK_OK) {
    status = pin_store(made, error);
  }
  if (status != DK_OK) {
    dk_client_close(made);
    made = nullptr;
  }
  *client = made;
  return status;
}

dk_status dk_client_connect(const char *servers, const dk_client_options *options,
                            dk_client **client, dk_error *error) {
  *client = nullptr;
  DK_TRY(dk_check_fork(error));
  dk_watch_forks();
  dk_transport *transport = nullptr;
  DK_TRY(dk_grpc_transport_new(servers, options != nullptr ? options : &default_options, &transport,
                               error));
  return dk_client_over(transport, options, client, error);
}

void dk_client_close(dk_client *client) {
  if (client == nullptr || forked) {
    return;
  }
  for (dk_pipeline_kind kind = 0; kind < DK_LENGTH(client->idle_streams); kind++) {
    for (dk_stream *stream; (stream = dk_client_take_idle_stream(client, kind)) != nullptr;) {
      stream->methods->close(stream);
    }
    dk_buffer_free(&client->idle_streams[kind]);
  }
  client->transport->free(client->transport);
  tdestroy(client->pins, free);
  pthread_mutex_destroy(&client->mutex);
  free(client);
}

const char *dk_client_store_id(const dk_client *client) {
  return client->store_id.text;
}

dk_stream *dk_client_open_stream(dk_client *client, dk_rpc rpc) {
  DK_AUTO_FREE char *path = dk_format("/%s/%s", rpc.service->name, rpc.method);
  const char *store_id = client->store_id.text[0] != '\0' ? client->store_id.text : nullptr;
  return client->transport->open(client->transport, path, store_id);
}

dk_stream *dk_client_take_idle_stream(dk_client *client, dk_pipeline_kind kind) {
  DK_LOCK(&client->mutex);
  dk_buffer *idle = &client->idle_streams[kind];
  if (idle->size == 0) {
    return nullptr;
  }
  idle->size -= sizeof(dk_stream *);
  return DK_BUFFER_ITEMS(idle, dk_stream *)[DK_BUFFER_COUNT(idle, dk_stream *)];
}

void dk_client_keep_idle_stream(dk_client *client, dk_pipeline_kind kind, dk_stream *stream) {
  {
    DK_LOCK(&client->mutex);
    if (DK_BUFFER_COUNT(&client->idle_streams[kind], dk_stream *) < IDLE_STREAMS_MAX) {
      *DK_BUFFER_PUSH(&client->idle_streams[kind], dk_stream *) = stream;
      return;
    }
  }
  stream->methods->close(stream);
}
