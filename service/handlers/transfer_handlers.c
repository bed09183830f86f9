#include "dimkey/v1/transfer.pb-c.h"
#include "keystore/dimension/export.h"
#include "keystore/dimension/import.h"
#include "service/handlers/key_requests.h"

#include <inttypes.h>

#define MAX_SPECIAL_IDS 100

/* Leaves `*dimension` NULL if it is to be made. */
static dk_status find_target(dk_call *call, const Dimkey__V1__ImportOptions *options,
                             dk_entry **dimension, dk_dimension_spec *spec) {
  const dk_status status =
      dk_call_find(call, &dk_dimension_kind, options->dimension, DK_RIGHT_WRITE, dimension);
  if (status == DK_NOT_FOUND && *dimension == NULL && options->create != NULL) {
    DK_TRY(options->dry_run ? DK_OK : dk_call_require(call, DK_RIGHT_ADMIN, options->dimension));
    options->create->name = options->dimension;
    return dk_spec_from_wire(options->create, spec, call->error);
  }
  DK_TRY(status);
  *spec = (dk_dimension_spec){(*dimension)->name, *dk_dimension_of(*dimension),
                              dk_counter_get(*dimension).max_id};
  return DK_OK;
}

static dk_status add_rows(dk_call *call, dk_import *import,
                          const Dimkey__V1__ImportRequest *request) {
  dk_column *parts = NULL;
  dk_column ids;
  if (dk_columns_from_wire(request->parts, request->n_parts, call->arena, &parts, call->error) !=
          DK_OK ||
      dk_column_from_wire(request->ids, call->arena, &ids, call->error) != DK_OK) {
    call->error->row += call->error->row == 0 ? 0 : import->rows;
    return call->error->status;
  }
  if (ids.rows > DK_MESSAGE_MAX_KEYS) {
    return dk_fail(call->error, DK_TOO_LARGE, "a message holds at most %d keys",
                   DK_MESSAGE_MAX_KEYS);
  }
  return request->n_parts + ids.rows == 0
             ? DK_OK
             : dk_import_add(import, parts, request->n_parts, &ids, call->error);
}

static dk_status add_all_rows(dk_call *call, dk_import *import, const void *message) {
  while (message != NULL) {
    const Dimkey__V1__ImportRequest *request = message;
    DK_TRY(add_rows(call, import, request));
    if (request->last) {
      return DK_OK;
    }
    DK_TRY(dk_call_receive(call, &message));
  }
  return dk_fail(call->error, DK_INVALID, "the input ended before its last message");
}

static dk_status send_summary(dk_call *call, const dk_import *import) {
  Dimkey__V1__ImportReply reply = DIMKEY__V1__IMPORT_REPLY__INIT;
  reply.n_rejects = DK_BUFFER_COUNT(&import->rejects, dk_reject);
  reply.rejects = DK_ARENA_NEW(call->arena, Dimkey__V1__Error *, reply.n_rejects);
  for (size_t i = 0; i < reply.n_rejects; i++) {
    reply.rejects[i] =
        dk_reject_to_wire(&DK_BUFFER_ITEMS(&import->rejects, dk_reject)[i], 1, call->arena);
  }
  reply.rows = import->rows;
  reply.imported = import->imported;
  reply.unchanged = import->rows - import->imported - reply.n_rejects;
  reply.special = import->special;
  reply.last_id = import->last_id;
  return dk_call_send(call, &reply);
}

static dk_status import_pairs(dk_call *call, const void *message, void *reply) {
  (void)reply;
  DK_CLEANUP(dk_import_free) dk_import import = {.claim = {call->keystore}};
  const Dimkey__V1__ImportOptions *options =
      dk_message_copy(((const Dimkey__V1__ImportRequest *)message)->options, &import.arena);
  if (options == NULL || options->n_special_ids > MAX_SPECIAL_IDS) {
    return dk_fail(call->error, DK_INVALID,
                   "the first message needs `options`, with at most %d special ids",
                   MAX_SPECIAL_IDS);
  }
  dk_entry *dimension = NULL;
  DK_TRY(find_target(call, options, &dimension, &import.spec));
  import.text_options = dk_text_options_from_wire(options->text_options);
  import.special_ids = options->special_ids;
  import.special_id_count = options->n_special_ids;
  import.allow_rejects = options->rejects;
  if (add_all_rows(call, &import, message) != DK_OK ||
      dk_import_finish(&import, dimension, options->dry_run, call->error) != DK_OK) {
    return dk_dimension_blame(import.spec.name, call->error);
  }
  if (!options->dry_run) {
    dk_call_audit(call, "imported %" PRIu64 " ids into %s", import.imported, import.spec.name);
  }
  return send_summary(call, &import);
}

static dk_status export_rows(dk_call *call, const void *message, void *reply_message) {
  (void)reply_message;
  const Dimkey__V1__ExportRequest *request = message;
  dk_entry *dimension = NULL;
  DK_TRY(dk_call_find(call, &dk_dimension_kind, request->dimension, DK_RIGHT_READ, &dimension));
  DK_CLEANUP(dk_export_close) dk_export export;
  dk_export_open(&export, call->keystore, dimension);
  for (bool first = true; !export.finished; first = false) {
    DK_TRY(dk_export_read(&export, DK_MESSAGE_TARGET_BYTES, call->error));
    DK_AUTO_ARENA arena = {0};
    Dimkey__V1__ExportReply reply = DIMKEY__V1__EXPORT_REPLY__INIT;
    reply.n_fields = first ? export.field_count : 0;
    reply.fields = dk_fields_to_wire(export.fields, reply.n_fields, &arena);
    reply.rows = dk_rows_to_wire(&export.rows, &arena);
    DK_TRY(dk_call_send(call, &reply));
  }
  return DK_OK;
}

static const dk_method methods[] = {
    {"Import", DK_CALL_CLIENT_STREAM, import_pairs},
    {"Export", DK_CALL_SERVER_STREAM, export_rows},
};

const dk_handlers dk_transfer_handlers = {&dimkey__v1__transfer__descriptor, methods,
                                          DK_LENGTH(methods)};
