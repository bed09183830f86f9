#include "service/dispatch.h"

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

/* A message in one piece, its unpacked form, and what the handler makes of it. */
#define CLAIMED_BYTES_PER_BYTE 3
/* Between messages, the arenas of all calls together keep this share of the memory budget. */
#define KEPT_SHARE 16

typedef struct dk_call_state {
  dk_service *service;
  const dk_route *route;
  dk_link *link;
  size_t claimed_bytes;
  size_t keepable_bytes;
} call_state;

static dk_status claim(dk_call *call, size_t total_bytes) {
  call_state *state = call->state;
  if (total_bytes > state->claimed_bytes) {
    DK_TRY(
        dk_keystore_claim_memory(call->keystore, total_bytes - state->claimed_bytes, call->error));
    state->claimed_bytes = total_bytes;
  }
  return DK_OK;
}

static void forget_message(dk_call *call) {
  call_state *state = call->state;
  if (call->arena->used_bytes * state->service->open_calls > state->keepable_bytes) {
    dk_arena_free(call->arena);
  } else {
    dk_arena_reset(call->arena);
  }
  if (state->claimed_bytes > 0) {
    dk_keystore_release_memory(call->keystore, state->claimed_bytes);
    state->claimed_bytes = 0;
  }
}

dk_status dk_call_receive(dk_call *call, const void **request_out) {
  const dk_route *route = call->state->route;
  dk_link *link = call->state->link;
  forget_message(call);
  *request_out = NULL;
  size_t size = 0;
  bool ended = false;
  DK_TRY(link->operations->await(link, &size, &ended, call->error));
  if (ended) {
    return DK_OK;
  }
  if (size > DK_MESSAGE_MAX_BYTES) {
    return dk_fail(call->error, DK_TOO_LARGE, "a message holds at most %zu bytes, not %zu",
                   DK_MESSAGE_MAX_BYTES, size);
  }
  DK_TRY(claim(call, size * CLAIMED_BYTES_PER_BYTE));
  DK_TRY(dk_message_unpack(route->descriptor->input, link->operations->take(link, call->arena),
                           call->arena, request_out, call->error));
  /* Plain columns unpack into many times their size. */
  DK_TRY(claim(call, call->arena->used_bytes));
  return route->standard ? DK_OK : dk_message_check_known(*request_out, call->error);
}

dk_status dk_call_send(dk_call *call, const void *message) {
  dk_link *link = call->state->link;
  return link->operations->send(link, message, call->error);
}

dk_status dk_call_pause(dk_call *call, int64_t micros) {
  dk_link *link = call->state->link;
  return link->operations->pause(link, micros, call->error);
}

bool dk_call_may(dk_call *call, dk_right right, const char *name) {
  (void)call;
  (void)right;
  (void)name;
  return true;
}

dk_status dk_call_require(dk_call *call, dk_right right, const char *name) {
  return dk_call_may(call, right, name) ? DK_OK : dk_fail(call->error, DK_DENIED, "not allowed");
}

void dk_call_audit(dk_call *call, const char *format, ...) {
  char act[600];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(act, sizeof act, format, arguments);
  va_end(arguments);
  dk_log(DK_LOG_INFO, "audit", "%s: %s", call->state->link->peer, act);
}

static dk_status run_handler(dk_call *call, const void *request) {
  const dk_route *route = call->state->route;
  void *reply = dk_message_new(call->arena, route->descriptor->output);
  DK_TRY(route->handler(call, request, reply));
  return route->shape == DK_CALL_UNARY ? dk_call_send(call, reply) : DK_OK;
}

/* A reply may borrow from the keystore, so it is packed before leaving. */
static dk_status handle(dk_call *call, const void *request) {
  if (call->state->route->standard) {
    return run_handler(call, request);
  }
  DK_TRY(dk_keystore_enter(call->keystore, call->error));
  const dk_status status = run_handler(call, request);
  dk_keystore_leave(call->keystore);
  return status;
}

static dk_status check_store_id(const dk_call *call) {
  const char *pinned = call->state->link->store_id;
  if (pinned == NULL) {
    return DK_OK;
  }
  const dk_store_identity identity = dk_keystore_identity(call->keystore);
  if (strcasecmp(pinned, identity.id.text) != 0) {
    return dk_fail(call->error, DK_WRONG_IDENTITY, "this is store %s, not the pinned store %s",
                   identity.id.text, dk_quote(dk_bytes_of_string(pinned)).text);
  }
  return DK_OK;
}

static dk_status run_call(dk_call *call) {
  DK_TRY(check_store_id(call));
  const void *request = NULL;
  DK_TRY(dk_call_receive(call, &request));
  if (call->state->route->shape != DK_CALL_BIDIRECTIONAL) {
    return request == NULL ? dk_fail(call->error, DK_INVALID, "the call ended without a request")
                           : handle(call, request);
  }
  while (request != NULL) {
    DK_TRY(handle(call, request));
    DK_TRY(dk_call_receive(call, &request));
  }
  return DK_OK;
}

dk_status dk_dispatch(dk_service *service, const dk_route *route, dk_link *link, dk_error *error) {
  DK_AUTO_ARENA arena = {0};
  call_state state = {.service = service, .route = route, .link = link};
  if (dk_route_streams_requests(route)) {
    state.keepable_bytes =
        dk_keystore_read_health(service->keystore).memory_budget_bytes / KEPT_SHARE;
  }
  dk_call call = {service->keystore, &arena, error, &state};
  service->open_calls++;
  const dk_status status = run_call(&call);
  forget_message(&call);
  service->open_calls--;
  return status;
}
