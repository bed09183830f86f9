#include "keystore/maintenance/backup.h"
#include "ops/command/report.h"

static dk_status run(dk_invocation *invocation) {
  const char *path = nullptr;
  DK_TRY(dk_global_data(invocation, &path));
  DK_TRY(dk_compact(path, dk_globals.store_id, invocation->error));
  dk_report_summary("compacted %s: what was erased or dropped is in none of its files", path);
  return DK_OK;
}

const dk_command dk_compact_command = {
    .name = "compact",
    .usage = "--data DIR",
    .summary = "Rewrite a stopped store without what was erased or dropped",
    .details = "It needs room for a second copy, and is safe to interrupt. Older backups still\n"
               "hold the erased bytes.\n",
    .run = run,
};
