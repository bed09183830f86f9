/* The result of one batch, put together from the replies to its requests. */
#pragma once

#include "clients/c/client.h"
#include "clients/c/requests.h"

/* The rows of a batch that one request holds. */
typedef struct {
  size_t first;
  size_t rows;
} dk_row_span;

typedef struct dk_answer dk_answer;
struct dk_answer {
  dk_result result; /* first, so that dk_release frees all of this; holds the rows so far */
  dk_answer *next;  /* for the pipeline's queue */
  size_t requests_left;
  size_t batch_rows;
  const char **dimensions;
  size_t reject_capacity;
};

/* Freed with dk_release. It keeps nothing of `batch`. */
dk_answer *dk_answer_new(const dk_key_batch *batch);
/* Adds the rows of a reply to `request` after those that it has. */
DK_MUST_CHECK dk_status dk_answer_add(dk_answer *answer, dk_client *client,
                                      const Dimkey__V1__KeyReply *reply, dk_row_span request,
                                      dk_error *error);
