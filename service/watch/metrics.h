/* The server's figures in Prometheus's text format. */
#pragma once

#include "service/access/tls.h"
#include "service/dispatch.h"

/* Appends them for the caller whose headers `caller` holds: it needs the credentials of any call,
 * and sees the names that it may read. `tls` may be NULL. */
dk_status dk_metrics_write(dk_service *service, dk_tls *tls, const dk_link *caller, dk_buffer *out,
                           dk_error *error);
