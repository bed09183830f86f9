/* What the calls of one client share: its transport, its pins and its idle streams. */
#pragma once

#include "base/random.h"
#include "base/thread.h"
#include "clients/c/rpc.h"

struct dk_client {
  dk_transport *transport;
  int64_t timeout_micros;
  dk_uuid store_id; /* empty until it is pinned, which is before the client is shared */

  pthread_mutex_t mutex;                          /* guards what follows */
  void *pins;                                     /* a tsearch tree of dimensions' ids */
  dk_buffer idle_streams[DK_PIPELINE_LOOKUP + 1]; /* of dk_stream *, for each dk_pipeline_kind */
};

/* gRPC's threads do not survive a fork. From this call on, a forked child fails dk_check_fork. */
void dk_watch_forks(void);
bool dk_is_forked(void);
dk_status dk_check_fork(dk_error *error);

dk_stream *dk_client_open_stream(dk_client *client, dk_rpc rpc);
/* Returns NULL if there is none. */
dk_stream *dk_client_take_idle_stream(dk_client *client, dk_pipeline_kind kind);
/* Takes a stream all of whose requests are answered. */
void dk_client_keep_idle_stream(dk_client *client, dk_pipeline_kind kind, dk_stream *stream);

/* The id that a dimension is pinned to, or an empty text. */
dk_uuid dk_client_pinned(dk_client *client, const char *dimension);
/* Pins the dimension if it is not pinned yet, and refuses any other id if it is. */
dk_status dk_client_pin(dk_client *client, const char *dimension, const char *id, dk_error *error);
void dk_client_unpin(dk_client *client, const char *dimension);
