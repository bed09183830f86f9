#include "ops/command/serve_settings.h"

#include "base/clock.h"
#include "ops/command/cluster/group.h"
#include "ops/command/serve_config.h"

constexpr int MAX_CALLS_CEILING = 16384;

static struct {
  int create;
  char *listen;
  char *http;
  int insecure;
  char *max_calls;
  char *stall_timeout;
  char *idle_timeout;
  char *log_format;
  char *config;
} given;

static const struct poptOption own_options[] = {
    DK_OPTION_FLAG("create", &given.create, "make the store if it is missing"),
    DK_OPTION_VALUE("listen", &given.listen, "HOST:PORT",
                    "serve gRPC here (default 127.0.0.1:7411; port 0 picks a free one)"),
    DK_OPTION_VALUE("http", &given.http, "HOST:PORT",
                    "serve metrics, health and a status page here (default: nowhere)"),
    DK_OPTION_FLAG("insecure", &given.insecure,
                   "listen beyond loopback even without TLS or without grants"),
    DK_OPTION_VALUE("max-calls", &given.max_calls, "N",
                    "refuse calls while this many are open (default 1024)"),
    DK_OPTION_VALUE("stall-timeout", &given.stall_timeout, "SECONDS",
                    "drop a call whose reply goes unread this long (default 60)"),
    DK_OPTION_VALUE("idle-timeout", &given.idle_timeout, "SECONDS",
                    "drop a stream that sends nothing this long (default 600)"),
    DK_OPTION_VALUE("log-format", &given.log_format, "text|json", "of the log on stderr"),
    DK_OPTION_GROUP(dk_group_options, "As a node of a group:"),
    POPT_TABLEEND,
};

const struct poptOption dk_serve_options[] = {
    DK_OPTION_VALUE("config", &given.config, "FILE", "take options from lines of `name = value`"),
    DK_OPTION_GROUP(own_options, nullptr),
    POPT_TABLEEND,
};

static dk_status read_config(dk_invocation *invocation) {
  static const struct poptOption shared_options[] = {
      DK_OPTION_VALUE("data", &dk_globals.data, nullptr, nullptr),
      DK_OPTION_VALUE("store-id", &dk_globals.store_id, nullptr, nullptr),
      DK_OPTION_VALUE("memory", &dk_globals.memory, nullptr, nullptr),
      DK_OPTION_VALUE("tls-ca", &dk_globals.tls_ca, nullptr, nullptr),
      DK_OPTION_VALUE("tls-cert", &dk_globals.tls_cert, nullptr, nullptr),
      DK_OPTION_VALUE("tls-key", &dk_globals.tls_key, nullptr, nullptr),
      DK_OPTION_GROUP(own_options, nullptr),
      POPT_TABLEEND,
  };
  return given.config == nullptr
             ? DK_OK
             : dk_as_usage(invocation, dk_config_read(given.config, shared_options,
                                                      invocation->arena, invocation->error));
}

static dk_status read_addresses(dk_invocation *invocation, dk_serve_settings *settings) {
  DK_TRY(dk_address_resolve(given.listen != nullptr ? given.listen : "127.0.0.1:7411",
                            &settings->grpc_address, invocation->error));
  settings->has_http = given.http != nullptr;
  return settings->has_http
             ? dk_address_resolve(given.http, &settings->http_address, invocation->error)
             : DK_OK;
}

static dk_status read_limits(dk_invocation *invocation, dk_server_limits *limits) {
  int64_t max_calls = 1024;
  DK_TRY(dk_option_integer(invocation, "--max-calls", given.max_calls, 1, &max_calls));
  if (max_calls > MAX_CALLS_CEILING) {
    return dk_fail_usage(invocation, "--max-calls must be at most %d: each call has a thread",
                         MAX_CALLS_CEILING);
  }
  *limits = (dk_server_limits){(size_t)max_calls, 60 * DK_SECOND, 600 * DK_SECOND};
  DK_TRY(dk_option_duration(invocation, "--stall-timeout", given.stall_timeout,
                            &limits->stall_micros));
  return dk_option_duration(invocation, "--idle-timeout", given.idle_timeout, &limits->idle_micros);
}

/* The environment's TLS settings are a client's, so they do not count here. */
static dk_status read_tls_paths(dk_invocation *invocation, dk_tls_parts *paths) {
  *paths = (dk_tls_parts){dk_globals.tls_cert, dk_globals.tls_key, dk_globals.tls_ca};
  const bool asked = dk_globals.tls || paths->certificate || paths->key || paths->authority;
  if (asked && (paths->certificate == nullptr || paths->key == nullptr)) {
    return dk_fail_usage(invocation, "to serve TLS, give both --tls-cert and --tls-key; `dimkey "
                                     "certs` makes them");
  }
  if (dk_globals.token_file != nullptr) {
    return dk_fail_usage(invocation, "--token-file is for clients: a server takes its tokens from "
                                     "the store (see `dimkey access`)");
  }
  return DK_OK;
}

dk_status dk_serve_settings_read(dk_invocation *invocation, dk_serve_settings *settings) {
  DK_TRY(read_config(invocation));
  *settings = (dk_serve_settings){
      .store = {.mode = given.create ? DK_OPEN_OR_CREATE : DK_OPEN_EXISTING,
                .build_when_idle = true},
      .store_id = dk_globals.store_id,
      .insecure = given.insecure,
  };
  int log_format = DK_LOG_AS_TEXT;
  DK_TRY(dk_option_choice(invocation, "--log-format", given.log_format, "text|json", &log_format));
  settings->log_format = (dk_log_format)log_format;
  DK_TRY(dk_global_data(invocation, &settings->store.path));
  DK_TRY(dk_global_memory(invocation, &settings->store.memory_bytes));
  DK_TRY(dk_as_usage(invocation, read_addresses(invocation, settings)));
  DK_TRY(read_limits(invocation, &settings->limits));
  return read_tls_paths(invocation, &settings->tls_paths);
}
