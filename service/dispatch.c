#include "service/dispatch.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

/* A lookup holds a message in one piece, its unpacked form, its canonical keys and their ids. New
 * keys are copied as often again on their way to the disk. */
constexpr int LEAST_BYTES_PER_BYTE = 4;
constexpr int MOST_BYTES_PER_BYTE = 8;

typedef struct dk_call_state {
  dk_service *service;
  const dk_route *route;
  dk_link *link;
  dk_tally *tally;
  dk_caller caller;
  size_t claimed_bytes;
} call_state;

static dk_status check_caller(dk_call *call) {
  call_state *state = call->state;
  if (state->link->owner) {
    return DK_OK;
  }
  dk_guard *guard = &state->service->guard;
  DK_TRY(dk_guard_refresh(guard, call->keystore, state->link->is_inside, call->error));
  return dk_guard_check(guard, state->link, &state->caller, call->error);
}

static dk_status claim(dk_call *call, size_t total_bytes) {
  call_state *state = call->state;
  if (total_bytes <= state->claimed_bytes) {
    return DK_OK;
  }
  const dk_status status =
      dk_keystore_claim_memory(call->keystore, total_bytes - state->claimed_bytes, call->error);
  if (status == DK_OK) {
    state->claimed_bytes = total_bytes;
  } else if (status == DK_UNAVAILABLE) {
    state->service->overload_refusals++;
  }
  return status;
}

/* A message too large for the cautious figure may still be handled while few others are. */
static size_t bytes_to_claim(const dk_service *service, size_t message_bytes) {
  const size_t cautious =
      DK_MIN(message_bytes * MOST_BYTES_PER_BYTE, service->memory_budget_bytes / 8);
  return DK_MAX(message_bytes * LEAST_BYTES_PER_BYTE, cautious);
}

