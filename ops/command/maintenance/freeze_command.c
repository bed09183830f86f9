#include "dimkey/v1/admin.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/report.h"

#include <inttypes.h>

static dk_status run(dk_invocation *invocation) {
  Dimkey__V1__FreezeRequest request = DIMKEY__V1__FREEZE_REQUEST__INIT;
  request.name = (char *)invocation->arguments[0];
  Dimkey__V1__FenceReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(admin, Freeze), &request, &reply));
  dk_report_summary("%s is frozen; its last id is %" PRId64, reply->name, reply->last_id);
  return DK_OK;
}

const dk_command dk_freeze_command = {
    .name = "freeze",
    .usage = "DIM",
    .summary = "Stop a dimension or a sequence from issuing ids",
    .details = "Lookups and imports go on. `dimkey thaw` ends it.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
