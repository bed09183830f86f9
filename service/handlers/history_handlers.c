#include "keystore/history/identity.h"
#include "keystore/history/load.h"
#include "service/handlers/inputs.h"

#include <inttypes.h>

static dk_status add_rows(dk_call *call, void *context, const void *message, bool *last) {
  const Dimkey__V1__LoadRequest *request = message;
  dk_load *load = context;
  *last = request->last;
  dk_column *parts = nullptr;
  dk_observation_columns columns;
  if (dk_call_read_parts(call, request->parts, request->n_parts, &parts) != DK_OK ||
      dk_call_read_observations(call, request->observations, &columns) != DK_OK) {
    return dk_call_blame_input(call, load->rows);
  }
  const bool is_empty = request->n_parts == 0 && request->observations == nullptr;
  return is_empty ? DK_OK : dk_load_add(load, parts, request->n_parts, &columns, call->error);
}

static void take_options(dk_load *load, const Dimkey__V1__LoadOptions *options) {
  load->text_options = dk_text_options_from_wire(options->text_options);
  load->at = options->at;
  load->full = options->full;
  load->allow_shrink = options->allow_shrink;
  load->correct = options->correct;
  load->dry_run = options->dry_run;
  load->request_id = dk_bytes_from_wire(options->request_id);
  load->rejects.allowed = options->rejects;
  load->input.names = (const char *const *)options->attributes;
  load->input.name_count = options->n_attributes;
  load->input.ends_are_last_days = options->ends_are_last_days;
  load->input.delete_all = options->delete_all;
}

static dk_status send_summary(dk_call *call, const dk_load *load) {
  Dimkey__V1__LoadReply reply = DIMKEY__V1__LOAD_REPLY__INIT;
  reply.rejects = dk_reject_list_to_wire(&load->rejects, &reply.n_rejects, call->arena);
  reply.rows = load->rows - reply.n_rejects;
  reply.created = load->counts.created;
  reply.changed = load->counts.changed;
  reply.unchanged = reply.rows - reply.created - reply.changed;
  reply.filled = load->counts.filled;
  reply.closed = load->counts.closed;
  reply.versions = load->counts.versions;
  reply.unknown = load->counts.unknown;
  return dk_call_send(call, &reply);
}

static dk_status load_rows(dk_call *call, const void *message, void *reply) {
  (void)reply;
  DK_AUTO_ARENA arena = {}; /* outlives the messages */
  Dimkey__V1__LoadOptions *options =
      dk_message_copy(((const Dimkey__V1__LoadRequest *)message)->options, &arena);
  if (options == nullptr) {
    return dk_fail(call->error, DK_INVALID, "the first message needs `options`");
  }
  DK_AUTO_LOAD load = {.claim = {call->keystore}};
  const dk_input_target target = {options->dimension, options->dimension_id, options->create,
                                  options->dry_run};
  DK_TRY(dk_call_find_target(call, &target, &arena, &load.dimension, &load.spec));
  const bool creates = load.dimension == nullptr && !options->dry_run;
  take_options(&load, options);
  if (dk_load_open(&load, call->error) != DK_OK ||
      dk_call_read_input(call, message, add_rows, &load) != DK_OK ||
      dk_load_finish(&load, call->error) != DK_OK) {
    return dk_dimension_blame(load.spec.name, call->error);
  }
  if (creates) {
    dk_call_audit(call, "created dimension %s", load.spec.name);
  }
  return send_summary(call, &load);
}

/* The keys of members, of which none may be bad or NULL. */
static dk_status read_keys(dk_call *call, const dk_entry *dimension,
                           Dimkey__V1__Column *const *messages, size_t part_count,
                           const Dimkey__V1__TextOptions *options, dk_bytes **keys, size_t *count) {
  dk_column *parts = nullptr;
  DK_TRY(dk_call_read_parts(call, messages, part_count, &parts));
  *count = part_count == 0 ? 0 : parts->rows;
  if (*count > DK_IDENTITY_MAX_ROWS) {
    return dk_fail(call->error, DK_TOO_LARGE, "one call takes at most %d keys",
                   DK_IDENTITY_MAX_ROWS);
  }
  const dk_text_options text_options = dk_text_options_from_wire(options);
  dk_checked_keys checked;
  DK_TRY(dk_keys_check(&dk_dimension_of(dimension)->key, parts, part_count, &text_options,
                       call->arena, &checked, call->error));
  for (size_t row = 0; row < *count; row++) {
    DK_TRY(dk_checked_keys_require(&checked, row, call->error));
  }
  *keys = checked.keys;
  return DK_OK;
}

static dk_status rename_in(dk_call *call, const dk_entry *dimension,
                           const Dimkey__V1__RenameRequest *request,
                           Dimkey__V1__RenameReply *reply) {
  dk_bytes *old_keys = nullptr;
  dk_bytes *new_keys = nullptr;
  size_t old_count = 0;
  size_t new_count = 0;
  DK_TRY(read_keys(call, dimension, request->old_parts, request->n_old_parts, request->text_options,
                   &old_keys, &old_count));
  DK_TRY(read_keys(call, dimension, request->new_parts, request->n_new_parts, request->text_options,
                   &new_keys, &new_count));
  if (old_count != new_count) {
    return dk_fail(call->error, DK_INVALID, "there are %zu old keys but %zu new ones", old_count,
                   new_count);
  }
  DK_TRY(dk_rename(call->keystore, dimension, old_keys, new_keys, old_count,
                   dk_bytes_from_wire(request->request_id), &reply->renamed, call->error));
  reply->unchanged = old_count - reply->renamed;
  return DK_OK;
}

static dk_status rename_keys(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__RenameRequest *request = message;
  dk_entry *dimension = nullptr;
  DK_TRY(dk_call_find_dimension(call, request->dimension, request->dimension_id, DK_RIGHT_WRITE,
                                &dimension));
  return rename_in(call, dimension, request, reply) == DK_OK
             ? DK_OK
             : dk_dimension_blame(dimension->name, call->error);
}

static dk_status erase(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__EraseRequest *request = message;
  Dimkey__V1__EraseReply *reply = reply_message;
  dk_entry *dimension = nullptr;
  DK_TRY(dk_call_find_dimension(call, request->dimension, request->dimension_id, DK_RIGHT_ADMIN,
                                &dimension));
  dk_bytes *keys = nullptr;
  size_t count = 0;
  dk_erasure erased;
  if (read_keys(call, dimension, request->parts, request->n_parts, request->text_options, &keys,
                &count) != DK_OK ||
      dk_erase(call->keystore, dimension, keys, count, dk_bytes_from_wire(request->request_id),
               &erased, call->error) != DK_OK) {
    return dk_dimension_blame(dimension->name, call->error);
  }
  reply->members = erased.members;
  reply->ids = erased.ids;
  reply->unknown = erased.unknown;
  dk_call_audit(call, "erased %" PRIu64 " members of %s", erased.members, dimension->name);
  return DK_OK;
}

static const dk_method methods[] = {
    {"Load", DK_CALL_CLIENT_STREAM, load_rows},
    {"Rename", DK_CALL_UNARY, rename_keys},
    {"Erase", DK_CALL_UNARY, erase},
};

const dk_handlers dk_history_handlers = {.service = &dimkey__v1__history__descriptor,
                                         .methods = methods,
                                         .method_count = DK_LENGTH(methods)};
