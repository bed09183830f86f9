/* A pipeline keeps each request's bytes until it is answered. A request is
 *
 *   ready:    waiting to share a message with the next ones,
 *   sent:     on the stream, or
 *   answered: its rows are in its batch's result, and it is freed.
 *
 * When the stream fails in a way that is safe to retry, every sent request is ready again. Any
 * other failure is final, and is given to the caller after the batches that came before it. */
#include "clients/c/pipeline.h"

#include "clients/c/answers.h"
#include "clients/c/retry.h"
#include "proto/limits.h"

/* Field 1, length-delimited: an element of KeyRequests or of KeyReplies. */
constexpr int ELEMENT_TAG = 0x0a;
/* No more is sent while this much is unanswered. */
constexpr size_t WINDOW_BYTES = 4 * DK_MESSAGE_TARGET_BYTES;
/* A lone message of up to this size is mostly overhead, which lockstep lowers. */
constexpr size_t LOCKSTEP_MAX_BYTES = 64 * DK_KIB;
/* The attributes that make a part of a result. */
constexpr size_t PART_BYTES = DK_MESSAGE_TARGET_BYTES / 2;

typedef struct request {
  struct request *next;
  dk_answer *answer;
  dk_row_span span;
  size_t size;
  uint8_t bytes[]; /* as an element of KeyRequests */
} request;

struct dk_pipeline {
  dk_client *client;
  dk_pipeline_kind kind;
  dk_stream *stream; /* NULL until something is sent, and after a failure */
  dk_retry retry;
  dk_error failure;

  dk_arena options_arena;
  Dimkey__V1__KeyRequest *options;
  dk_arena scratch;
  dk_buffer continued; /* the replies so far to the oldest request, as a KeyReplies */
  bool gives_parts;    /* then no reply is held back */
  size_t replied_rows; /* of the oldest request, on this stream, if it does */

  request *oldest, *first_ready, *newest;
  size_t sent_bytes, ready_bytes;
  dk_answer *oldest_answer, *newest_answer;
  size_t pending;
  size_t ready_batches; /* submitted since the last message left */
};

dk_pipeline *dk_pipeline_open(dk_client *client, dk_pipeline_kind kind,
                              const dk_key_options *options) {
  dk_pipeline *pipeline = dk_allocate(1, sizeof *pipeline);
  pipeline->client = client;
  pipeline->kind = kind;
  pipeline->options = dk_key_request_new(options, &pipeline->options_arena);
  return pipeline;
}

size_t dk_pipeline_pending(const dk_pipeline *pipeline) {
  return pipeline->pending;
}

/* ---- Sending ---- */

/* Writes at most 1 + DK_VARINT_MAX_BYTES + `size` bytes, and returns how many. */
static size_t pack_element(const void *message, size_t size, uint8_t *out) {
  out[0] = ELEMENT_TAG;
  uint8_t *body = dk_write_varint(out + 1, size);
  return (size_t)(body - out) + protobuf_c_message_pack(message, body);
}

static request *encode_request(dk_pipeline *pipeline, const dk_outgoing *batch, dk_row_span span) {
  dk_arena_reset(&pipeline->scratch);
  Dimkey__V1__KeyRequest message = *pipeline->options;
  dk_key_request_set_rows(&message, batch, span, &pipeline->scratch);
  for (size_t i = 0; i < message.n_batches; i++) {
    const dk_uuid pinned = dk_client_pinned(pipeline->client, message.batches[i]->dimension);
    message.batches[i]->dimension_id = dk_arena_copy_string(&pipeline->scratch, pinned.text);
  }
  const size_t size = protobuf_c_message_get_packed_size(&message.base);
  request *made = dk_reallocate(nullptr, sizeof *made + 1 + DK_VARINT_MAX_BYTES + size);
  *made = (request){.answer = pipeline->newest_answer, .span = span};
  made->size = pack_element(&message, size, made->bytes);
  return made;
}

/* Readies the newest batch's request that starts at row `first`, and returns the row after it. */
static size_t add_request(dk_pipeline *pipeline, const dk_outgoing *batch, size_t first) {
  const dk_row_span span = dk_outgoing_fit(batch, first);
  request *made = encode_request(pipeline, batch, span);
  *(pipeline->oldest == nullptr ? &pipeline->oldest : &pipeline->newest->next) = made;
  pipeline->newest = made;
  if (pipeline->first_ready == nullptr) {
    pipeline->first_ready = made;
  }
  pipeline->ready_bytes += made->size;
  made->answer->requests_left++;
  return first + span.rows;
}

