#include "service/handlers/preview.h"

#include "keystore/dimension/preview.h"
#include "service/handlers/inputs.h"
#include "service/handlers/key_requests.h"

typedef struct {
  dk_arena arena; /* outlives the messages */
  dk_key_reading reading;
  dk_buffer previews; /* dk_preview pointers */
  uint64_t rows;
  uint64_t rejected_rows;
} previewing;

static void free_previewing(previewing *work) {
  for (size_t i = 0; i < DK_BUFFER_COUNT(&work->previews, dk_preview *); i++) {
    dk_preview_free(DK_BUFFER_ITEMS(&work->previews, dk_preview *)[i]);
  }
  dk_buffer_free(&work->previews);
  dk_arena_free(&work->arena);
}

static dk_status keep_assumed(previewing *work, const Dimkey__V1__PreviewRequest *request,
                              dk_error *error) {
  if (request->n_assumed > DK_REQUEST_MAX_BATCHES) {
    return dk_fail(error, DK_TOO_LARGE, "at most %d dimensions can be assumed",
                   DK_REQUEST_MAX_BATCHES);
  }
  dk_dimension_spec *specs = DK_ARENA_NEW(&work->arena, dk_dimension_spec, request->n_assumed);
  for (size_t i = 0; i < request->n_assumed; i++) {
    DK_TRY(dk_spec_keep(request->assumed[i], &work->arena, &specs[i], error));
  }
  work->reading.assumed = specs;
  work->reading.assumed_count = request->n_assumed;
  return DK_OK;
}

static dk_preview *preview_for(dk_call *call, previewing *work, const dk_key_batch *batch,
                               bool near_matches, size_t peers) {
  for (size_t i = 0; i < DK_BUFFER_COUNT(&work->previews, dk_preview *); i++) {
    dk_preview *preview = DK_BUFFER_ITEMS(&work->previews, dk_preview *)[i];
    if (dk_name_equal(preview->name, dk_batch_name(batch))) {
      return preview;
    }
  }
  return *DK_BUFFER_PUSH(&work->previews, dk_preview *) =
             dk_preview_new(call->keystore, batch, near_matches, peers);
}

static dk_status add_request(dk_call *call, previewing *work, const Dimkey__V1__KeyRequest *message,
                             bool near_matches) {
  dk_key_request request;
  work->reading.keys_read = 0;
  if (dk_key_request_look_up(call, message, &work->reading, &request) != DK_OK) {
    return dk_call_blame_input(call, work->rows);
  }
  for (size_t i = 0; i < request.batch_count; i++) {
    dk_key_batch *batch = &request.batches[i];
    dk_preview *preview = preview_for(call, work, batch, near_matches, request.batch_count);
    DK_TRY(dk_preview_add(preview, batch, request.rows, call->error));
  }
  work->rows += request.rows;
  work->rejected_rows += request.reject_count;
  return DK_OK;
}

static Dimkey__V1__DimensionPreview *preview_to_wire(dk_preview *preview, dk_arena *arena) {
  Dimkey__V1__DimensionPreview *message = DK_MESSAGE_NEW(arena, dimension_preview);
  message->dimension = (char *)preview->name;
  message->new_keys = (uint64_t)preview->new_keys;
  message->n_samples = DK_MIN(message->new_keys, DK_PREVIEW_SAMPLES);
  message->samples = preview->samples;
  message->near_match_count = preview->near_match_count;
  message->n_near_matches = DK_MIN(preview->near_match_count, DK_PREVIEW_NEAR_MATCHES);
  message->near_matches = DK_ARENA_NEW(arena, Dimkey__V1__NearMatch *, message->n_near_matches);
  for (size_t i = 0; i < message->n_near_matches; i++) {
    Dimkey__V1__NearMatch *match = message->near_matches[i] = DK_MESSAGE_NEW(arena, near_match);
    match->new_key = preview->near_matches[i].new_key;
    match->known_key = preview->near_matches[i].known_key;
    match->known_id = preview->near_matches[i].known_id;
  }
  return message;
}

static dk_status send_reply(dk_call *call, const previewing *work) {
  Dimkey__V1__PreviewReply reply = DIMKEY__V1__PREVIEW_REPLY__INIT;
  reply.rows = work->rows;
  reply.rejected_rows = work->rejected_rows;
  reply.n_dimensions = DK_BUFFER_COUNT(&work->previews, dk_preview *);
  reply.dimensions = DK_ARENA_NEW(call->arena, Dimkey__V1__DimensionPreview *, reply.n_dimensions);
  for (size_t i = 0; i < reply.n_dimensions; i++) {
    dk_preview *preview = DK_BUFFER_ITEMS(&work->previews, dk_preview *)[i];
    DK_TRY(dk_preview_finish(preview, call->error));
    reply.dimensions[i] = preview_to_wire(preview, call->arena);
  }
  return dk_call_send(call, &reply);
}

dk_status dk_handle_preview(dk_call *call, const void *message, void *reply) {
  (void)reply;
  DK_CLEANUP(free_previewing) previewing work = {.reading = {DK_RIGHT_READ}};
  const Dimkey__V1__PreviewRequest *request = message;
  const bool near_matches = request->near_matches;
  DK_TRY(keep_assumed(&work, request, call->error));
  while (message != nullptr) {
    request = message;
    DK_TRY(request->keys == nullptr ? DK_OK
                                    : add_request(call, &work, request->keys, near_matches));
    DK_TRY(dk_call_receive(call, &message));
  }
  return send_reply(call, &work);
}
