#include "ops/command/catalog/definition.h"
#include "ops/command/report.h"

#include <inttypes.h>

static char *max_id_flag;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("max-id", &max_id_flag, "N", "the last id that may be issued"), DK_OPTION_JSON,
    POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  Dimkey__V1__AlterRequest request = DIMKEY__V1__ALTER_REQUEST__INIT;
  request.name = (char *)invocation->arguments[0];
  DK_TRY(dk_option_id(invocation, "--max-id", max_id_flag, &request.max_id));
  if (request.max_id == NULL) {
    return dk_fail_usage(invocation, "nothing to change: give --max-id");
  }
  Dimkey__V1__Counter *counter = NULL;
  DK_TRY(dk_command_call(invocation, DK_RPC(catalog, Alter), &request, &counter));
  if (dk_wants_json) {
    dk_report_json(dk_counter_to_json(counter));
  }
  dk_report_summary("%s %s may issue ids up to %" PRId64, counter->kind, counter->name,
                    counter->max_id);
  return DK_OK;
}

const dk_command dk_alter_command = {
    .name = "alter",
    .usage = "NAME",
    .summary = "Change a dimension or a sequence",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
