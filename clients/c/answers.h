/* The result of one batch, put together from the replies to its requests. */
#pragma once

#include "clients/c/client.h"
#include "clients/c/requests.h"

typedef struct dk_answer dk_answer;
struct dk_answer {
  dk_result result; /* first, so that dk_release frees all of this; holds the rows so far */
  dk_answer *next;  /* for the pipeline's queue */
  size_t requests_left;
  size_t batch_rows;
  const char **dimensions;
  dk_rows_builder *attributes; /* for each dimension */
  dk_buffer rejects;
  size_t given_rows;    /* that have left as parts; `result` holds those after them */
  uint64_t last_reject; /* its row in the batch */
};

/* Freed with dk_release, after dk_answer_finish. It keeps nothing of `batch`. */
dk_answer *dk_answer_new(const dk_outgoing *batch);
/* Adds the rows of a reply to `request` after those that it has. */
dk_status dk_answer_add(dk_answer *answer, dk_client *client, const Dimkey__V1__KeyReply *reply,
                        dk_row_span request, dk_error *error);
/* Moves the rows so far, without their counts, into a result of their own. */
dk_result *dk_answer_take_part(dk_answer *answer);
size_t dk_answer_attribute_bytes(const dk_answer *answer);
/* Completes `result`. No more may be added. */
void dk_answer_finish(dk_answer *answer);

/* It borrows the message's text. */
static inline dk_rejected_row dk_rejected_row_from_wire(const Dimkey__V1__Error *message) {
  return (dk_rejected_row){message->row, (dk_status)message->code, message->message};
}