static void forget_message(dk_call *call) {
  call_state *state = call->state;
  if (!dk_service_can_spare(state->service, call->arena->used_bytes)) {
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
  *request_out = nullptr;
  size_t size = 0;
  bool ended = false;
  DK_TRY(link->operations->await(link, &size, &ended, call->error));
  DK_TRY(check_caller(call));
  if (ended) {
    return DK_OK;
  }
  call->state->tally->received_bytes += size;
  if (size > DK_MESSAGE_MAX_BYTES) {
    return dk_fail(call->error, DK_TOO_LARGE, "a message holds at most %zu bytes, not %zu",
                   DK_MESSAGE_MAX_BYTES, size);
  }
  DK_TRY(claim(call, bytes_to_claim(call->state->service, size)));
  DK_TRY(dk_message_unpack(route->descriptor->input, link->operations->take(link, call->arena),
                           call->arena, request_out, call->error));
  /* Plain columns unpack into many times their size. */
  DK_TRY(claim(call, call->arena->used_bytes));
  return route->standard ? DK_OK : dk_message_check_known(*request_out, call->error);
}

dk_status dk_call_send(dk_call *call, const void *message) {
  dk_link *link = call->state->link;
  /* Other shapes are checked with each request. */
  DK_TRY(call->state->route->shape == DK_CALL_SERVER_STREAM ? check_caller(call) : DK_OK);
  return link->operations->send(link, message, call->error);
}

dk_status dk_call_send_last(dk_call *call, const void *message) {
  call->state->link->sends_last = true;
  return dk_call_send(call, message);
}

dk_status dk_call_pause(dk_call *call, int64_t micros) {
  dk_link *link = call->state->link;
  DK_TRY(link->operations->pause(link, micros, call->error));
  return check_caller(call);
}

dk_service *dk_call_service(const dk_call *call) {
  return call->state->service;
}

bool dk_call_may(dk_call *call, dk_right right, const char *name) {
  const dk_caller *caller = &call->state->caller;
  return !caller->restricted || dk_grant_permits(&caller->grant, right, name);
}

dk_status dk_call_require(dk_call *call, dk_right right, const char *name) {
  if (dk_call_may(call, right, name)) {
    return DK_OK;
  }
  return dk_fail(call->error, DK_DENIED, "%s needs %s rights on %s", call->state->caller.grant.name,
                 dk_right_name(right),
                 name == nullptr ? "the whole store (`*`)"
                                 : dk_quote(dk_bytes_of_string(name)).text);
}

static void log_caller(const call_state *state, dk_log_level level, const char *event,
                       const char *text) {
  const dk_grant *grant = &state->caller.grant;
  const char *name = state->caller.restricted ? grant->name : state->link->certificate_name;
  const char *kind = state->caller.restricted && !grant->certificate ? "token" : "certificate";
  const char *peer = state->link->peer != nullptr ? state->link->peer : "this process";
  if (name == nullptr) {
    dk_log(level, event, "anonymous at %s: %s", peer, text);
  } else {
    dk_log(level, event, "%s %s at %s: %s", kind, name, peer, text);
  }
}

void dk_call_audit(dk_call *call, const char *format, ...) {
  char act[600];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(act, sizeof act, format, arguments);
  va_end(arguments);
  log_caller(call->state, DK_LOG_INFO, "audit", act);
}

static dk_status run_handler(dk_call *call, const void *request) {
  const dk_route *route = call->state->route;
  void *reply = dk_message_new(call->arena, route->descriptor->output);
  DK_TRY(route->handler(call, request, reply));
  return route->shape == DK_CALL_UNARY ? dk_call_send(call, reply) : DK_OK;
}

static dk_status run_handler_caught_up(dk_call *call, const void *request) {
  DK_TRY(dk_keystore_catch_up(call->keystore, call->state->route->freshness, call->error));
  /* Catching up may have brought a revocation. */
  DK_TRY(check_caller(call));
  return run_handler(call, request);
}

/* A reply may borrow from the keystore, so it is packed before leaving. */
static dk_status run_handler_inside(dk_call *call, const void *request) {
  DK_TRY(dk_keystore_enter(call->keystore, call->error));
  call->state->link->is_inside = true;
  const dk_status status = run_handler_caught_up(call, request);
  call->state->link->is_inside = false;
  dk_keystore_leave(call->keystore);
  return status;
}

static dk_status handle(dk_call *call, const void *request) {
  const int64_t start = dk_steady_micros();
  const dk_status status =
      call->state->route->standard ? run_handler(call, request) : run_handler_inside(call, request);
  dk_tally_add_latency(call->state->tally, dk_steady_micros() - start);
  return status;
}

/* In a cluster, a grant that another node has just made may not have reached this one. */
static dk_status admit_caller(dk_call *call) {
  const dk_status status = check_caller(call);
  dk_error ignored;
  if (status != DK_UNAUTHENTICATED || dk_keystore_enter(call->keystore, &ignored) != DK_OK) {
    return status;
  }
  const bool caught_up =
      dk_keystore_catch_up(call->keystore, DK_FRESH_IF_POSSIBLE, &ignored) == DK_OK;
  dk_keystore_leave(call->keystore);
  return caught_up ? check_caller(call) : status;
}

static dk_status run_call(dk_call *call) {
  DK_TRY(admit_caller(call));
  DK_TRY(dk_service_check_store_id(call->state->service, call->state->link->store_id, call->error));
  const void *request = nullptr;
  DK_TRY(dk_call_receive(call, &request));
  if (call->state->route->shape != DK_CALL_BIDIRECTIONAL) {
    return request == nullptr ? dk_fail(call->error, DK_INVALID, "the call ended without a request")
                              : handle(call, request);
  }
  while (request != nullptr) {
    DK_TRY(handle(call, request));
    DK_TRY(dk_call_receive(call, &request));
  }
  return DK_OK;
}

/* An error's message may quote a key, so the log gets only its kind. */
static void record_outcome(const call_state *state, dk_status status) {
  const bool refused = status == DK_UNAUTHENTICATED || status == DK_DENIED;
  state->tally->calls[status]++;
  state->service->access_refusals += refused;
  if (refused || status == DK_DAMAGED || status == DK_IO) {
    DK_AUTO_FREE char *text =
        dk_format("%s: %s", state->route->path + 1, dk_status_word_of(status).text);
    log_caller(state, DK_LOG_WARNING, refused ? "call_refused" : "call_failed", text);
  }
}

dk_status dk_dispatch(dk_service *service, const dk_route *route, dk_link *link, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_tally discarded = {};
  call_state state = {.service = service,
                      .route = route,
                      .link = link,
                      .tally = link->uncounted ? &discarded : &service->tallies[route->index]};
  dk_call call = {service->keystore, &arena, error, &state};
  service->open_calls++;
  const dk_status status = run_call(&call);
  forget_message(&call);
  service->open_calls--;
  record_outcome(&state, status);
  return status;
}