static dk_status add_batch(dk_pipeline *pipeline, const dk_keys *keys, size_t count,
                           dk_outgoing *batch, dk_error *error) {
  DK_TRY(dk_check_fork(error));
  DK_TRY(dk_outgoing_init(batch, keys, count, error));
  dk_answer *answer = dk_answer_new(batch);
  *(pipeline->pending == 0 ? &pipeline->oldest_answer : &pipeline->newest_answer->next) = answer;
  pipeline->newest_answer = answer;
  pipeline->pending++;
  pipeline->ready_batches++;
  return DK_OK;
}

static dk_stream *open_stream(const dk_pipeline *pipeline) {
  return dk_client_open_stream(pipeline->client, pipeline->kind == DK_PIPELINE_ASSIGN
                                                     ? DK_RPC(keys, AssignStream)
                                                     : DK_RPC(keys, LookupStream));
}

static void send_message(dk_pipeline *pipeline) {
  dk_buffer message = {};
  dk_buffer_reserve(&message, DK_MIN(pipeline->ready_bytes, DK_MESSAGE_TARGET_BYTES));
  request *next = pipeline->first_ready;
  do {
    dk_buffer_put(&message, dk_bytes_of(next->bytes, next->size));
    next = next->next;
  } while (next != nullptr && message.size + next->size <= DK_MESSAGE_TARGET_BYTES);
  pipeline->first_ready = next;
  pipeline->ready_bytes -= message.size;
  pipeline->sent_bytes += message.size;
  pipeline->ready_batches = 0;

  if (pipeline->stream == nullptr) {
    pipeline->stream = dk_client_take_idle_stream(pipeline->client, pipeline->kind);
  }
  if (pipeline->stream == nullptr) {
    pipeline->stream = open_stream(pipeline);
  }
  pipeline->stream->lockstep = pipeline->pending == 1 && message.size <= LOCKSTEP_MAX_BYTES;
  pipeline->stream->methods->send(pipeline->stream, &message, false);
}

/* A message costs far more than a request, so requests gather until they fill one or are half of
 * the pending work. That leaves two messages in flight: the server answers one while the caller
 * makes the other. */
static bool is_worth_sending(const dk_pipeline *pipeline) {
  if (pipeline->first_ready == nullptr || pipeline->sent_bytes >= WINDOW_BYTES ||
      pipeline->failure.status != DK_OK) {
    return false;
  }
  return pipeline->sent_bytes == 0 || 2 * pipeline->ready_batches >= pipeline->pending ||
         2 * pipeline->ready_bytes >= DK_MESSAGE_TARGET_BYTES;
}

static void send_ready(dk_pipeline *pipeline) {
  while (is_worth_sending(pipeline)) {
    send_message(pipeline);
  }
}

dk_status dk_pipeline_submit(dk_pipeline *pipeline, const dk_keys *keys, size_t count,
                             dk_error *error) {
  dk_outgoing batch;
  DK_TRY(add_batch(pipeline, keys, count, &batch, error));
  size_t row = 0;
  do {
    row = add_request(pipeline, &batch, row);
    send_ready(pipeline);
  } while (row < batch.rows);
  return DK_OK;
}

/* ---- Receiving ---- */

static dk_status add_continued_replies(dk_pipeline *pipeline, dk_error *error) {
  const Dimkey__V1__KeyReplies *held = nullptr;
  DK_TRY(dk_message_unpack(&dimkey__v1__key_replies__descriptor,
                           dk_buffer_bytes(&pipeline->continued), &pipeline->scratch, &held,
                           error));
  pipeline->continued.size = 0;
  for (size_t i = 0; i < held->n_replies; i++) {
    DK_TRY(dk_answer_add(pipeline->oldest->answer, pipeline->client, held->replies[i],
                         pipeline->oldest->span, error));
  }
  return DK_OK;
}

static dk_status drop_first_rows(Dimkey__V1__Column **message, size_t count, dk_arena *arena,
                                 dk_error *error) {
  dk_column column;
  DK_TRY(dk_column_from_wire(*message, arena, &column, error));
  const size_t first = DK_MIN(count, column.rows);
  *message = dk_slice_to_wire(&column, (dk_row_span){first, column.rows - first}, arena);
  return DK_OK;
}

