/* Unpredictable bytes, and the identifiers made of them. */
#pragma once

#include "base/reader.h"

void dk_random_fill(void *out, size_t size);

/* In lower case, with hyphens. */
typedef struct {
  char text[37];
} dk_uuid;

dk_uuid dk_uuid_new(void);

/* A version 7 UUID, which names one call through all its retries, and says when it began. */
typedef struct {
  uint8_t bytes[16];
} dk_request_id;

dk_request_id dk_request_id_new(void);
/* The smallest id that could have been made at that time. */
dk_request_id dk_request_id_first_at(int64_t wall_micros);
