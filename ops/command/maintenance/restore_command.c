#include "base/clock.h"
#include "keystore/maintenance/backup.h"
#include "ops/command/own_files.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static int dry_run;
static uint64_t total_bytes;

static const struct poptOption options[] = {
    DK_OPTION_FLAG("dry-run", &dry_run, "only check the backup"),
    POPT_TABLEEND,
};

static void show_progress(uint64_t records, uint64_t bytes) {
  dk_progress_show(dry_run ? "checking" : "restoring", records, bytes, total_bytes);
}

static void report(const dk_backup_header *header) {
  char taken[32] = "";
  struct tm parts;
  if (gmtime_r(&(time_t){header->time_micros / DK_SECOND}, &parts) != nullptr) {
    strftime(taken, sizeof taken, "%FT%TZ", &parts);
  }
  dk_report_summary("%s store %s as of %s, commit %" PRIu64 "%s",
                    dry_run ? "a sound backup of" : "restored", header->identity.id.text, taken,
                    header->commit,
                    dry_run ? "" : "; it answers lookups, and issues no ids until `dimkey resume`");
}

static dk_status run(dk_invocation *invocation) {
  const char *file = invocation->arguments[0];
  const bool piped = strcmp(file, "-") == 0;
  dk_restore_options restore = {
      {.name = piped ? "standard input" : file, .progress = show_progress},
      .store_id = dk_globals.store_id};
  DK_TRY(dk_claim_file(invocation, DK_USE_READ, "the backup", file));
  DK_TRY(dry_run ? DK_OK : dk_global_data(invocation, &restore.path));
  restore.source.descriptor = piped ? STDIN_FILENO : open(file, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (restore.source.descriptor < 0 || fstat(restore.source.descriptor, &status) != 0) {
    return dk_fail_errno(invocation->error, errno, "cannot read %s", file);
  }
  total_bytes = (uint64_t)status.st_size;
  dk_backup_header header;
  DK_TRY(dry_run ? dk_backup_inspect(&restore.source, &header, invocation->error)
                 : dk_restore(&restore, &header, invocation->error));
  DK_TRY(dk_store_check_id(&header.identity, restore.store_id, invocation->error));
  report(&header);
  return DK_OK;
}

const dk_command dk_restore_command = {
    .name = "restore",
    .usage = "FILE --data EMPTY_DIR",
    .summary = "Make a store from a backup",
    .details = "Ids may have been issued since the backup. So the store answers lookups and\n"
               "takes imports, but issues nothing until `dimkey resume`.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
