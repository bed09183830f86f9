/* The read-only HTTP port: metrics, health, readiness and the status page. */
#pragma once

#include "service/access/tls.h"
#include "service/address.h"
#include "service/dispatch.h"

typedef struct dk_http dk_http;

/* With `tls`, which may be NULL, it speaks HTTPS. */
dk_status dk_http_start(dk_service *service, const dk_address *address, dk_tls *tls, dk_http **http,
                        dk_error *error);
/* With the port that was picked, if 0 was asked for. */
const dk_address *dk_http_address(const dk_http *http);
/* Takes up a reloaded certificate. Open connections are closed, and the port stays open. */
dk_status dk_http_restart(dk_http *http, dk_error *error);
/* Takes NULL. */
void dk_http_stop(dk_http *http);