/* After a retry, the first rows of a request come again. Takes those out of the reply. */
static dk_status drop_repeated_rows(dk_pipeline *pipeline, Dimkey__V1__KeyReply *reply,
                                    dk_error *error) {
  const request *oldest = pipeline->oldest;
  const size_t known_rows =
      oldest->answer->given_rows + oldest->answer->result.rows - oldest->span.first;
  const size_t repeated = known_rows - DK_MIN(known_rows, pipeline->replied_rows);
  dk_column ids = {};
  if (reply->continued && reply->n_results > 0) {
    DK_TRY(dk_column_from_wire(reply->results[0]->ids, &pipeline->scratch, &ids, error));
  }
  pipeline->replied_rows = reply->continued ? pipeline->replied_rows + ids.rows : 0;
  for (size_t i = 0; repeated > 0 && i < reply->n_results; i++) {
    Dimkey__V1__KeyResult *result = reply->results[i];
    DK_TRY(drop_first_rows(&result->ids, repeated, &pipeline->scratch, error));
    for (size_t j = 0; j < result->n_attributes; j++) {
      DK_TRY(drop_first_rows(&result->attributes[j], repeated, &pipeline->scratch, error));
    }
  }
  return DK_OK;
}

static dk_status take_reply(dk_pipeline *pipeline, Dimkey__V1__KeyReply *reply, dk_error *error) {
  request *oldest = pipeline->oldest;
  if (oldest == pipeline->first_ready) {
    return dk_fail(error, DK_IO, "the server sent a reply to no request");
  }
  if (pipeline->gives_parts) {
    DK_TRY(drop_repeated_rows(pipeline, reply, error));
  } else if (reply->continued) {
    /* Held back until the last reply, so that a failure leaves only whole requests. */
    const size_t size = protobuf_c_message_get_packed_size(&reply->base);
    uint8_t *end = dk_buffer_reserve(&pipeline->continued, 1 + DK_VARINT_MAX_BYTES + size);
    pipeline->continued.size += pack_element(reply, size, end);
    return DK_OK;
  }
  DK_TRY(pipeline->continued.size > 0 ? add_continued_replies(pipeline, error) : DK_OK);
  DK_TRY(dk_answer_add(oldest->answer, pipeline->client, reply, oldest->span, error));
  if (reply->continued) {
    return DK_OK;
  }
  oldest->answer->requests_left--;
  pipeline->sent_bytes -= oldest->size;
  pipeline->oldest = oldest->next;
  free(oldest);
  return DK_OK;
}

static dk_status receive_message(dk_pipeline *pipeline, dk_error *error) {
  dk_bytes bytes = {};
  DK_TRY(pipeline->stream->methods->receive(pipeline->stream, dk_retry_deadline(&pipeline->retry),
                                            &bytes, error));
  if (bytes.data == nullptr) {
    return dk_fail(error, DK_UNAVAILABLE, "the server ended the stream before it had answered");
  }
  dk_arena_reset(&pipeline->scratch);
  const Dimkey__V1__KeyReplies *message = nullptr;
  DK_TRY(dk_message_unpack(&dimkey__v1__key_replies__descriptor, bytes, &pipeline->scratch,
                           &message, error));
  for (size_t i = 0; i < message->n_replies; i++) {
    DK_TRY(take_reply(pipeline, message->replies[i], error));
  }
  return DK_OK;
}

static void drop_stream(dk_pipeline *pipeline) {
  pipeline->stream->methods->close(pipeline->stream);
  pipeline->stream = nullptr;
  pipeline->continued.size = pipeline->replied_rows = 0;
  pipeline->first_ready = pipeline->oldest;
  pipeline->ready_bytes += pipeline->sent_bytes;
  pipeline->sent_bytes = 0;
  pipeline->ready_batches = pipeline->pending;
}

/* Waits for one message, or gets over one failure. Some request must be unanswered. */
static void advance(dk_pipeline *pipeline) {
  send_ready(pipeline);
  dk_error error;
  if (receive_message(pipeline, &error) == DK_OK) {
    pipeline->retry = dk_retry_start(pipeline->client);
    return;
  }
  drop_stream(pipeline);
  if (dk_retry_again(&pipeline->retry, &error)) {
    /* A new one: the idle streams have most likely failed too. */
    pipeline->stream = open_stream(pipeline);
    return;
  }
  if (error.row > 0 && pipeline->oldest != nullptr) {
    error.row += pipeline->oldest->span.first;
  }
  pipeline->failure = error;
}

static dk_answer *take_oldest_answer(dk_pipeline *pipeline) {
  dk_answer *answer = pipeline->oldest_answer;
  pipeline->oldest_answer = answer->next;
  pipeline->pending--;
  dk_answer_finish(answer);
  return answer;
}

static dk_status give_failure(const dk_pipeline *pipeline, dk_answer *answer, dk_result **result,
                              dk_error *error) {
  *error = pipeline->failure;
  if (answer->result.rows == 0) {
    dk_release(answer);
    return error->status;
  }
  *result = &answer->result;
  if (pipeline->kind == DK_PIPELINE_ASSIGN) {
    (void)dk_error_wrap(error, "after the first %zu of %zu rows were committed",
                        answer->given_rows + answer->result.rows, answer->batch_rows);
  }
  return error->status;
}

