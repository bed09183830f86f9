/* Loading, renaming and erasing members. */
#include "clients/c/answers.h"
#include "clients/c/owned.h"
#include "dimkey/v1/history.pb-c.h"
#include "proto/limits.h"

/* What the three calls say beside their rows. */
typedef struct {
  char *dimension_id;
  const Dimkey__V1__KeyRequest *options;
  ProtobufCBinaryData request_id;
} preamble;

static preamble make_preamble(dk_client *client, const char *dimension,
                              const dk_key_options *options, dk_arena *arena) {
  const dk_request_id id = dk_request_id_new();
  return (preamble){dk_arena_copy_string(arena, dk_client_pinned(client, dimension).text),
                    dk_key_request_new(options, arena),
                    dk_bytes_to_wire(dk_arena_copy(arena, dk_bytes_of(id.bytes, sizeof id.bytes)))};
}

typedef struct {
  const dk_observations *input;
  dk_outgoing batch;
  Dimkey__V1__LoadOptions options;
  dk_load_result *result;
} load_call;

static void set_load_options(load_call *call, preamble common) {
  const dk_observations *input = call->input;
  Dimkey__V1__LoadOptions *options = &call->options;
  dimkey__v1__load_options__init(options);
  options->dimension = (char *)input->dimension;
  options->dimension_id = common.dimension_id;
  options->n_attributes = input->attribute_count;
  options->attributes = (char **)input->attribute_names;
  options->at = (char *)input->at;
  options->ends_are_last_days = input->ends_are_last_days;
  options->delete_all = input->delete_all;
  options->full = input->full;
  options->allow_shrink = input->allow_shrink;
  options->correct = input->correct;
  options->dry_run = input->dry_run;
  options->rejects = common.options->rejects;
  options->text_options = common.options->text_options;
  options->request_id = common.request_id;
}

static Dimkey__V1__LoadRequest *load_request(load_call *call, dk_row_span span, dk_arena *arena) {
  const dk_observations *input = call->input;
  Dimkey__V1__LoadRequest *request = DK_MESSAGE_NEW(arena, load_request);
  request->options = span.first == 0 ? &call->options : nullptr;
  request->last = span.first + span.rows == call->batch.rows;
  request->n_parts = input->part_count;
  request->parts = dk_slices_to_wire(input->parts, input->part_count, span, arena);
  Dimkey__V1__Observations *rows = request->observations = DK_MESSAGE_NEW(arena, observations);
  rows->n_attributes = input->attribute_count;
  rows->attributes = dk_slices_to_wire(input->attributes, input->attribute_count, span, arena);
  rows->times = dk_slice_to_wire(input->times, span, arena);
  rows->ends = dk_slice_to_wire(input->ends, span, arena);
  rows->deleted = dk_slice_to_wire(input->deleted, span, arena);
  return request;
}

static dk_load_result load_result_from_wire(const Dimkey__V1__LoadReply *reply, dk_arena *arena) {
  dk_rejected_row *rejects = DK_ARENA_NEW(arena, dk_rejected_row, reply->n_rejects);
  for (size_t i = 0; i < reply->n_rejects; i++) {
    rejects[i] = dk_rejected_row_from_wire(reply->rejects[i]);
  }
  return (dk_load_result){.rows = reply->rows,
                          .created = reply->created,
                          .changed = reply->changed,
                          .unchanged = reply->unchanged,
                          .filled = reply->filled,
                          .closed = reply->closed,
                          .versions = reply->versions,
                          .unknown = reply->unknown,
                          .reject_count = reply->n_rejects,
                          .rejects = rejects};
}

static dk_status attempt_load(void *context, dk_exchange *exchange, dk_error *error) {
  load_call *call = context;
  DK_AUTO_ARENA scratch = {};
  dk_row_span span = {};
  do {
    span = dk_outgoing_fit_within(&call->batch, span.first + span.rows, DK_UPLOAD_TARGET_BYTES);
    dk_arena_reset(&scratch);
    DK_TRY(dk_exchange_send(exchange, load_request(call, span, &scratch), error));
  } while (span.first + span.rows < call->batch.rows);
  const Dimkey__V1__LoadReply *reply = nullptr;
  DK_TRY(dk_exchange_finish(exchange, dk_owned_arena(call->result), &reply, error));
  *call->result = load_result_from_wire(reply, dk_owned_arena(call->result));
  return DK_OK;
}

static void add_columns(dk_buffer *all, const dk_column *columns, size_t count) {
  dk_buffer_put(all, dk_bytes_of(columns, columns != nullptr ? count * sizeof *columns : 0));
}

