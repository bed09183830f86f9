/* From a KeyRequest to the keystore's dk_key_request. */
#pragma once

#include "dimkey/v1/keys.pb-c.h"
#include "keystore/dimension/keying.h"
#include "service/handlers/entries.h"

constexpr int DK_REQUEST_MAX_BATCHES = 256;

/* How to read the requests of one message. */
typedef struct {
  dk_right right;
  const dk_dimension_spec *assumed; /* dimensions to take as empty if they do not exist */
  size_t assumed_count;
  size_t keys_read; /* so far */
  int64_t now;      /* read once, by the first batch that asks for it; 0 until then */
} dk_key_reading;

/* Reads a request, and looks its keys up. */
dk_status dk_key_request_look_up(dk_call *call, const Dimkey__V1__KeyRequest *message,
                                 dk_key_reading *reading, dk_key_request *request);
