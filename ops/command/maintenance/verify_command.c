#include "dimkey/v1/admin.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/maintenance/problems.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"

static const struct poptOption options[] = {DK_OPTION_JSON, POPT_TABLEEND};

static dk_status collect(void *context, const void *message, dk_error *error) {
  (void)error;
  dk_findings *findings = context;
  const Dimkey__V1__VerifyReply *reply = message;
  for (size_t i = 0; i < reply->n_problems; i++) {
    dk_findings_add(findings, "%s", reply->problems[i]);
  }
  findings->entries = reply->entries;
  findings->records = reply->records;
  findings->keys = reply->keys;
  dk_progress_show("verifying", reply->records + reply->keys, 0, 0);
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  dk_client *client = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_AUTO_FINDINGS findings = {};
  const Dimkey__V1__VerifyRequest request = DIMKEY__V1__VERIFY_REQUEST__INIT;
  DK_TRY(dk_client_read(client, DK_PATIENT_RPC(admin, Verify), &request, collect, &findings,
                        invocation->error));
  dk_report_findings("verified", &findings);
  return findings.problems == 0
             ? DK_OK
             : dk_fail(invocation->error, DK_DAMAGED,
                       "the store is damaged: unless a problem names another way out, restore a "
                       "backup, or salvage it with `dimkey repair NEW_DIR`");
}

const dk_command dk_verify_command = {
    .name = "verify",
    .summary = "Check blocks, rows, indexes and counters against each other",
    .details = "It reads every record and changes nothing. A server goes on serving.\n",
    .options = options,
    .run = run,
};
