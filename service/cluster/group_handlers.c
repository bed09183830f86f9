#include "dimkey/v1/group.pb-c.h"
#include "service/call.h"
#include "service/cluster/cluster.h"

#include <inttypes.h>

static dk_status trim(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__TrimRequest *request = message;
  Dimkey__V1__TrimReply *reply = reply_message;
  DK_TRY(dk_call_require(call, DK_RIGHT_ADMIN, nullptr));
  dk_cluster *cluster = dk_cluster_of(call->keystore);
  if (cluster == nullptr) {
    return dk_fail(call->error, DK_INVALID, "this store belongs to no group, so it has no topic");
  }
  const dk_store_identity identity = dk_keystore_identity(call->keystore);
  if (strcmp(request->store_id, identity.id.text) != 0 ||
      strcmp(request->epoch, identity.epoch.text) != 0) {
    return dk_fail(call->error, DK_WRONG_IDENTITY,
                   "the backup is of another store, or another epoch");
  }
  DK_TRY(dk_cluster_trim(cluster, dk_bytes_from_wire(request->log_position), request->force,
                         &reply->first_offset, call->error));
  dk_call_audit(call, "trimmed the group's topic to offset %" PRId64, reply->first_offset);
  return DK_OK;
}

static const dk_method methods[] = {{"Trim", DK_CALL_UNARY, trim}};

const dk_handlers dk_group_handlers = {.service = &dimkey__v1__group__descriptor,
                                       .methods = methods,
                                       .method_count = DK_LENGTH(methods)};
