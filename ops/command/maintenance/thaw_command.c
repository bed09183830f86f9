#include "dimkey/v1/admin.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/report.h"

#include <inttypes.h>

static char *after_text;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("after", &after_text, "ID", "issue only ids above this one"),
    POPT_TABLEEND,
};

static dk_status run(dk_invocation *invocation) {
  int64_t after = INT64_MIN;
  DK_TRY(dk_option_integer(invocation, "--after", after_text, INT64_MIN, &after));
  Dimkey__V1__ThawRequest request = DIMKEY__V1__THAW_REQUEST__INIT;
  request.name = (char *)invocation->arguments[0];
  request.after =
      dk_optional_id_to_wire(after_text == nullptr ? nullptr : &after, invocation->arena);
  Dimkey__V1__FenceReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(admin, Thaw), &request, &reply));
  dk_report_summary("%s is thawed; its last id is %" PRId64, reply->name, reply->last_id);
  return DK_OK;
}

const dk_command dk_thaw_command = {
    .name = "thaw",
    .usage = "DIM [--after ID]",
    .summary = "Let a frozen dimension or sequence issue ids again",
    .details = "It also gives up an import that was cut short.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
