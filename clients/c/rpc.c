#include "clients/c/retry.h"
#include "proto/limits.h"

struct dk_exchange {
  dk_stream *stream;
  const ProtobufCMessageDescriptor *reply_type;
  dk_retry retry;
  bool patient;
  bool progressed; /* then each wait gets the whole timeout */
  bool retry_forbidden;
};

static int64_t next_deadline(dk_exchange *exchange) {
  if (exchange->progressed) {
    exchange->retry = dk_retry_start(exchange->retry.client);
  }
  if (exchange->patient) {
    return INT64_MAX;
  }
  /* Leaving a silent server early is of no use to a call that cannot move to another. */
  if (exchange->retry_forbidden) {
    exchange->retry.silence_micros = exchange->retry.client->timeout_micros;
  }
  return dk_retry_deadline(&exchange->retry);
}

static dk_status send_request(dk_exchange *exchange, const void *request, bool last,
                              dk_error *error) {
  DK_AUTO_BUFFER bytes = {};
  dk_message_pack(request, &bytes);
  if (bytes.size > DK_MESSAGE_MAX_BYTES) {
    return dk_fail(error, DK_TOO_LARGE, "the request has %zu bytes, and the limit is %zu MiB",
                   bytes.size, DK_MESSAGE_MAX_BYTES / DK_MIB);
  }
  exchange->stream->methods->send(exchange->stream, &bytes, last);
  return DK_OK;
}

dk_status dk_exchange_send(dk_exchange *exchange, const void *request, dk_error *error) {
  DK_TRY(send_request(exchange, request, false, error));
  exchange->progressed = true;
  if (!exchange->stream->methods->drain(exchange->stream, next_deadline(exchange))) {
    return dk_fail(error, DK_UNAVAILABLE, "the server stopped reading");
  }
  return DK_OK;
}

void dk_exchange_end_sending(dk_exchange *exchange) {
  exchange->stream->methods->send(exchange->stream, nullptr, true);
}

dk_status dk_exchange_receive(dk_exchange *exchange, dk_arena *arena, void *reply_out,
                              dk_error *error) {
  memset(reply_out, 0, sizeof(void *));
  dk_bytes bytes = {};
  DK_TRY(
      exchange->stream->methods->receive(exchange->stream, next_deadline(exchange), &bytes, error));
  exchange->progressed = true;
  if (bytes.data == nullptr) {
    return DK_OK;
  }
  return dk_message_unpack(exchange->reply_type, bytes, arena, reply_out, error);
}

/* The call's status follows its reply, and may still be a failure. */
static dk_status receive_only_reply(dk_exchange *exchange, dk_arena *arena, void *reply_out,
                                    dk_error *error) {
  const void *reply = nullptr;
  const void *extra = nullptr;
  DK_TRY(dk_exchange_receive(exchange, arena, &reply, error));
  DK_TRY(reply == nullptr ? DK_OK : dk_exchange_receive(exchange, arena, &extra, error));
  if (reply == nullptr || extra != nullptr) {
    return dk_fail(error, DK_IO, "the server did not answer with exactly one %s",
                   exchange->reply_type->short_name);
  }
  memcpy(reply_out, &reply, sizeof reply);
  return DK_OK;
}

dk_status dk_exchange_finish(dk_exchange *exchange, dk_arena *arena, void *reply_out,
                             dk_error *error) {
  dk_exchange_end_sending(exchange);
  return receive_only_reply(exchange, arena, reply_out, error);
}

void dk_exchange_forbid_retry(dk_exchange *exchange) {
  exchange->retry_forbidden = true;
}

dk_status dk_client_exchange(dk_client *client, dk_rpc rpc, dk_attempt *attempt, void *context,
                             dk_error *error) {
  DK_TRY(dk_check_fork(error));
  const ProtobufCMethodDescriptor *method =
      protobuf_c_service_descriptor_get_method_by_name(rpc.service, rpc.method);
  DK_ASSERT(method != nullptr);
  dk_retry retry = dk_retry_start(client);
  for (bool first = true;; first = false) {
    dk_exchange exchange = {.stream = dk_client_open_stream(client, rpc),
                            .reply_type = method->output,
                            .retry = retry,
                            .patient = rpc.patient};
    const dk_status status = attempt(context, &exchange, error);
    exchange.stream->methods->close(exchange.stream);
    if (status != DK_UNAVAILABLE || exchange.retry_forbidden) {
      return status;
    }
    /* What later attempts get done is work done again, and is not progress. */
    if (first) {
      retry = rpc.patient ? dk_retry_start(client) : exchange.retry;
    }
    if (!dk_retry_again(&retry, error)) {
      return status;
    }
  }
}

typedef struct {
  const void *request;
  dk_arena *arena;
  void *reply_out;
} unary_call;

static dk_status attempt_unary(void *context, dk_exchange *exchange, dk_error *error) {
  const unary_call *call = context;
  DK_TRY(send_request(exchange, call->request, true, error));
  return receive_only_reply(exchange, call->arena, call->reply_out, error);
}

dk_status dk_client_call(dk_client *client, dk_rpc rpc, const void *request, dk_arena *arena,
                         void *reply_out, dk_error *error) {
  return dk_client_exchange(client, rpc, attempt_unary, &(unary_call){request, arena, reply_out},
                            error);
}

typedef struct {
  const void *request;
  dk_reply_visitor *visit;
  void *context;
} reading_call;

static dk_status attempt_reading(void *context, dk_exchange *exchange, dk_error *error) {
  const reading_call *call = context;
  exchange->stream->lockstep = true;
  DK_TRY(send_request(exchange, call->request, true, error));
  for (DK_AUTO_ARENA arena = {};; dk_arena_reset(&arena)) {
    const void *reply = nullptr;
    DK_TRY(dk_exchange_receive(exchange, &arena, &reply, error));
    if (reply == nullptr) {
      return DK_OK;
    }
    dk_exchange_forbid_retry(exchange);
    DK_TRY(call->visit(call->context, reply, error));
  }
}

dk_status dk_client_read(dk_client *client, dk_rpc rpc, const void *request,
                         dk_reply_visitor *visit, void *context, dk_error *error) {
  return dk_client_exchange(client, rpc, attempt_reading, &(reading_call){request, visit, context},
                            error);
}
