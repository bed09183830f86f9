#include "dimkey/v1/admin.pb-c.h"
#include "keystore/maintenance/backup.h"
#include "keystore/maintenance/drop.h"
#include "keystore/maintenance/fence.h"
#include "keystore/maintenance/verify.h"
#include "service/handlers/entries.h"

#include <inttypes.h>

typedef struct {
  dk_call *call;
  Dimkey__V1__BackupReply *reply;
} backup_stream;

static dk_status send_backup_bytes(void *context, dk_bytes bytes, dk_error *error) {
  (void)error; /* it is the call's */
  const backup_stream *stream = context;
  while (bytes.size > 0) {
    const size_t size = DK_MIN(bytes.size, DK_MESSAGE_TARGET_BYTES);
    stream->reply->data = dk_bytes_to_wire(dk_bytes_of(bytes.data, size));
    DK_TRY(dk_call_send(stream->call, stream->reply));
    bytes = dk_bytes_after(bytes, size);
  }
  return DK_OK;
}

static dk_status backup(dk_call *call, const void *request, void *reply) {
  (void)request;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  dk_call_audit(call, "began a backup");
  backup_stream stream = {call, reply};
  stream.reply->estimated_bytes = dk_backup_estimate_bytes(call->keystore);
  return dk_backup(call->keystore, send_backup_bytes, &stream, call->error);
}

static dk_status send_findings(dk_findings *findings, dk_error *error) {
  (void)error; /* it is the call's */
  char *problems[DK_FINDINGS_LISTED + 1];
  Dimkey__V1__VerifyReply reply = DIMKEY__V1__VERIFY_REPLY__INIT;
  reply.problems = problems;
  for (const char *each = nullptr; (each = dk_findings_next(findings, each)) != nullptr;) {
    problems[reply.n_problems++] = (char *)each;
  }
  reply.entries = findings->entries;
  reply.records = findings->records;
  reply.keys = findings->keys;
  findings->text.size = 0;
  return dk_call_send(findings->context, &reply);
}

static dk_status verify(dk_call *call, const void *request, void *reply) {
  (void)request;
  (void)reply;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  DK_AUTO_FINDINGS findings = {send_findings, call};
  DK_TRY(dk_verify(call->keystore, &findings, call->error));
  return send_findings(&findings, call->error);
}

static dk_status resume(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__ResumeRequest *request = message;
  Dimkey__V1__ResumeReply *reply = reply_message;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  DK_AUTO_BUFFER frozen = {};
  DK_TRY(dk_resume(call->keystore, (dk_recovery)request->recovery, request->skip,
                   dk_bytes_from_wire(request->request_id), &frozen, call->error));
  dk_call_audit(call, "resumed the store (%s), skipping %" PRIu64 " ids",
                protobuf_c_enum_descriptor_get_value(&dimkey__v1__recovery__descriptor,
                                                     (int)request->recovery)
                    ->name,
                request->skip);
  reply->store = dk_identity_to_wire(call);
  reply->frozen = DK_ARENA_NEW(call->arena, char *, frozen.size);
  for (dk_reader names = dk_reader_of(dk_buffer_bytes(&frozen)); names.rest.size > 0;) {
    reply->frozen[reply->n_frozen++] =
        (char *)dk_arena_copy(call->arena, dk_read_sized(&names)).data;
  }
  return DK_OK;
}

static dk_status freeze(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__FreezeRequest *request = message;
  Dimkey__V1__FenceReply *reply = reply_message;
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, nullptr, request->name, DK_RIGHT_ADMIN, &entry));
  DK_TRY(dk_freeze(call->keystore, entry, &reply->last_id, call->error));
  dk_call_audit(call, "froze %s at id %" PRId64, entry->name, reply->last_id);
  reply->name = entry->name;
  return DK_OK;
}

static dk_status thaw(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__ThawRequest *request = message;
  Dimkey__V1__FenceReply *reply = reply_message;
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, nullptr, request->name, DK_RIGHT_ADMIN, &entry));
  DK_TRY(dk_thaw(call->keystore, entry, dk_id_or(request->after, DK_NO_ID), &reply->last_id,
                 call->error));
  dk_call_audit(call, "thawed %s at id %" PRId64, entry->name, reply->last_id);
  reply->name = entry->name;
  return DK_OK;
}

static dk_status drop(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__DropRequest *request = message;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, request->name));
  if (!dk_name_equal(request->name, request->confirm)) {
    return dk_fail(call->error, DK_INVALID, "nothing was dropped: %s is not the name %s again",
                   dk_quote(dk_bytes_of_string(request->confirm)).text,
                   dk_quote(dk_bytes_of_string(request->name)).text);
  }
  const dk_kind *kind = nullptr;
  const dk_status status = dk_drop(call->keystore, request->name,
                                   dk_bytes_from_wire(request->request_id), &kind, call->error);
  if (kind != nullptr) {
    dk_call_audit(call, "dropped %s %s", kind->name, request->name);
    ((Dimkey__V1__DropReply *)reply)->kind = (char *)kind->name;
  }
  dk_entry *entry = nullptr; /* only to list the near names */
  DK_TRY(status == DK_NOT_FOUND ? dk_call_find(call, nullptr, request->name, DK_RIGHT_ADMIN, &entry)
                                : DK_OK);
  return status;
}

static const dk_method methods[] = {
    {"Backup", DK_CALL_SERVER_STREAM, backup, DK_LOCAL},
    {"Verify", DK_CALL_SERVER_STREAM, verify, DK_LOCAL},
    {"Resume", DK_CALL_UNARY, resume},
    {"Freeze", DK_CALL_UNARY, freeze},
    {"Thaw", DK_CALL_UNARY, thaw},
    {"Drop", DK_CALL_UNARY, drop},
};

const dk_handlers dk_admin_handlers = {.service = &dimkey__v1__admin__descriptor,
                                       .methods = methods,
                                       .method_count = DK_LENGTH(methods)};
