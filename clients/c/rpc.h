/* Any call of the wire contract, with protobuf-c messages, over any transport. Not installed. */
#pragma once

#include "clients/c/transport.h"
#include "dimkey/v1/keys.pb-c.h"
#include "proto/wire.h"

#include <dimkey.h>

/* As dk_client_connect. It takes the transport, also when it fails, and of the options uses only
 * `timeout_seconds` and `store_id`. */
dk_status dk_client_over(dk_transport *transport, const dk_client_options *options,
                         dk_client **client, dk_error *error);

typedef struct {
  const ProtobufCServiceDescriptor *service;
  const char *method;
  /* The server may rightly work for long in silence: wait while the connection lives. */
  bool patient;
} dk_rpc;

/* As in DK_RPC(catalog, Create). */
#define DK_RPC(service, method) ((dk_rpc){&dimkey__v1__##service##__descriptor, #method, false})
#define DK_PATIENT_RPC(service, method)                                                            \
  ((dk_rpc){&dimkey__v1__##service##__descriptor, #method, true})

/* A unary call, retried with the same bytes. Sets `*reply_out` to a message in `arena`. */
dk_status dk_client_call(dk_client *client, dk_rpc rpc, const void *request, dk_arena *arena,
                         void *reply_out, dk_error *error);

/* `reply` holds until the function returns. A failure ends the call. */
typedef dk_status dk_reply_visitor(void *context, const void *reply, dk_error *error);

/* A call whose replies are a stream. It is retried only until the first of them is visited. */
dk_status dk_client_read(dk_client *client, dk_rpc rpc, const void *request,
                         dk_reply_visitor *visit, void *context, dk_error *error);

/* If `*at` says `now`, replaces it by the store's time, in `arena`. */
dk_status dk_client_pin_now(dk_client *client, const char **at, dk_arena *arena, dk_error *error);
/* The same for `*keys`, which become a copy if any says `now`. All of those get one time. */
dk_status dk_keys_pin_now(dk_client *client, const dk_keys **keys, size_t count, dk_arena *arena,
                          dk_error *error);

/* ---- Calls whose requests are a stream ---- */

/* One attempt at a call. One thread at a time. */
typedef struct dk_exchange dk_exchange;

/* Waits while the server is slow. If the call has already failed, that may show only in
 * dk_exchange_finish or dk_exchange_receive. */
dk_status dk_exchange_send(dk_exchange *exchange, const void *request, dk_error *error);
/* Ends the sending, and waits for the call's one reply, which it puts in `arena`. */
dk_status dk_exchange_finish(dk_exchange *exchange, dk_arena *arena, void *reply_out,
                             dk_error *error);
/* For a call with many replies: sets `*reply_out` to the next, or to NULL after the last. */
dk_status dk_exchange_receive(dk_exchange *exchange, dk_arena *arena, void *reply_out,
                              dk_error *error);
/* Ends the sending of a call with many replies. */
void dk_exchange_end_sending(dk_exchange *exchange);
/* Says that the attempt has done what cannot be done again, such as reading from a pipe. */
void dk_exchange_forbid_retry(dk_exchange *exchange);

typedef dk_status dk_attempt(void *context, dk_exchange *exchange, dk_error *error);

/* Runs `attempt` on a new exchange, and again from the start for as long as it gives
 * DK_UNAVAILABLE and the timeout allows. */
dk_status dk_client_exchange(dk_client *client, dk_rpc rpc, dk_attempt *attempt, void *context,
                             dk_error *error);

/* ---- Messages from the public types ---- */

Dimkey__V1__OptionalId *dk_optional_id_to_wire(const int64_t *id, dk_arena *arena);
/* It borrows the definition's strings. */
Dimkey__V1__DimensionSpec *dk_definition_to_wire(const dk_definition *definition, dk_arena *arena);
/* All the rows as one request, for Preview. It borrows from `keys` and `options`. */
Dimkey__V1__KeyRequest *dk_keys_to_wire(const dk_keys *keys, size_t count,
                                        const dk_key_options *options, dk_arena *arena);
