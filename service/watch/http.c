#include "service/watch/http.h"

#include "base/log.h"
#include "service/watch/metrics.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <strings.h>
#include <unistd.h>

constexpr unsigned MAX_CONNECTIONS = 64;
constexpr unsigned IDLE_SECONDS = 15;
#define PLAIN_TEXT "text/plain; charset=utf-8"

static const uint8_t status_page[] = {
#embed "page/index.html"
};
static const uint8_t status_script[] = {
#embed "page/status.js"
};
static const uint8_t status_style[] = {
#embed "page/status.css"
};

struct dk_http {
  dk_service *service;
  dk_address address;
  dk_tls *tls;
  int listener;
  dk_arena pem_arena;
  struct MHD_Daemon *daemon;
};

static const struct {
  const char *path;
  const char *type;
  dk_bytes contents;
} files[] = {
    {"/", "text/html; charset=utf-8", {.data = status_page, .size = sizeof status_page}},
    {"/status.js",
     "text/javascript; charset=utf-8",
     {.data = status_script, .size = sizeof status_script}},
    {"/status.css", "text/css; charset=utf-8", {.data = status_style, .size = sizeof status_style}},
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code, const char *type,
                               dk_bytes body, enum MHD_ResponseMemoryMode mode) {
  struct MHD_Response *response =
      MHD_create_response_from_buffer(body.size, (void *)body.data, mode);
  MHD_add_response_header(response, "Content-Type", type);
  MHD_add_response_header(response, "Cache-Control", "no-store");
  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(response, "Content-Security-Policy",
                          "default-src 'self'; img-src data:; frame-ancestors 'none'");
  MHD_add_response_header(response, "Allow", "GET, HEAD");
  if (code == MHD_HTTP_UNAUTHORIZED) {
    MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
  }
  const enum MHD_Result result = MHD_queue_response(connection, code, response);
  MHD_destroy_response(response);
  return result;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned code, const char *sentence) {
  DK_AUTO_FREE char *line = dk_format("%s\n", sentence);
  return respond(connection, code, PLAIN_TEXT, dk_bytes_of_string(line), MHD_RESPMEM_MUST_COPY);
}

/* A foreign page whose DNS name is pointed at loopback would otherwise read an open server. */
static bool names_this_machine(const char *host) {
  if (host == nullptr || host[0] == '[') {
    return true;
  }
  DK_AUTO_FREE char *name = dk_copy_string(host);
  name[strcspn(name, ":")] = '\0';
  return strcasecmp(name, "localhost") == 0 || inet_pton(AF_INET, name, &(struct in_addr){}) == 1;
}

static void note_refusal(dk_http *http, struct MHD_Connection *connection) {
  const struct sockaddr *peer =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  dk_address address = {};
  memcpy(&address, peer, peer->sa_family == AF_INET6 ? sizeof address.v6 : sizeof address.v4);
  http->service->access_refusals++;
  dk_log(DK_LOG_WARNING, "call_refused", "anonymous at %s: /metrics: unauthenticated",
         dk_address_format(&address).text);
}

static enum MHD_Result give_metrics(dk_http *http, struct MHD_Connection *connection) {
  if (http->tls == nullptr && dk_address_is_loopback(&http->address) &&
      !names_this_machine(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"))) {
    return say(connection, MHD_HTTP_MISDIRECTED_REQUEST, "ask for localhost, or for an address");
  }
  const dk_link caller = {
      .authorization = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization"),
      .peer = "http"};
  DK_AUTO_BUFFER text = {};
  dk_error error;
  const dk_status status = dk_metrics_write(http->service, http->tls, &caller, &text, &error);
  if (status == DK_OK) {
    /* Handed over, since it can take tens of megabytes. */
    const dk_bytes body = dk_buffer_bytes(&text);
    text = (dk_buffer){};
    return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4", body,
                   MHD_RESPMEM_MUST_FREE);
  }
  if (status != DK_UNAUTHENTICATED) {
    return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, error.message);
  }
  note_refusal(http, connection);
  return say(connection, MHD_HTTP_UNAUTHORIZED, error.message);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
  (void)version;
  (void)upload;
  dk_http *http = context;
  if ((strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) || *upload_size > 0) {
    return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this port is read-only");
  }
  if (*state == nullptr) {
    *state = http; /* answering at the first of its two calls would close the connection */
    return MHD_YES;
  }
  if (strcmp(path, "/metrics") == 0) {
    return give_metrics(http, connection);
  }
  if (strcmp(path, "/healthz") == 0) {
    return say(connection, MHD_HTTP_OK, "alive");
  }
  if (strcmp(path, "/readyz") == 0) {
    return dk_service_is_ready(http->service)
               ? say(connection, MHD_HTTP_OK, "ready")
               : say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not ready");
  }
  for (size_t i = 0; i < DK_LENGTH(files); i++) {
    if (strcmp(path, files[i].path) == 0) {
      return respond(connection, MHD_HTTP_OK, files[i].type, files[i].contents,
                     MHD_RESPMEM_PERSISTENT);
    }
  }
  return say(connection, MHD_HTTP_NOT_FOUND, "try /, /metrics, /healthz or /readyz");
}

static void stop_daemon(dk_http *http) {
  if (http->daemon != nullptr) {
    MHD_stop_daemon(http->daemon);
  }
  dk_arena_free(&http->pem_arena);
}

dk_status dk_http_restart(dk_http *http, dk_error *error) {
  stop_daemon(http);
  const bool secure = http->tls != nullptr;
  const dk_tls_parts pem = secure ? dk_tls_read(http->tls, &http->pem_arena).pem : (dk_tls_parts){};
  struct MHD_OptionItem options[] = {
      /* The daemon closes its own copy. */
      {MHD_OPTION_LISTEN_SOCKET, fcntl(http->listener, F_DUPFD_CLOEXEC, 0), nullptr},
      {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, nullptr},
      {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, nullptr},
      {secure ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)pem.certificate},
      {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)pem.key},
      {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
      {MHD_OPTION_END, 0, nullptr},
  };
  /* A thread for each connection, so that a scrape that waits for the store delays no probe. */
  const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                         MHD_USE_ITC | (secure ? MHD_USE_TLS : 0);
  http->daemon = MHD_start_daemon(flags, 0, nullptr, nullptr, answer, http, MHD_OPTION_ARRAY,
                                  options, MHD_OPTION_END);
  return http->daemon != nullptr ? DK_OK
                                 : dk_fail(error, DK_IO, "cannot serve HTTP on %s",
                                           dk_address_format(&http->address).text);
}

dk_status dk_http_start(dk_service *service, const dk_address *address, dk_tls *tls, dk_http **http,
                        dk_error *error) {
  dk_http *made = dk_allocate(1, sizeof *made);
  *made = (dk_http){.service = service, .address = *address, .tls = tls, .listener = -1};
  if (dk_address_listen(&made->address, &made->listener, error) != DK_OK ||
      dk_http_restart(made, error) != DK_OK) {
    dk_http_stop(made);
    return error->status;
  }
  *http = made;
  return DK_OK;
}

const dk_address *dk_http_address(const dk_http *http) {
  return &http->address;
}

void dk_http_stop(dk_http *http) {
  if (http == nullptr) {
    return;
  }
  stop_daemon(http);
  if (http->listener >= 0) {
    close(http->listener);
  }
  free(http);
}
