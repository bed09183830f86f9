#include "keystore/dimension/reverse.h"
#include "keystore/sequence/sequence.h"
#include "service/handlers/key_replies.h"
#include "service/handlers/key_requests.h"
#include "service/handlers/preview.h"

constexpr size_t REVERSE_REPLY_BYTES = 2 * DK_MIB;

/* Only a key that is known is as true on a node that lags as anywhere. */
static bool needs_fresh_store(const dk_key_request *request, bool create) {
  bool needs = false;
  for (size_t i = 0; i < request->batch_count; i++) {
    needs |= request->batches[i].facts != nullptr || (!create && request->batches[i].missing > 0);
  }
  return needs;
}

/* Once for a message. */
static dk_status catch_up(dk_call *call, dk_key_request *requests, size_t count, bool create,
                          dk_error *error) {
  bool has_caught_up = false;
  for (size_t i = 0; i < count; i++) {
    if (needs_fresh_store(&requests[i], create)) {
      DK_TRY(has_caught_up ? DK_OK : dk_keystore_catch_up(call->keystore, DK_FRESH, error));
      has_caught_up = true;
      DK_TRY(dk_keystore_order(call->keystore) == nullptr
                 ? DK_OK
                 : dk_keying_look_again(call->keystore, &requests[i], error));
    }
  }
  return DK_OK;
}

/* Answers the requests in order, up to the first that fails. */
static dk_status answer_requests(dk_key_replies *replies, Dimkey__V1__KeyRequest *const *messages,
                                 size_t count, bool create) {
  dk_call *call = replies->call;
  dk_key_request *requests = DK_ARENA_NEW(call->arena, dk_key_request, count);
  dk_key_reading reading = {.right = create ? DK_RIGHT_WRITE : DK_RIGHT_READ};
  dk_status status = DK_OK;
  size_t ready = 0;
  while (ready < count && status == DK_OK) {
    status = dk_key_request_look_up(call, messages[ready], &reading, &requests[ready]);
    ready += status == DK_OK;
  }
  dk_error refusal;
  if (catch_up(call, requests, ready, create, &refusal) != DK_OK) {
    *call->error = refusal;
    return refusal.status;
  }
  if (create && dk_keying_create(call->keystore, requests, ready, &ready, &refusal) != DK_OK) {
    *call->error = refusal;
    status = refusal.status;
  }
  for (size_t i = 0; i < ready; i++) {
    DK_TRY(dk_key_replies_add(replies, messages[i], &requests[i]));
    dk_keying_count(&requests[i]);
  }
  return status;
}

static dk_status answer_one(dk_call *call, const void *message, bool create, void *reply) {
  Dimkey__V1__KeyRequest *request = (Dimkey__V1__KeyRequest *)message;
  DK_AUTO_KEY_REPLIES replies = {call};
  DK_TRY(answer_requests(&replies, &request, 1, create));
  DK_ASSERT(replies.waiting.size > 0);
  *(Dimkey__V1__KeyReply *)reply = **DK_BUFFER_ITEMS(&replies.waiting, Dimkey__V1__KeyReply *);
  return DK_OK;
}

static dk_status answer_many(dk_call *call, const Dimkey__V1__KeyRequests *message, bool create) {
  DK_AUTO_KEY_REPLIES replies = {call, .is_stream = true};
  const dk_status status =
      answer_requests(&replies, message->requests, message->n_requests, create);
  DK_TRY(dk_key_replies_send(&replies));
  return status;
}

static dk_status assign(dk_call *call, const void *request, void *reply) {
  return answer_one(call, request, true, reply);
}

static dk_status lookup(dk_call *call, const void *request, void *reply) {
  return answer_one(call, request, false, reply);
}

static dk_status assign_stream(dk_call *call, const void *request, void *reply) {
  (void)reply;
  return answer_many(call, request, true);
}

static dk_status lookup_stream(dk_call *call, const void *request, void *reply) {
  (void)reply;
  return answer_many(call, request, false);
}

static dk_status read_ids(dk_call *call, const Dimkey__V1__Column *message, dk_column *ids) {
  DK_TRY(dk_column_from_wire(message, call->arena, ids, call->error));
  if (ids->rows > 0 && ids->type != DK_INT64) {
    return dk_fail(call->error, DK_INVALID, "ids are int64, not %s", dk_type_name(ids->type));
  }
  if (ids->rows > DK_MESSAGE_MAX_KEYS) {
    return dk_fail(call->error, DK_TOO_LARGE, "a message holds at most %d ids",
                   DK_MESSAGE_MAX_KEYS);
  }
  return DK_OK;
}

