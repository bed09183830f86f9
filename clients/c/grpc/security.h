/* A client's TLS settings and token, from its options or else from the environment. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <dimkey.h>
#include <grpc/grpc_security.h>

typedef struct {
  bool tls;
  const char *tls_ca; /* each of these may be NULL */
  const char *tls_cert;
  const char *tls_key;
  const char *authorization; /* "Bearer TOKEN" */
} dk_client_security;

dk_status dk_client_security_load(dk_client_security *security, const dk_client_options *options,
                                  dk_arena *arena, dk_error *error);
/* Reads the PEM files as they are now. The caller releases the credentials. */
dk_status dk_client_security_credentials(const dk_client_security *security,
                                         grpc_channel_credentials **credentials, dk_error *error);
