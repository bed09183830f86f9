#include "service/handlers/key_requests.h"

#include "keystore/history/parsing.h"
#include "service/handlers/inputs.h"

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

static bool asks_more_than_ids(const Dimkey__V1__KeyBatch *message, const dk_key_batch *batch) {
  return message->n_attributes + message->n_new_attribute_names + message->n_new_attributes > 0 ||
         dk_dimension_has_history(dk_batch_definition(batch));
}

static dk_status read_facts(dk_call *call, const Dimkey__V1__KeyBatch *message,
                            dk_key_reading *reading, dk_key_batch *batch) {
  if (dk_means_now(message->at) && reading->now == 0) {
    /* In a group, another node may have taken a load since. */
    DK_TRY(dk_keystore_catch_up(call->keystore, DK_FRESH, call->error));
    DK_TRY(dk_clock_now(call->keystore, &reading->now, call->error));
  }
  dk_column *new_columns = nullptr;
  DK_TRY(dk_columns_from_wire(message->new_attributes, message->n_new_attributes, call->arena,
                              &new_columns, call->error));
  batch->facts = DK_ARENA_NEW(call->arena, dk_facts, 1);
  *batch->facts = (dk_facts){.at = message->at,
                             .now = reading->now,
                             .member = message->member,
                             .wanted = (const char *const *)message->attributes,
                             .wanted_count = message->n_attributes,
                             .new_names = (const char *const *)message->new_attribute_names,
                             .new_count = message->n_new_attribute_names,
                             .new_columns = new_columns,
                             .new_column_count = message->n_new_attributes};
  return dk_call_read_optional(call, message->times, &batch->facts->time_column);
}

static dk_status read_batch(dk_call *call, const Dimkey__V1__KeyBatch *message,
                            dk_key_reading *reading, dk_key_batch *batch) {
  DK_TRY(find_dimension(call, message, reading, batch));
  dk_column *parts = nullptr;
  if (dk_columns_from_wire(message->parts, message->n_parts, call->arena, &parts, call->error) !=
          DK_OK ||
      (asks_more_than_ids(message, batch) && read_facts(call, message, reading, batch) != DK_OK)) {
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
  if (message == nullptr || message->n_batches == 0 ||
      message->n_batches > DK_REQUEST_MAX_BATCHES) {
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
