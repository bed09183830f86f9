/* How long to wait for a reply, and whether to try again. */
#pragma once

#include "clients/c/client.h"

typedef struct {
  const dk_client *client;
  int64_t give_up_at;
  int64_t silence_micros; /* after which the next server is tried */
  int64_t backoff_micros;
  dk_error last_failure;
} dk_retry;

/* Starts the client's timeout: at the start of a call, and again after progress. */
dk_retry dk_retry_start(const dk_client *client);
/* For a wait that begins now. */
int64_t dk_retry_deadline(const dk_retry *retry);
/* Given the failure in `error`, either sleeps and returns true, or returns false and leaves `error`
 * ready for the caller. */
bool dk_retry_again(dk_retry *retry, dk_error *error);
