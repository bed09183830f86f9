#include "dimkey/v1/group.pb-c.h"
#include "ops/command/cluster/seed.h"
#include "ops/command/connection.h"
#include "ops/command/report.h"

#include <inttypes.h>

static int force;

static const struct poptOption options[] = {
    DK_OPTION_FLAG("force", &force, "even if a node has not yet reached the backup"),
    POPT_TABLEEND,
};

static dk_status run(dk_invocation *invocation) {
  dk_backup_header header = {};
  DK_TRY(dk_seed_inspect(invocation->arguments[0], &header, invocation->error));
  Dimkey__V1__TrimRequest request = DIMKEY__V1__TRIM_REQUEST__INIT;
  request.store_id = header.identity.id.text;
  request.epoch = header.identity.epoch.text;
  request.log_position =
      dk_bytes_to_wire(dk_bytes_of(header.log_position, header.log_position_size));
  request.force = force;
  const Dimkey__V1__TrimReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(group, Trim), &request, &reply));
  dk_report_summary("the topic now starts at offset %" PRId64 "; a new node needs --from-backup",
                    reply->first_offset);
  return DK_OK;
}

const dk_command dk_trim_command = {
    .name = "trim",
    .usage = "BACKUP_FILE",
    .summary = "Delete the part of a group's topic that a backup holds",
    .details =
        "The backup is checked whole first. Keep it: from now on a new node starts from it,\n"
        "or from a later one.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