/* An id may be absent only because this node lags. */
static dk_status reverse_freshly(dk_call *call, dk_entry *dimension, const dk_column *ids,
                                 dk_rows_builder *parts, dk_buffer *states) {
  DK_TRY(
      dk_reverse(call->keystore, dimension, ids, REVERSE_REPLY_BYTES, parts, states, call->error));
  if (states->size == 0 || memchr(states->data, DK_ID_ABSENT, states->size) == nullptr) {
    return DK_OK;
  }
  DK_TRY(dk_keystore_catch_up(call->keystore, DK_FRESH, call->error));
  if (dk_keystore_order(call->keystore) == nullptr) {
    return DK_OK;
  }
  dk_rows_builder_clear(parts);
  states->size = 0;
  return dk_reverse(call->keystore, dimension, ids, REVERSE_REPLY_BYTES, parts, states,
                    call->error);
}

static dk_status reverse(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__ReverseRequest *request = message;
  Dimkey__V1__ReverseReply *reply = reply_message;
  dk_entry *dimension = nullptr;
  DK_TRY(dk_call_find_dimension(call, request->dimension, request->dimension_id, DK_RIGHT_READ,
                                &dimension));
  const dk_key_schema *key = &dk_dimension_of(dimension)->key;
  DK_AUTO_ROWS_BUILDER parts = {};
  for (size_t i = 0; i < key->part_count; i++) {
    dk_rows_builder_add_column(&parts, key->parts[i].type);
  }
  dk_column ids;
  DK_AUTO_BUFFER states = {};
  if (read_ids(call, request->ids, &ids) != DK_OK ||
      reverse_freshly(call, dimension, &ids, &parts, &states) != DK_OK) {
    return dk_dimension_blame(dimension->name, call->error);
  }
  reply->n_parts = parts.count;
  reply->parts = DK_ARENA_NEW(call->arena, Dimkey__V1__Column *, parts.count);
  for (size_t i = 0; i < parts.count; i++) {
    const dk_column part = dk_column_builder_copy(&parts.columns[i], call->arena);
    reply->parts[i] = dk_column_to_wire(&part, dk_column_is_plain(request->ids), call->arena);
  }
  reply->states = dk_bytes_to_wire(dk_arena_copy(call->arena, dk_buffer_bytes(&states)));
  reply->store = dk_identity_to_wire(call);
  reply->dimension_id = dk_arena_copy_string(call->arena, dimension->id.text);
  return DK_OK;
}

static dk_status create_sequence(dk_call *call, const Dimkey__V1__NextRequest *request) {
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, request->sequence));
  const dk_entry_plan plan = {.kind = &dk_sequence_kind,
                              .name = request->sequence,
                              .id = dk_uuid_new(),
                              .start = dk_id_or(request->start, 1),
                              .max_id = dk_id_or(request->max_id, INT64_MAX)};
  dk_entry *sequence = nullptr;
  DK_TRY(dk_catalog_create(call->keystore, &plan, &sequence, call->error));
  dk_call_audit(call, "created sequence %s", sequence->name);
  return DK_OK;
}

static dk_status next(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__NextRequest *request = message;
  Dimkey__V1__NextReply *reply = reply_message;
  dk_entry *sequence = nullptr;
  dk_status status =
      dk_call_find(call, &dk_sequence_kind, request->sequence, DK_RIGHT_WRITE, &sequence);
  if (status == DK_NOT_FOUND && sequence == nullptr && request->create) {
    DK_TRY(create_sequence(call, request));
    status = dk_call_find(call, &dk_sequence_kind, request->sequence, DK_RIGHT_WRITE, &sequence);
  }
  DK_TRY(status);
  const uint64_t count = DK_MAX(request->count, 1);
  DK_TRY(dk_sequence_next(call->keystore, sequence, count, dk_bytes_from_wire(request->request_id),
                          &reply->first, call->error));
  reply->last = (int64_t)((uint64_t)reply->first + count - 1);
  reply->store = dk_identity_to_wire(call);
  return DK_OK;
}

static const dk_method methods[] = {
    {"Assign", DK_CALL_UNARY, assign, DK_LOCAL},
    {"Lookup", DK_CALL_UNARY, lookup, DK_LOCAL},
    {"AssignStream", DK_CALL_BIDIRECTIONAL, assign_stream, DK_LOCAL},
    {"LookupStream", DK_CALL_BIDIRECTIONAL, lookup_stream, DK_LOCAL},
    {"Preview", DK_CALL_CLIENT_STREAM, dk_handle_preview},
    {"Reverse", DK_CALL_UNARY, reverse, DK_LOCAL},
    {"Next", DK_CALL_UNARY, next, DK_LOCAL},
};

const dk_handlers dk_keys_handlers = {.service = &dimkey__v1__keys__descriptor,
                                      .methods = methods,
                                      .method_count = DK_LENGTH(methods)};
