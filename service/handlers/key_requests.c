#include "service/handlers/key_requests.h"

static dk_status find_dimension(dk_call *call, const Dimkey__V1__KeyBatch *message,
                                const dk_key_reading *reading, dk_key_batch *batch) {
  const dk_status status = dk_call_find_dimension(call, message->dimension, message->dimension_id,
                                                  reading->right, &batch->dimension);
  for (size_t i = 0; status == DK_NOT_FOUND && !batch->dimension && i < reading->assumed_count;
       i++) {
    if (dk_name_equal(reading->assumed[i].name, message->dimension)) {
      batch->assumed = &reading->assumed[i];
      return DK_OK;
    }
  }
  return status;
}

static dk_status read_batch(dk_call *call, const Dimkey__V1__KeyBatch *message,
                            const dk_key_reading *reading, dk_key_batch *batch) {
  DK_TRY(find_dimension(call, message, reading, batch));
  dk_column *parts = NULL;
  if (dk_columns_from_wire(message->parts, message->n_parts, call->arena, &parts, call->error) !=
      DK_OK) {
    return dk_dimension_blame(dk_batch_name(batch), call->error);
  }
  batch->parts = parts;
  batch->part_count = message->n_parts;
  return DK_OK;
}

static size_t rows_of(const dk_key_batch *batch) {
  return batch->part_count == 0 ? 0 : batch->parts[0].rows;
}

dk_status dk_key_request_look_up(dk_call *call, const Dimkey__V1__KeyRequest *message,
                                 dk_key_reading *reading, dk_key_request *request) {
  if (message == NULL || message->n_batches == 0 || message->n_batches > DK_REQUEST_MAX_BATCHES) {
    return dk_fail(call->error, DK_INVALID, "a request holds 1 to %d batches of keys",
                   DK_REQUEST_MAX_BATCHES);
  }
  dk_key_batch *batches = DK_ARENA_NEW(call->arena, dk_key_batch, message->n_batches);
  for (size_t i = 0; i < message->n_batches; i++) {
    DK_TRY(read_batch(call, message->batches[i], reading, &batches[i]));
    if (rows_of(&batches[i]) != rows_of(batches) &&
        batches[i].part_count * batches->part_count > 0) {
      return dk_fail(call->error, DK_INVALID, "dimension %s has %zu rows, but %s has %zu",
                     dk_batch_name(&batches[i]), rows_of(&batches[i]), dk_batch_name(batches),
                     rows_of(batches));
    }
    reading->keys_read += rows_of(&batches[i]);
  }
  if (reading->keys_read > DK_MESSAGE_MAX_KEYS) {
    return dk_fail(call->error, DK_TOO_LARGE,
                   "dimension %s: a message holds at most %d keys, and this has %zu: split it",
                   dk_batch_name(batches), DK_MESSAGE_MAX_KEYS, reading->keys_read);
  }
  *request = (dk_key_request){.batches = batches,
                              .batch_count = message->n_batches,
                              .rows = rows_of(batches),
                              .text_options = dk_text_options_from_wire(message->text_options),
                              .allow_rejects = message->rejects};
  return dk_keying_look_up(call->keystore, request, call->arena, call->error);
}

static dk_status fail_on_first_miss(const dk_key_request *request, dk_error *error) {
  for (size_t row = 0; row < request->rows; row++) {
    for (size_t i = 0; i < request->batch_count; i++) {
      const dk_key_batch *batch = &request->batches[i];
      if (dk_batch_misses(batch, row)) {
        DK_AUTO_BUFFER key = {0};
        dk_key_format(&dk_batch_definition(batch)->key, batch->keys[row], &key);
        dk_error_set(error, DK_NOT_FOUND, "dimension %s: the key %s is not known",
                     dk_batch_name(batch), dk_buffer_string(&key));
        error->row = row + 1;
        return DK_NOT_FOUND;
      }
    }
  }
  return DK_OK;
}

/* Leaves 0 where there is no id. */
static const uint8_t *mark_absent(dk_key_batch *batch, size_t rows, bool miss_is_unknown,
                                  dk_arena *arena) {
  uint8_t *present = DK_ARENA_NEW(arena, uint8_t, dk_bitmap_bytes(rows));
  for (size_t row = 0; row < rows; row++) {
    if (miss_is_unknown && dk_batch_misses(batch, row)) {
      batch->ids[row] = dk_batch_definition(batch)->unknown_id;
    }
    if (batch->ids[row] == DK_NO_ID) {
      batch->ids[row] = 0;
    } else {
      dk_bit_set(present, row);
    }
  }
  return present;
}

static Dimkey__V1__KeyResult *result_to_wire(dk_call *call, const Dimkey__V1__KeyRequest *message,
                                             const dk_key_request *request, size_t position) {
  dk_key_batch *batch = &request->batches[position];
  dk_column ids = {.type = DK_INT64, .rows = request->rows, .data = batch->ids};
  if (batch->missing + request->reject_count > 0) {
    const bool miss_is_unknown = message->on_miss == DIMKEY__V1__ON_MISS__ON_MISS_UNKNOWN;
    ids.present = mark_absent(batch, request->rows, miss_is_unknown, call->arena);
  }
  Dimkey__V1__KeyResult *result = DK_MESSAGE_NEW(call->arena, key_result);
  result->ids = dk_column_to_wire(&ids, dk_column_is_plain(message->batches[position]->parts[0]),
                                  call->arena);
  result->dimension_id = dk_arena_copy_string(call->arena, batch->dimension->id.text);
  result->found = (uint32_t)batch->found;
  result->created = (uint32_t)batch->created;
  result->missing = (uint32_t)batch->missing;
  result->null_keys = (uint32_t)batch->null_keys;
  return result;
}

Dimkey__V1__Error *dk_reject_to_wire(const dk_reject *reject, uint64_t first_row, dk_arena *arena) {
  Dimkey__V1__Error *message = DK_MESSAGE_NEW(arena, error);
  message->code = (Dimkey__V1__ErrorCode)reject->status;
  message->message = (char *)reject->message;
  message->row = first_row + reject->row;
  return message;
}

dk_status dk_key_reply_to_wire(dk_call *call, const Dimkey__V1__KeyRequest *message,
                               dk_key_request *request, Dimkey__V1__StoreIdentity *store,
                               Dimkey__V1__KeyReply *reply) {
  if (message->on_miss == DIMKEY__V1__ON_MISS__ON_MISS_FAIL) {
    DK_TRY(fail_on_first_miss(request, call->error));
  }
  reply->store = store;
  reply->n_results = request->batch_count;
  reply->results = DK_ARENA_NEW(call->arena, Dimkey__V1__KeyResult *, request->batch_count);
  for (size_t i = 0; i < request->batch_count; i++) {
    reply->results[i] = result_to_wire(call, message, request, i);
  }
  reply->n_rejects = request->reject_count;
  reply->rejects = DK_ARENA_NEW(call->arena, Dimkey__V1__Error *, request->reject_count);
  for (size_t i = 0; i < request->reject_count; i++) {
    reply->rejects[i] = dk_reject_to_wire(&request->rejects[i], 1, call->arena);
  }
  return DK_OK;
}
