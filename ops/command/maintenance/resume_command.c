#include "base/random.h"
#include "dimkey/v1/admin.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/report.h"

static int nothing_lost;
static int reimported;
static char *skip_text;

static const struct poptOption options[] = {
    DK_OPTION_FLAG("nothing-lost", &nothing_lost, "no id was issued since the backup or the copy"),
    DK_OPTION_FLAG("reimported", &reimported, "the later ids have been imported again"),
    DK_OPTION_VALUE("skip", &skip_text, "N", "no counter issued more than N ids since"),
    POPT_TABLEEND,
};

static dk_status run(dk_invocation *invocation) {
  if (nothing_lost + reimported + (skip_text != nullptr) != 1) {
    return dk_fail_usage(invocation, "say what happened since the backup, with one of "
                                     "--nothing-lost, --reimported and --skip N");
  }
  int64_t skip = 0;
  DK_TRY(dk_option_integer(invocation, "--skip", skip_text, 1, &skip));
  const dk_request_id id = dk_request_id_new();
  Dimkey__V1__ResumeRequest request = DIMKEY__V1__RESUME_REQUEST__INIT;
  request.recovery = nothing_lost ? DIMKEY__V1__RECOVERY__RECOVERY_NOTHING_LOST
                     : reimported ? DIMKEY__V1__RECOVERY__RECOVERY_REIMPORTED
                                  : DIMKEY__V1__RECOVERY__RECOVERY_SKIP;
  request.skip = (uint64_t)skip;
  request.request_id = dk_bytes_to_wire(dk_bytes_of(&id, sizeof id));
  Dimkey__V1__ResumeReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(admin, Resume), &request, &reply));
  for (size_t i = 0; i < reply->n_frozen; i++) {
    dk_report_summary("sequence %s cannot be imported, and is frozen until `dimkey thaw %s --after "
                      "LAST_NUMBER`",
                      reply->frozen[i], reply->frozen[i]);
  }
  dk_report_summary("resumed, in epoch %s", reply->store->epoch);
  return DK_OK;
}

const dk_command dk_resume_command = {
    .name = "resume",
    .usage = "--nothing-lost | --reimported | --skip N",
    .summary = "Let a restored, salvaged or copied store issue ids again",
    .details = "With --skip, every counter leaves out N ids, as does any made later, and keys\n"
               "that were lost get new ids. With --reimported, sequences stay frozen.\n",
    .options = options,
    .run = run,
};