static bool has_part(const dk_pipeline *pipeline) {
  return pipeline->gives_parts && dk_answer_attribute_bytes(pipeline->oldest_answer) >= PART_BYTES;
}

static dk_status receive(dk_pipeline *pipeline, dk_result_part *part, dk_error *error) {
  *part = (dk_result_part){.is_last = true};
  DK_TRY(dk_check_fork(error));
  if (pipeline->pending == 0) {
    *error = pipeline->failure;
    return error->status != DK_OK ? error->status
                                  : dk_fail(error, DK_INVALID, "no batch is pending");
  }
  pipeline->retry = dk_retry_start(pipeline->client);
  part->first_row = pipeline->oldest_answer->given_rows;
  while (pipeline->oldest_answer->requests_left > 0 && pipeline->failure.status == DK_OK) {
    if (has_part(pipeline)) {
      part->result = dk_answer_take_part(pipeline->oldest_answer);
      part->is_last = false;
      return DK_OK;
    }
    advance(pipeline);
  }
  dk_answer *answer = take_oldest_answer(pipeline);
  if (answer->requests_left > 0) {
    return give_failure(pipeline, answer, &part->result, error);
  }
  part->result = &answer->result;
  return DK_OK;
}

dk_status dk_pipeline_receive(dk_pipeline *pipeline, dk_result **result, dk_error *error) {
  dk_result_part whole;
  const dk_status status = receive(pipeline, &whole, error);
  *result = whole.result;
  return status;
}

dk_status dk_pipeline_receive_part(dk_pipeline *pipeline, dk_result_part *part, dk_error *error) {
  pipeline->gives_parts = true;
  return receive(pipeline, part, error);
}

void dk_pipeline_close(dk_pipeline *pipeline) {
  if (pipeline == nullptr || dk_is_forked()) {
    return;
  }
  if (pipeline->stream != nullptr && pipeline->sent_bytes == 0) {
    dk_client_keep_idle_stream(pipeline->client, pipeline->kind, pipeline->stream);
  } else if (pipeline->stream != nullptr) {
    pipeline->stream->methods->close(pipeline->stream);
  }
  for (request *next; pipeline->oldest != nullptr; pipeline->oldest = next) {
    next = pipeline->oldest->next;
    free(pipeline->oldest);
  }
  while (pipeline->pending > 0) {
    dk_release(take_oldest_answer(pipeline));
  }
  dk_buffer_free(&pipeline->continued);
  dk_arena_free(&pipeline->scratch);
  dk_arena_free(&pipeline->options_arena);
  free(pipeline);
}

/* ---- One batch ---- */

/* The keys stay the caller's throughout, so no more than a window of them is ever copied. */
static dk_status run_batch(dk_pipeline *pipeline, const dk_keys *keys, size_t count,
                           dk_result **result, dk_error *error) {
  DK_TRY(dk_keys_pin_now(pipeline->client, &keys, count, &pipeline->options_arena, error));
  dk_outgoing batch;
  DK_TRY(add_batch(pipeline, keys, count, &batch, error));
  pipeline->retry = dk_retry_start(pipeline->client);
  size_t row = 0;
  do {
    while (pipeline->sent_bytes + pipeline->ready_bytes >= WINDOW_BYTES &&
           pipeline->failure.status == DK_OK) {
      advance(pipeline);
    }
    row = add_request(pipeline, &batch, row);
    send_ready(pipeline);
  } while (row < batch.rows && pipeline->failure.status == DK_OK);
  return dk_pipeline_receive(pipeline, result, error);
}

static dk_status call(dk_pipeline *pipeline, const dk_keys *keys, size_t count, dk_result **result,
                      dk_error *error) {
  *result = nullptr;
  const dk_status status = run_batch(pipeline, keys, count, result, error);
  dk_pipeline_close(pipeline);
  return status;
}

dk_status dk_client_assign(dk_client *client, const dk_keys *keys, size_t count,
                           const dk_key_options *options, dk_result **result, dk_error *error) {
  return call(dk_pipeline_open(client, DK_PIPELINE_ASSIGN, options), keys, count, result, error);
}

dk_status dk_client_lookup(dk_client *client, const dk_keys *keys, size_t count,
                           const dk_key_options *options, dk_result **result, dk_error *error) {
  return call(dk_pipeline_open(client, DK_PIPELINE_LOOKUP, options), keys, count, result, error);
}
