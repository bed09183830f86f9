#include "dimkey/v1/admin.pb-c.h"
#include "keystore/maintenance/backup_format.h"
#include "ops/command/connection.h"
#include "ops/command/own_files.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"
#include "ops/files/output.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
  dk_output *output;
  dk_backup_reader *reader;
} download;

static dk_status save(void *context, const void *message, dk_error *error) {
  const download *work = context;
  const Dimkey__V1__BackupReply *reply = message;
  const dk_bytes piece = dk_bytes_from_wire(reply->data);
  DK_TRY(dk_backup_feed(work->reader, piece, error));
  dk_progress_show("backing up", work->reader->records, work->reader->bytes,
                   DK_MAX(reply->estimated_bytes, work->reader->bytes));
  return dk_output_write(work->output, piece, error);
}

static dk_status run(dk_invocation *invocation) {
  const char *path = invocation->arguments[0];
  if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO)) {
    return dk_fail_usage(invocation, "a backup is not for a terminal: name a file, or pipe it");
  }
  DK_TRY(dk_claim_file(invocation, DK_USE_WRITTEN, "the backup", path));
  dk_client *client = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_AUTO_OUTPUT *output = nullptr;
  DK_TRY(dk_output_open(path, 0600, &output, invocation->error));
  DK_AUTO_BACKUP_READER reader = {};
  const Dimkey__V1__BackupRequest request = DIMKEY__V1__BACKUP_REQUEST__INIT;
  DK_TRY(dk_client_read(client, DK_PATIENT_RPC(admin, Backup), &request, save,
                        &(download){output, &reader}, invocation->error));
  DK_TRY(dk_backup_check_end(&reader, invocation->error));
  DK_TRY(dk_output_commit(output, invocation->error));
  dk_report_summary("backed up store %s as of commit %" PRIu64 ": %s",
                    reader.header.identity.id.text, reader.header.commit,
                    dk_sized(reader.bytes).text);
  return DK_OK;
}

const dk_command dk_backup_command = {
    .name = "backup",
    .usage = "FILE",
    .summary = "Copy the whole store into a file, while it goes on serving",
    .details = "The file is checked as it arrives, and appears whole or not at all.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
