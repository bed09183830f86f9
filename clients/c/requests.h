/* A caller's batch of keys, cut into requests. */
#pragma once

#include "clients/c/columns.h"
#include "clients/c/rpc.h"

typedef struct {
  const dk_keys *keys;
  size_t count;
  size_t rows;
} dk_outgoing;

/* Refuses keys that cannot be sent. What they mean is for the server to judge. */
dk_status dk_outgoing_init(dk_outgoing *batch, const dk_keys *keys, size_t count, dk_error *error);
/* The rows, from `first` on, that make one request. At least one, unless none is left. */
dk_row_span dk_outgoing_fit(const dk_outgoing *batch, size_t first);
/* The same for a message of at most `bytes`. */
dk_row_span dk_outgoing_fit_within(const dk_outgoing *batch, size_t first, size_t bytes);

/* A request with a copy of the options, and no keys yet. `options` may be NULL. */
Dimkey__V1__KeyRequest *dk_key_request_new(const dk_key_options *options, dk_arena *arena);
/* Makes those rows the request's keys. It borrows from the batch. */
void dk_key_request_set_rows(Dimkey__V1__KeyRequest *request, const dk_outgoing *batch,
                             dk_row_span span, dk_arena *arena);
