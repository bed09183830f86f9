/* The transport to servers: a gRPC channel for each address. */
#pragma once

#include "clients/c/transport.h"

#include <dimkey.h>

/* Checks the addresses and the security settings, but connects to nothing yet. */
dk_status dk_grpc_transport_new(const char *servers, const dk_client_options *options,
                                dk_transport **transport, dk_error *error);
