/* The transport for a store in this process: each call runs the server's dispatcher on a thread
 * of its own, so that a caller can prepare one batch while the last is being handled. */
#pragma once

#include "clients/c/transport.h"
#include "keystore/keystore.h"

/* Opens the store. The transport's `free` closes it. */
dk_status dk_embedded_open(const dk_keystore_options *options, dk_transport **transport,
                           dk_error *error);
