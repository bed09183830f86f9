/* From answered dk_key_requests to KeyReplies. */
#pragma once

#include "dimkey/v1/keys.pb-c.h"
#include "keystore/dimension/keying.h"
#include "service/handlers/entries.h"

/* Set the first two fields. */
typedef struct {
  dk_call *call;
  bool is_stream;
  Dimkey__V1__StoreIdentity *store;
  dk_buffer waiting; /* KeyReply pointers, into the call's arena */
} dk_key_replies;

#define DK_AUTO_KEY_REPLIES DK_CLEANUP(dk_key_replies_free) dk_key_replies

/* Finds versions and attributes, and deals with missing keys as `on_miss` says. On a stream, a
 * reply with attributes is sent at once, in as many messages as it needs. */
dk_status dk_key_replies_add(dk_key_replies *replies, const Dimkey__V1__KeyRequest *message,
                             dk_key_request *request);
/* Sends those that wait, if any. */
dk_status dk_key_replies_send(dk_key_replies *replies);
void dk_key_replies_free(dk_key_replies *replies);
