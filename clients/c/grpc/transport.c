#include "clients/c/grpc/transport.h"

#include "base/random.h"
#include "base/thread.h"
#include "clients/c/grpc/security.h"
#include "clients/c/grpc/stream.h"
#include "proto/limits.h"

#include <arpa/inet.h>
#include <strings.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
/* How long a server that failed is passed over, while another has not. */
constexpr int64_t SHUN_MICROS = 30 * DK_SECOND;

typedef struct {
  dk_transport base;
  dk_arena arena;
  dk_client_security security;
  pthread_mutex_t mutex; /* guards `next` and the servers' channels */
  size_t next;
  dk_grpc_server *servers;
} grpc_transport;

#define INTEGER_ARGUMENT(name, number)                                                             \
  {.type = GRPC_ARG_INTEGER, .key = (name), .value.integer = (number)}

static grpc_channel *create_channel(const char *address, grpc_channel_credentials *credentials) {
  grpc_arg arguments[] = {
      INTEGER_ARGUMENT(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
      INTEGER_ARGUMENT(GRPC_ARG_ENABLE_RETRIES, 0),
      INTEGER_ARGUMENT(GRPC_ARG_MINIMAL_STACK, 1),
      INTEGER_ARGUMENT(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1),
      /* Or a new channel would inherit the backoff of the one that it replaces. */
      INTEGER_ARGUMENT(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
      INTEGER_ARGUMENT(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, 4 * DK_MESSAGE_MAX_BYTES),
      INTEGER_ARGUMENT(GRPC_ARG_KEEPALIVE_TIME_MS, 30000),
      INTEGER_ARGUMENT(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
  };
  /* With the scheme, no host name can be taken for one. */
  DK_AUTO_FREE char *target = dk_format("dns:///%s", address);
  return grpc_channel_create(target, credentials,
                             &(grpc_channel_args){DK_LENGTH(arguments), arguments});
}

static dk_status renew_channel(const grpc_transport *transport, dk_grpc_server *server,
                               dk_error *error) {
  grpc_channel_credentials *credentials = nullptr;
  DK_TRY(dk_client_security_credentials(&transport->security, &credentials, error));
  if (server->channel != nullptr) {
    grpc_channel_destroy(server->channel);
  }
  server->channel = create_channel(server->address, credentials);
  server->used = false;
  grpc_channel_credentials_release(credentials);
  return DK_OK;
}

/* The next in turn that has not failed lately, or else the one that failed longest ago. */
static dk_grpc_server *choose_server(grpc_transport *transport) {
  const int64_t now = dk_steady_micros();
  dk_grpc_server *best = &transport->servers[0];
  for (size_t i = 0; i < transport->base.server_count; i++) {
    dk_grpc_server *server = &transport->servers[transport->next++ % transport->base.server_count];
    if (server->failed_at == 0 || now - server->failed_at > SHUN_MICROS) {
      return server;
    }
    best = server->failed_at < best->failed_at ? server : best;
  }
  return best;
}

static bool is_disconnected(const dk_grpc_server *server) {
  const grpc_connectivity_state state = grpc_channel_check_connectivity_state(server->channel, 0);
  return server->used && state != GRPC_CHANNEL_READY && state != GRPC_CHANNEL_CONNECTING;
}

static dk_stream *open_stream(dk_transport *base, const char *path, const char *store_id) {
  grpc_transport *transport = (grpc_transport *)base;
  DK_LOCK(&transport->mutex);
  dk_grpc_server *server = choose_server(transport);
  /* gRPC reconnects on its own schedule, and only while some thread polls. A new channel connects
   * at once, and with the certificates that are on disk now; if those cannot be read, the old
   * channel is still the best that there is. */
  if (is_disconnected(server)) {
    (void)!renew_channel(transport, server, &(dk_error){});
  }
  server->used = true;
  return dk_grpc_stream_start(server, path, store_id, transport->security.authorization);
}

static void free_transport(dk_transport *base) {
  grpc_transport *transport = (grpc_transport *)base;
  for (size_t i = 0; i < base->server_count; i++) {
    grpc_channel_destroy(transport->servers[i].channel);
  }
  pthread_mutex_destroy(&transport->mutex);
  dk_arena_free(&transport->arena);
  free(transport);
}

/* Whether `address` is HOST:PORT or [IPV6]:PORT. */
static bool parse_address(const char *address, bool *loopback) {
  DK_AUTO_FREE char *host = dk_copy_string(address);
  char *colon = strrchr(host, ':');
  if (colon == nullptr || colon == host || colon[1 + strspn(colon + 1, "0123456789")] != '\0') {
    return false;
  }
  const long port = strtol(colon + 1, nullptr, 10);
  if (port < 1 || port > UINT16_MAX) {
    return false;
  }
  *colon = '\0';
  if (host[0] == '[' && colon[-1] == ']') {
    colon[-1] = '\0';
    struct in6_addr number;
    const bool valid = inet_pton(AF_INET6, host + 1, &number) == 1;
    *loopback = valid && IN6_IS_ADDR_LOOPBACK(&number);
    return valid;
  }
  uint8_t number[4];
  *loopback = strcasecmp(host, "localhost") == 0 ||
              (inet_pton(AF_INET, host, number) == 1 && number[0] == IN_LOOPBACKNET);
  return host[strspn(host, HOST_CHARACTERS)] == '\0';
}

static dk_status add_server(grpc_transport *transport, const char *address, dk_error *error) {
  bool loopback = false;
  if (!parse_address(address, &loopback)) {
    return dk_fail(error, DK_INVALID, "the server's address %s is not HOST:PORT",
                   dk_quote(dk_bytes_of_string(address)).text);
  }
  if (transport->security.authorization != nullptr && !transport->security.tls && !loopback) {
    return dk_fail(error, DK_INVALID, "a token is not sent in clear to %s: turn TLS on", address);
  }
  dk_grpc_server *server = &transport->servers[transport->base.server_count];
  server->address = address;
  DK_TRY(renew_channel(transport, server, error));
  transport->base.server_count++;
  return DK_OK;
}

static dk_status add_servers(grpc_transport *transport, const char *servers, dk_error *error) {
  char *rest = dk_arena_copy_string(&transport->arena, servers != nullptr ? servers : "");
  transport->servers = DK_ARENA_NEW(&transport->arena, dk_grpc_server, strlen(rest) / 2 + 1);
  for (const char *address; (address = strsep(&rest, ", ")) != nullptr;) {
    DK_TRY(address[0] != '\0' ? add_server(transport, address, error) : DK_OK);
  }
  if (transport->base.server_count == 0) {
    return dk_fail(error, DK_INVALID, "no server is named: give HOST:PORT[,HOST:PORT...]");
  }
  return DK_OK;
}

static void start_once(void) {
  /* glibc returns free memory to the kernel from 128 KiB up, so each call would fault its buffers
   * in again. Once it has seen a larger block freed, it keeps twice that much. */
  void *volatile block = malloc(2 * DK_MIB);
  free(block);
  grpc_init();
}

dk_status dk_grpc_transport_new(const char *servers, const dk_client_options *options,
                                dk_transport **transport, dk_error *error) {
  /* Never shut down: that would only make a short program wait for gRPC's threads. */
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_once);

  grpc_transport *made = dk_allocate(1, sizeof *made);
  made->base = (dk_transport){.open = open_stream, .free = free_transport};
  pthread_mutex_init(&made->mutex, nullptr);
  dk_random_fill(&made->next, sizeof made->next);
  if (dk_client_security_load(&made->security, options, &made->arena, error) != DK_OK ||
      add_servers(made, servers, error) != DK_OK) {
    free_transport(&made->base);
    return error->status;
  }
  *transport = &made->base;
  return DK_OK;
}
