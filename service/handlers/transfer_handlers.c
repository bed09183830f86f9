#include "dimkey/v1/transfer.pb-c.h"
#include "keystore/dimension/export.h"
#include "keystore/dimension/import_catch_up.h"
#include "service/handlers/inputs.h"

#include <inttypes.h>

constexpr int MAX_SPECIAL_IDS = 100;

static dk_status add_rows(dk_call *call, void *context, const void *message, bool *last) {
  const Dimkey__V1__ImportRequest *request = message;
  dk_import *import = context;
  *last = request->last;
  dk_column *parts = nullptr;
  dk_column ids;
  dk_observation_columns columns;
  if (dk_call_read_parts(call, request->parts, request->n_parts, &parts) != DK_OK ||
      dk_column_from_wire(request->ids, call->arena, &ids, call->error) != DK_OK ||
      dk_call_read_observations(call, request->observations, &columns) != DK_OK ||
      dk_call_read_optional(call, request->inferred, &columns.inferred) != DK_OK ||
      dk_call_read_optional(call, request->member_ids, &columns.member_ids) != DK_OK) {
    return dk_call_blame_input(call, import->rows);
  }
  return request->n_parts + ids.rows == 0
             ? DK_OK
             : dk_import_add(import, parts, request->n_parts, &ids, &columns, call->error);
}

static dk_status send_summary(dk_call *call, const dk_import *import) {
  Dimkey__V1__ImportReply reply = DIMKEY__V1__IMPORT_REPLY__INIT;
  reply.rejects = dk_reject_list_to_wire(&import->rejects, &reply.n_rejects, call->arena);
  reply.rows = import->rows;
  reply.imported = import->imported + import->catch_up.changed_rows;
  reply.unchanged = import->rows - reply.imported - reply.n_rejects;
  reply.renamed = import->catch_up.renamed;
  reply.erased = import->catch_up.erased;
  reply.special = import->special;
  reply.last_id = import->last_id;
  return dk_call_send(call, &reply);
}

static dk_status import_pairs(dk_call *call, const void *message, void *reply) {
  (void)reply;
  DK_CLEANUP(dk_import_free) dk_import import = {.claim = {call->keystore}};
  const Dimkey__V1__ImportOptions *options =
      dk_message_copy(((const Dimkey__V1__ImportRequest *)message)->options, &import.arena);
  if (options == nullptr || options->n_special_ids > MAX_SPECIAL_IDS) {
    return dk_fail(call->error, DK_INVALID,
                   "the first message needs `options`, with at most %d special ids",
                   MAX_SPECIAL_IDS);
  }
  dk_entry *dimension = nullptr;
  const dk_input_target target = {options->dimension, "", options->create, options->dry_run};
  DK_TRY(dk_call_find_target(call, &target, &import.arena, &dimension, &import.spec));
  import.text_options = dk_text_options_from_wire(options->text_options);
  import.special_ids = options->special_ids;
  import.special_id_count = options->n_special_ids;
  import.rejects.allowed = options->rejects;
  import.input.names = (const char *const *)options->attributes;
  import.input.name_count = options->n_attributes;
  import.input.ends_are_last_days = options->ends_are_last_days;
  const bool may_erase = dk_call_may(call, DK_RIGHT_ADMIN, import.spec.name);
  if (dk_import_open(&import, call->error) != DK_OK ||
      (may_erase && dk_catch_up_open(&import, dimension, call->error) != DK_OK) ||
      dk_call_read_input(call, message, add_rows, &import) != DK_OK ||
      dk_import_finish(&import, dimension, options->dry_run, call->error) != DK_OK) {
    return dk_dimension_blame(import.spec.name, call->error);
  }
  if (!options->dry_run) {
    dk_call_audit(call, "imported %" PRIu64 " ids into %s", import.imported, import.spec.name);
  }
  if (!options->dry_run && import.catch_up.erased > 0) {
    dk_call_audit(call, "erased %" PRIu64 " members of %s by an import", import.catch_up.erased,
                  import.spec.name);
  }
  return send_summary(call, &import);
}

static dk_status send_part(void *call, const dk_export_part *part, dk_error *error) {
  (void)error; /* the call's own */
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__ExportReply reply = DIMKEY__V1__EXPORT_REPLY__INIT;
  reply.n_fields = part->is_first ? part->rows->count : 0;
  reply.fields = dk_fields_to_wire(part->fields, reply.n_fields, &arena);
  reply.rows = dk_rows_to_wire(part->rows, &arena);
  reply.cursor = part->cursor != nullptr ? (char *)part->cursor : reply.cursor;
  return dk_call_send(call, &reply);
}

static dk_status export_rows(dk_call *call, const void *message, void *reply) {
  (void)reply;
  const Dimkey__V1__ExportRequest *request = message;
  dk_entry *dimension = nullptr;
  DK_TRY(dk_call_find(call, &dk_dimension_kind, request->dimension, DK_RIGHT_READ, &dimension));
  const dk_export_request export = {(dk_export_form)request->form, request->since,
                                    DK_MESSAGE_TARGET_BYTES, send_part, call};
  return dk_export(call->keystore, dimension, &export, call->error) == DK_OK
             ? DK_OK
             : dk_dimension_blame(dimension->name, call->error);
}

static const dk_method methods[] = {
    {"Import", DK_CALL_CLIENT_STREAM, import_pairs},
    {"Export", DK_CALL_SERVER_STREAM, export_rows},
};

const dk_handlers dk_transfer_handlers = {.service = &dimkey__v1__transfer__descriptor,
                                          .methods = methods,
                                          .method_count = DK_LENGTH(methods)};
