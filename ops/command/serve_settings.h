/* The options of `serve`, from its command line and its --config file. */
#pragma once

#include "ops/command/command.h"
#include "service/grpc/server.h"
#include "service/watch/log_lines.h"

typedef struct {
  dk_keystore_options store;
  const char *store_id; /* or NULL */
  dk_address grpc_address;
  dk_server_limits limits;
  bool has_http;
  dk_address http_address;
  dk_tls_parts tls_paths; /* NULL without TLS */
  bool insecure;
  dk_log_format log_format;
} dk_serve_settings;

extern const struct poptOption dk_serve_options[];

dk_status dk_serve_settings_read(dk_invocation *invocation, dk_serve_settings *settings);
