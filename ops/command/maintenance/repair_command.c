#include "keystore/maintenance/repair.h"
#include "ops/command/maintenance/problems.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"

static const struct poptOption options[] = {DK_OPTION_JSON, POPT_TABLEEND};

static dk_status show_progress(dk_findings *findings, dk_error *error) {
  (void)error;
  dk_progress_show("salvaging", findings->steps, 0, 0);
  return DK_OK;
}

static const char *verdict(const dk_findings *findings) {
  if (findings->problems > 0) {
    return "keys may be missing, and changes to members and tables may be undone";
  }
  if (findings->was_fenced) {
    return "nothing was lost in the repair, but the old store was itself a restored one or a copy, "
           "and lacks any ids that its original issued later";
  }
  return "nothing was lost";
}

static dk_status run(dk_invocation *invocation) {
  dk_keystore_options old = {};
  DK_TRY(dk_global_data(invocation, &old.path));
  DK_TRY(dk_global_memory(invocation, &old.memory_bytes));
  DK_AUTO_FINDINGS findings = {show_progress};
  DK_TRY(
      dk_repair(&old, dk_globals.store_id, invocation->arguments[0], &findings, invocation->error));
  dk_report_findings("salvaged", &findings);
  dk_report_summary("%s; %s answers lookups, and issues no ids until `dimkey resume`",
                    verdict(&findings), invocation->arguments[0]);
  return DK_OK;
}

const dk_command dk_repair_command = {
    .name = "repair",
    .usage = "NEW_DIR --data DAMAGED_DIR",
    .summary = "Salvage a damaged store into a new folder",
    .details = "It keeps every record whose checksum holds, lists what it cannot vouch for, and\n"
               "changes nothing in the old folder. It needs twice the store's size in NEW_DIR.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
