#include "service/grpc/server.h"

#include "base/log.h"
#include "service/grpc/server_call.h"
#include "service/grpc/workers.h"

#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <unistd.h>

/* Past its quota gRPC cancels calls, so the quota always holds a few of the largest messages. */
constexpr size_t QUOTA_MIN_BYTES = 3 * DK_MESSAGE_MAX_BYTES;

#define NUMBER_SETTING(name, number)                                                               \
  {.type = GRPC_ARG_INTEGER, .key = (name), .value.integer = (int)(number)}

struct dk_server {
  dk_address address;
  grpc_server *handle;
  grpc_completion_queue *arrivals;
  dk_workers *workers;
  dk_tls *tls;
  _Atomic uint64_t tls_generation; /* the last that gRPC was given */
};

static void log_for_grpc(gpr_log_func_args *line) {
  dk_log(DK_LOG_WARNING, "grpc", "%s", line->message);
}

static grpc_server *create_handle(size_t buffer_bytes, size_t max_calls) {
  /* With memory to spare, each stream may send megabytes unasked instead of 64 KiB, and each
   * connection keeps a large buffer to read into. That is faster by about a tenth. */
  const bool roomy = buffer_bytes / max_calls >= 256 * DK_KIB;
  grpc_resource_quota *quota = grpc_resource_quota_create("dimkey");
  grpc_resource_quota_resize(quota, DK_MAX(2 * buffer_bytes, QUOTA_MIN_BYTES));
  grpc_arg settings[] = {
      /* Otherwise a second server shares the port in silence. */
      NUMBER_SETTING(GRPC_ARG_ALLOW_REUSEPORT, 0),
      NUMBER_SETTING(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, DK_MESSAGE_MAX_BYTES),
      /* gRPC inflates without a limit. */
      NUMBER_SETTING(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE),
      NUMBER_SETTING(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
      NUMBER_SETTING(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20 * 1000),
      NUMBER_SETTING(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 30 * 60 * 1000),
      /* Clients ping to notice a dead server, and must not be sent away for it. */
      NUMBER_SETTING(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1),
      NUMBER_SETTING(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0),
      NUMBER_SETTING(GRPC_ARG_HTTP2_BDP_PROBE, roomy),
      NUMBER_SETTING(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, roomy ? DK_MIB : 32 * DK_KIB),
      NUMBER_SETTING(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, DK_MESSAGE_TARGET_BYTES),
      NUMBER_SETTING(GRPC_ARG_ENABLE_CHANNELZ, 0),
      {.type = GRPC_ARG_POINTER,
       .key = GRPC_ARG_RESOURCE_QUOTA,
       .value.pointer = {quota, grpc_resource_quota_arg_vtable()}},
  };
  grpc_server *handle =
      grpc_server_create(&(grpc_channel_args){DK_LENGTH(settings), settings}, nullptr);
  grpc_resource_quota_unref(quota);
  return handle;
}

static grpc_ssl_certificate_config_reload_status
fetch_certificate(void *context, grpc_ssl_server_certificate_config **config) {
  dk_server *server = context;
  DK_AUTO_ARENA arena = {};
  const dk_tls_state state = dk_tls_read(server->tls, &arena);
  if (atomic_exchange(&server->tls_generation, state.generation) == state.generation) {
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  }
  const grpc_ssl_pem_key_cert_pair pair = {state.pem.key, state.pem.certificate};
  /* gRPC aborts without roots, even if it asks for no certificate and so never uses them. */
  const char *roots = state.pem.authority != nullptr ? state.pem.authority : state.pem.certificate;
  *config = grpc_ssl_server_certificate_config_create(roots, &pair, 1);
  return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
}

static grpc_server_credentials *create_credentials(dk_server *server) {
  if (server->tls == nullptr) {
    return grpc_insecure_server_credentials_create();
  }
  DK_AUTO_ARENA arena = {};
  /* The other kinds of request let a client in without a certificate, or do not verify it. */
  const grpc_ssl_client_certificate_request_type request =
      dk_tls_read(server->tls, &arena).pem.authority != nullptr
          ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
          : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
  return grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(request, fetch_certificate,
                                                                      server));
}

static dk_status add_port(dk_server *server, dk_error *error) {
  /* gRPC does not say why it cannot bind, so try first. */
  dk_address trial = server->address;
  int descriptor = -1;
  DK_TRY(dk_address_listen(&trial, &descriptor, error));
  close(descriptor);

  const dk_address_text address = dk_address_format(&server->address);
  grpc_server_credentials *credentials = create_credentials(server);
  const int port = grpc_server_add_http2_port(server->handle, address.text, credentials);
  grpc_server_credentials_release(credentials);
  dk_address_set_port(&server->address, port);
  return port > 0 ? DK_OK : dk_fail(error, DK_IO, "cannot listen on %s", address.text);
}

static void free_server(dk_server *server) {
  grpc_server_destroy(server->handle);
  dk_queue_destroy(server->arrivals);
  free(server);
  grpc_shutdown();
}

dk_status dk_server_start(dk_service *service, const dk_server_options *options, dk_server **server,
                          dk_error *error) {
  gpr_set_log_function(log_for_grpc);
  grpc_init();
  dk_server *made = dk_allocate(1, sizeof *made);
  made->address = options->address;
  made->tls = options->tls;
  made->handle = create_handle(dk_server_buffer_bytes(service), options->limits.max_calls);
  made->arrivals = grpc_completion_queue_create_for_next(nullptr);
  grpc_server_register_completion_queue(made->handle, made->arrivals, nullptr);
  if (add_port(made, error) != DK_OK) {
    free_server(made);
    return error->status;
  }
  grpc_server_start(made->handle);
  made->workers = dk_workers_start(service, &options->limits, made->handle, made->arrivals);
  *server = made;
  return DK_OK;
}

const dk_address *dk_server_address(const dk_server *server) {
  return &server->address;
}

void dk_server_stop(dk_server *server) {
  dk_workers_stop(server->workers);
  free_server(server);
}
