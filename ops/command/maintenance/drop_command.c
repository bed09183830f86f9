#include "base/random.h"
#include "dimkey/v1/admin.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/report.h"

#include <stdio.h>
#include <unistd.h>

static char *confirm;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("confirm", &confirm, "NAME", "the name again; without it, it is asked for"),
    POPT_TABLEEND,
};

static dk_status ask_again(dk_invocation *invocation, const char *name, char **typed) {
  static char line[2 * DK_NAME_MAX];
  if (isatty(STDIN_FILENO)) {
    fprintf(stderr, "This deletes %s and all its ids, for good. Type the name again: ", name);
  }
  if (fgets(line, sizeof line, stdin) == nullptr) {
    return dk_fail_usage(invocation, "a drop needs the name again: add --confirm %s", name);
  }
  /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stays within the string */
  line[strcspn(line, "\r\n")] = '\0';
  *typed = line;
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  const dk_request_id id = dk_request_id_new();
  Dimkey__V1__DropRequest request = DIMKEY__V1__DROP_REQUEST__INIT;
  request.name = (char *)invocation->arguments[0];
  request.confirm = confirm;
  request.request_id = dk_bytes_to_wire(dk_bytes_of(&id, sizeof id));
  DK_TRY(confirm == nullptr ? ask_again(invocation, request.name, &request.confirm) : DK_OK);
  Dimkey__V1__DropReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_PATIENT_RPC(admin, Drop), &request, &reply));
  dk_report_summary("dropped %s %s", reply->kind, request.name);
  return DK_OK;
}

const dk_command dk_drop_command = {
    .name = "drop",
    .usage = "NAME [--confirm NAME]",
    .summary = "Delete a dimension, a sequence or a table",
    .details = "One that is made again under the name counts from its start again. Its bytes may\n"
               "stay in the store's files until `dimkey compact`.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
