/* Runs calls against a keystore, whatever carries them. */
#pragma once

#include "service/link.h"
#include "service/routes.h"
#include "service/service.h"

/* Runs one call to its end on this thread. The transport then tells the caller the outcome. */
dk_status dk_dispatch(dk_service *service, const dk_route *route, dk_link *link, dk_error *error);

dk_service *dk_call_service(const dk_call *call);
/* For a handler that waits for something to change: see `pause` in link.h. */
dk_status dk_call_pause(dk_call *call, int64_t micros);
