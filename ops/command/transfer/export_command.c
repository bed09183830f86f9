#include "dimkey/v1/transfer.pb-c.h"
#include "ops/command/connection.h"
#include "ops/command/file_options.h"
#include "ops/command/own_files.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"
#include "ops/files/place.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static struct {
  int history;
  int moved;
  char *cursor_file;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_FLAG("history", &flags.history, "a row for each version: a type 2 table"),
    DK_OPTION_FLAG("moved", &flags.moved,
                   "the time ranges that late changes moved to another version"),
    DK_OPTION_VALUE("cursor-file", &flags.cursor_file, "FILE",
                    "with -o: only what changed since the export that last wrote this file; all "
                    "if it is missing"),
    DK_OPTIONS_FOR_ROWS, POPT_TABLEEND};

typedef struct {
  dk_rows_writer *writer;
  dk_output *cursor_file;
  dk_buffer cursor;
  uint64_t expected_rows; /* 0 if that is not known */
} export;

static void free_export(export *job) {
  dk_rows_writer_close(&job->writer);
  dk_output_close(&job->cursor_file);
  dk_buffer_free(&job->cursor);
}

static dk_status read_cursor(dk_invocation *invocation, char **cursor) {
  enum {
    CURSOR_BYTES = 1024
  };
  FILE *file = fopen(flags.cursor_file, "re");
  if (file == nullptr) {
    return errno == ENOENT
               ? DK_OK
               : dk_fail_errno(invocation->error, errno, "cannot read %s", flags.cursor_file);
  }
  *cursor = DK_ARENA_NEW(invocation->arena, char, CURSOR_BYTES + 1);
  const size_t size = fread(*cursor, 1, CURSOR_BYTES, file);
  const int number = ferror(file) ? errno : 0;
  fclose(file);
  if (number != 0) {
    return dk_fail_errno(invocation->error, number, "cannot read %s", flags.cursor_file);
  }
  const size_t line = strcspn(*cursor, "\r\n");
  if (line + strspn(*cursor + line, "\r\n") != size || (line == 0 && size > 2)) {
    return dk_fail(invocation->error, DK_INVALID, "%s is not a cursor file", flags.cursor_file);
  }
  /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stays within the string */
  (*cursor)[line] = '\0';
  return DK_OK;
}

/* A pipe or a device, unless it is /dev/null: whoever names that means to pass over the rows. */
static bool is_stream(const char *path) {
  DK_AUTO_PLACE place = dk_place_of(path, STDOUT_FILENO);
  if (place.descriptor >= 0) {
    return true;
  }
  return place.failure == 0 && !S_ISREG(place.facts.st_mode) &&
         strcmp(place.path, "/dev/null") != 0;
}

/* The cursor may move only past rows that are on disk. */
static dk_status check_cursor_files(dk_invocation *invocation) {
  if (dk_output_path == nullptr || is_stream(dk_output_path)) {
    return dk_fail_usage(invocation, "--cursor-file needs -o with a file: if the reader of a pipe "
                                     "failed, its rows would never be exported again");
  }
  if (is_stream(flags.cursor_file)) {
    return dk_fail_usage(invocation, "--cursor-file must name a file");
  }
  return dk_claim_file(invocation, DK_USE_WRITTEN, "--cursor-file", flags.cursor_file);
}

static dk_status read_options(dk_invocation *invocation, Dimkey__V1__ExportRequest *request) {
  if (flags.history && flags.moved) {
    return dk_fail_usage(invocation, "give --history or --moved, not both");
  }
  request->dimension = (char *)invocation->arguments[0];
  if (flags.history || flags.moved) {
    request->form = flags.history ? DIMKEY__V1__EXPORT_FORM__EXPORT_FORM_HISTORY
                                  : DIMKEY__V1__EXPORT_FORM__EXPORT_FORM_MOVED;
  }
  if (flags.cursor_file == nullptr) {
    return DK_OK;
  }
  DK_TRY(check_cursor_files(invocation));
  return read_cursor(invocation, &request->since);
}

static dk_status write_reply(void *context, const void *message, dk_error *error) {
  export *job = context;
  const Dimkey__V1__ExportReply *reply = message;
  if (*reply->cursor != '\0') {
    dk_buffer_printf(&job->cursor, "%s\n", reply->cursor);
  }
  DK_TRY(dk_command_write_rows(job->writer, reply->fields, reply->n_fields, reply->rows, error));
  const uint64_t rows = dk_rows_writer_count(job->writer);
  dk_progress_show("exporting", rows, rows, job->expected_rows);
  return DK_OK;
}

static dk_status expect_rows(dk_invocation *invocation, export *job) {
  if (flags.history || flags.moved || flags.cursor_file != nullptr) {
    return DK_OK;
  }
  Dimkey__V1__Dimension *dimension = nullptr;
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  job->expected_rows = dimension->counter->members;
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  dk_error *error = invocation->error;
  Dimkey__V1__ExportRequest request = DIMKEY__V1__EXPORT_REQUEST__INIT;
  DK_TRY(read_options(invocation, &request));
  DK_CLEANUP(free_export) export job = {};
  DK_TRY(dk_command_open_rows(invocation, &job.writer));
  if (flags.cursor_file != nullptr) {
    DK_TRY(dk_output_open(flags.cursor_file, 0666, &job.cursor_file, error));
  }
  dk_client *client = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(expect_rows(invocation, &job));
  DK_TRY(
      dk_client_read(client, DK_PATIENT_RPC(transfer, Export), &request, write_reply, &job, error));
  /* The rows come first: a crash in between repeats changes, and loses none. */
  DK_TRY(dk_rows_writer_commit(job.writer, error));
  if (job.cursor_file != nullptr) {
    DK_TRY(dk_output_write(job.cursor_file, dk_buffer_bytes(&job.cursor), error));
    DK_TRY(dk_output_commit(job.cursor_file, error));
  }
  dk_report_summary("exported %s", dk_counted(dk_rows_writer_count(job.writer), "row").text);
  return DK_OK;
}

const dk_command dk_export_command = {
    .name = "export",
    .usage = "DIM",
    .summary = "Write a dimension's ids, keys and attributes",
    .details = "A consistent copy in order of id, with the unknown member, so that an inner join\n"
               "keeps every fact. In CSV, NULL is an empty field and empty text is \"\". For a\n"
               "spreadsheet use -o NAME.xlsx, which keeps 0042 and =A1 as text.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
