#include "keystore/access/grants.h"
#include "service/access/grant_wire.h"
#include "service/call.h"

static dk_status read_grant(const Dimkey__V1__PutGrantRequest *request, dk_grant *grant,
                            dk_error *error) {
  DK_TRY(dk_grant_from_wire(request->grant, grant, error));
  if (request->token_hash.len != (grant->certificate ? 0 : sizeof grant->token_hash)) {
    return dk_fail(error, DK_INVALID, "a token needs a hash of %zu bytes, and a certificate none",
                   sizeof grant->token_hash);
  }
  if (!grant->certificate) {
    memcpy(grant->token_hash, request->token_hash.data, sizeof grant->token_hash);
  }
  return DK_OK;
}

static dk_status put_grant(dk_call *call, const void *request_message, void *reply) {
  const Dimkey__V1__PutGrantRequest *request = request_message;
  (void)reply;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  dk_grant grant;
  DK_TRY(read_grant(request, &grant, call->error));
  DK_TRY(dk_grants_put(call->keystore, &grant, request->replace, call->error));
  DK_AUTO_BUFFER rules = {};
  dk_grant_describe_rules(&grant, &rules);
  dk_call_audit(call, "granted %s %s: %s", grant.certificate ? "certificate" : "token", grant.name,
                dk_buffer_string(&rules));
  return DK_OK;
}

static dk_status revoke_grant(dk_call *call, const void *request_message, void *reply) {
  const Dimkey__V1__RevokeGrantRequest *request = request_message;
  (void)reply;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  DK_TRY(dk_grants_revoke(call->keystore, request->name, dk_bytes_from_wire(request->request_id),
                          call->error));
  dk_call_audit(call, "revoked %s", request->name);
  return DK_OK;
}

static dk_status disable_access_control(dk_call *call, const void *request, void *reply) {
  (void)request;
  (void)reply;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  DK_TRY(dk_grants_disable(call->keystore, call->error));
  dk_call_audit(call, "removed every grant, and opened the store");
  return DK_OK;
}

static dk_status list_grants(dk_call *call, const void *request, void *reply_message) {
  Dimkey__V1__ListGrantsReply *reply = reply_message;
  (void)request;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  DK_AUTO_GRANTS grants = {};
  DK_TRY(dk_grants_read(call->keystore, &grants, call->error));
  reply->guarded = grants.guarded;
  reply->n_grants = DK_BUFFER_COUNT(&grants.list, dk_grant);
  reply->grants = DK_ARENA_NEW(call->arena, Dimkey__V1__Grant *, reply->n_grants);
  for (size_t i = 0; i < reply->n_grants; i++) {
    reply->grants[i] = dk_grant_to_wire(&DK_BUFFER_ITEMS(&grants.list, dk_grant)[i], call->arena);
  }
  return DK_OK;
}

static const dk_method methods[] = {
    {"PutGrant", DK_CALL_UNARY, put_grant},
    {"RevokeGrant", DK_CALL_UNARY, revoke_grant},
    {"DisableAccessControl", DK_CALL_UNARY, disable_access_control},
    {"ListGrants", DK_CALL_UNARY, list_grants},
};

const dk_handlers dk_access_handlers = {.service = &dimkey__v1__access__descriptor,
                                        .methods = methods,
                                        .method_count = DK_LENGTH(methods)};
