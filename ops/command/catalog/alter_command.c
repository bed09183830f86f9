#include "ops/command/catalog/definition.h"
#include "ops/command/report.h"

static char *max_id_flag;
static const char **attribute_flags;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("max-id", &max_id_flag, "N", "the last id that may be issued"),
    DK_OPTION_ATTRIBUTES(&attribute_flags), DK_OPTION_JSON, POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  Dimkey__V1__AlterRequest request = DIMKEY__V1__ALTER_REQUEST__INIT;
  request.name = (char *)invocation->arguments[0];
  DK_TRY(dk_option_id(invocation, "--max-id", max_id_flag, &request.max_id));
  DK_TRY(dk_option_attributes(invocation, attribute_flags, &request.add_attributes,
                              &request.n_add_attributes));
  if (request.max_id == nullptr && request.n_add_attributes == 0) {
    return dk_fail_usage(invocation, "nothing to change: give --max-id or --attr");
  }
  Dimkey__V1__Counter *counter = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(catalog, Alter), &request, &counter));
  if (dk_wants_json) {
    dk_report_json(dk_counter_to_json(counter));
  }
  dk_report_summary("altered %s %s", counter->kind, counter->name);
  return DK_OK;
}

const dk_command dk_alter_command = {
    .name = "alter",
    .usage = "NAME",
    .summary = "Change a dimension or a sequence",
    .details = "An attribute that is added is NULL until it is loaded.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