static dk_status load(dk_client *client, const dk_observations *input,
                      const dk_key_options *options, dk_load_result *result, dk_error *error) {
  DK_TRY(dk_check_fork(error));
  /* To be checked and cut to size, all the columns pass for the parts of a key. */
  DK_AUTO_BUFFER columns = {};
  add_columns(&columns, input->parts, input->part_count);
  add_columns(&columns, input->attributes, input->attribute_count);
  add_columns(&columns, input->times, 1);
  add_columns(&columns, input->ends, 1);
  add_columns(&columns, input->deleted, 1);
  const dk_keys all = {input->dimension, DK_BUFFER_COUNT(&columns, dk_column),
                       DK_BUFFER_ITEMS(&columns, dk_column)};
  load_call call = {.input = input, .result = result};
  DK_TRY(dk_outgoing_init(&call.batch, &all, 1, error));
  DK_AUTO_ARENA arena = {};
  set_load_options(&call, make_preamble(client, input->dimension, options, &arena));
  return dk_client_exchange(client, DK_PATIENT_RPC(history, Load), attempt_load, &call, error);
}

dk_status dk_client_load(dk_client *client, const dk_observations *observations,
                         const dk_key_options *options, dk_load_result **result, dk_error *error) {
  dk_load_result *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(load(client, observations, options, made, error), made, result);
}

static dk_status parts_to_wire(const dk_keys *keys, const dk_column *parts, dk_arena *arena,
                               Dimkey__V1__Column ***messages, dk_error *error) {
  DK_TRY(dk_check_fork(error));
  const dk_keys bare = {keys->dimension, keys->part_count, parts};
  dk_outgoing batch;
  DK_TRY(dk_outgoing_init(&batch, &bare, 1, error));
  *messages = dk_slices_to_wire(parts, keys->part_count, (dk_row_span){0, batch.rows}, arena);
  return DK_OK;
}

dk_status dk_client_rename(dk_client *client, const dk_keys *old_keys, const dk_column *new_parts,
                           const dk_key_options *options, uint64_t *renamed, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__RenameRequest request = DIMKEY__V1__RENAME_REQUEST__INIT;
  request.n_old_parts = request.n_new_parts = old_keys->part_count;
  DK_TRY(parts_to_wire(old_keys, old_keys->parts, &arena, &request.old_parts, error));
  DK_TRY(parts_to_wire(old_keys, new_parts, &arena, &request.new_parts, error));
  const preamble common = make_preamble(client, old_keys->dimension, options, &arena);
  request.dimension = (char *)old_keys->dimension;
  request.dimension_id = common.dimension_id;
  request.text_options = common.options->text_options;
  request.request_id = common.request_id;
  const Dimkey__V1__RenameReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_PATIENT_RPC(history, Rename), &request, &arena, &reply, error));
  *renamed = reply->renamed;
  return DK_OK;
}

static dk_status erase_span(dk_client *client, const dk_keys *keys, dk_row_span span,
                            const dk_key_options *options, uint64_t *erased, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__EraseRequest request = DIMKEY__V1__ERASE_REQUEST__INIT;
  request.n_parts = keys->part_count;
  request.parts = dk_slices_to_wire(keys->parts, keys->part_count, span, &arena);
  const preamble common = make_preamble(client, keys->dimension, options, &arena);
  request.dimension = (char *)keys->dimension;
  request.dimension_id = common.dimension_id;
  request.text_options = common.options->text_options;
  request.request_id = common.request_id;
  const Dimkey__V1__EraseReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_PATIENT_RPC(history, Erase), &request, &arena, &reply, error));
  *erased += reply->members;
  return DK_OK;
}

static dk_status erase_in_parts(dk_client *client, const dk_outgoing *batch,
                                const dk_key_options *options, uint64_t *erased, dk_error *error) {
  for (size_t first = 0; first < batch->rows;) {
    const dk_row_span span = dk_outgoing_fit(batch, first);
    if (erase_span(client, batch->keys, span, options, erased, error) != DK_OK) {
      return dk_span_blame(span, "keys were erased", error);
    }
    first += span.rows;
  }
  return DK_OK;
}

dk_status dk_client_erase(dk_client *client, const dk_keys *keys, const dk_key_options *options,
                          uint64_t *erased, dk_error *error) {
  *erased = 0;
  DK_TRY(dk_check_fork(error));
  const dk_keys bare = {
      .dimension = keys->dimension, .part_count = keys->part_count, .parts = keys->parts};
  dk_outgoing batch;
  DK_TRY(dk_outgoing_init(&batch, &bare, 1, error));
  /* One request is tried first, since then a bad key erases nothing. */
  const dk_row_span all = {.rows = batch.rows};
  const dk_status status = erase_span(client, keys, all, options, erased, error);
  if (status == DK_TOO_LARGE && error->row == 0 && dk_outgoing_fit(&batch, 0).rows < batch.rows) {
    return erase_in_parts(client, &batch, options, erased, error);
  }
  return status;
}
