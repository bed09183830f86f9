#include "dimkey/v1/transfer.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/file_options.h"
#include "ops/command/report.h"

static const struct poptOption options[] = {DK_OPTIONS_FOR_ROWS, POPT_TABLEEND};

static dk_status write_reply(void *writer, const void *message, dk_error *error) {
  const Dimkey__V1__ExportReply *reply = message;
  return dk_command_write_rows(writer, reply->fields, reply->n_fields, reply->rows, error);
}

static dk_status run(dk_invocation *invocation) {
  Dimkey__V1__ExportRequest request = DIMKEY__V1__EXPORT_REQUEST__INIT;
  request.dimension = (char *)invocation->arguments[0];
  DK_AUTO_ROWS_WRITER *writer = NULL;
  dk_client *client = NULL;
  DK_TRY(dk_command_open_rows(invocation, &writer));
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_client_read(client, DK_PATIENT_RPC(transfer, Export), &request, write_reply, writer,
                        invocation->error));
  DK_TRY(dk_rows_writer_commit(writer, invocation->error));
  dk_report_summary("exported %s", dk_counted(dk_rows_writer_count(writer), "row").text);
  return DK_OK;
}

const dk_command dk_export_command = {
    .name = "export",
    .usage = "DIM",
    .summary = "Write a dimension's ids and keys",
    .details = "A consistent copy in order of id, with the unknown member, so that an inner join\n"
               "keeps every fact. In CSV, NULL is an empty field and empty text is \"\". For a\n"
               "spreadsheet use -o NAME.xlsx, which keeps 0042 and =A1 as text.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
