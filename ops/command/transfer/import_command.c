#include "dimkey/v1/transfer.pb-c.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/report.h"
#include "ops/command/upload.h"

#include <inttypes.h>

static struct {
  const char **key;
  char *id;
  const char **special;
  int create;
  int dry_run;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_LIST("key", &flags.key, "COL,...", "the key's columns, in the dimension's order"),
    DK_OPTION_VALUE("id", &flags.id, "COL", "the column of ids"),
    DK_OPTION_LIST("special", &flags.special, "ID",
                   "the id of a row such as \"Not applicable\", which matches no key; -1 and the "
                   "unknown member's id always are"),
    DK_OPTION_FLAG("create", &flags.create,
                   "make the dimension if missing, with text parts named after the columns"),
    DK_OPTION_FLAG("dry-run", &flags.dry_run, "check and count, and write nothing"),
    DK_OPTION_JSON,
    DK_OPTION_GROUP(dk_id_options, "With --create:"),
    DK_OPTIONS_FOR_INPUT,
    POPT_TABLEEND};

typedef struct {
  Dimkey__V1__ImportOptions options;
  size_t part_count;
  const char **columns; /* the parts, then the ids */
  dk_csv *file;
  dk_rows_builder builder;
} import;

static void free_import(import *job) {
  dk_csv_close(&job->file);
  dk_rows_builder_free(&job->builder);
}

static dk_status read_options(dk_invocation *invocation, import *job) {
  dk_arena *arena = invocation->arena;
  if (flags.key == NULL || flags.id == NULL) {
    return dk_fail_usage(invocation, "name the columns with --key COL[,COL...] and --id COL");
  }
  job->columns = dk_option_columns(arena, flags.key, 1);
  job->part_count = dk_list_count(job->columns);
  job->columns[job->part_count] = flags.id;

  const dk_text_options text = dk_command_text_options();
  Dimkey__V1__ImportOptions *wire = &job->options;
  wire->dimension = (char *)invocation->arguments[0];
  wire->dry_run = flags.dry_run;
  wire->rejects = dk_command_rejects_path() != NULL;
  wire->text_options = dk_text_options_to_wire(&text, arena);
  wire->n_special_ids = dk_list_count(flags.special);
  wire->special_ids = DK_ARENA_NEW(arena, int64_t, wire->n_special_ids);
  for (size_t i = 0; i < wire->n_special_ids; i++) {
    DK_TRY(dk_option_integer(invocation, "--special", flags.special[i], INT64_MIN,
                             &wire->special_ids[i]));
  }
  return DK_OK;
}

static dk_status find_dimension(dk_invocation *invocation, import *job) {
  Dimkey__V1__DimensionSpec *spec = NULL;
  DK_TRY(dk_definition_from_options(invocation, job->options.dimension, &spec));
  if (!flags.create && (spec->start != NULL || spec->max_id != NULL || spec->unknown_id != NULL)) {
    return dk_fail_usage(invocation, "--start, --max-id and --unknown-id need --create");
  }
  DK_TRY(dk_command_connect(invocation, dk_if_store_is_missing(flags.create, flags.dry_run), NULL));
  Dimkey__V1__Dimension *dimension = NULL;
  const dk_status status = dk_command_describe(invocation, spec->name, &dimension);
  if (status == DK_NOT_FOUND && flags.create) {
    dk_definition_key_by_columns(spec, job->columns, job->part_count, invocation->arena);
    job->options.create = spec;
    return DK_OK;
  }
  DK_TRY(status);
  return dk_definition_check_parts(dimension->spec, job->part_count, "column", invocation->error);
}

static const void *make_request(void *context, const dk_csv_block *block, bool is_first,
                                dk_arena *arena) {
  import *job = context;
  const dk_column *columns = dk_csv_wanted_columns(block, &job->builder, arena);
  Dimkey__V1__ImportRequest *request = DK_MESSAGE_NEW(arena, import_request);
  request->options = is_first ? &job->options : NULL;
  request->parts = dk_columns_to_wire(columns, job->part_count, false, arena);
  request->n_parts = job->part_count;
  request->ids = dk_column_to_wire(&columns[job->part_count], false, arena);
  request->last = block->is_last;
  return request;
}

static void report(const import *job, const Dimkey__V1__ImportReply *reply, uint64_t rejected) {
  const uint64_t rows = reply->imported + reply->unchanged;
  if (dk_wants_json) {
    dk_report_json(json_pack("{sI sI sI sI sI sI}", "rows", (json_int_t)rows, "imported",
                             (json_int_t)reply->imported, "unchanged", (json_int_t)reply->unchanged,
                             "special", (json_int_t)reply->special, "rejected_rows",
                             (json_int_t)rejected, "last_id", (json_int_t)reply->last_id));
  }
  DK_AUTO_BUFFER skipped = {0};
  dk_command_note_skipped(job->file, rejected, &skipped);
  dk_report_summary(
      "%s%s: %s imported, %s unchanged, %s of them special; the last id is %" PRId64 "%s",
      flags.dry_run ? "dry run, nothing written: " : "", dk_counted(rows, "row").text,
      dk_grouped((int64_t)reply->imported).text, dk_grouped((int64_t)reply->unchanged).text,
      dk_grouped((int64_t)reply->special).text, reply->last_id, dk_buffer_string(&skipped));
}

static dk_status run(dk_invocation *invocation) {
  DK_CLEANUP(free_import) import job = {.options = DIMKEY__V1__IMPORT_OPTIONS__INIT};
  DK_TRY(read_options(invocation, &job));
  const dk_csv_options reading = {
      .layout = {.wanted_count = job.part_count + 1, .wanted = job.columns},
      .rewindable = true,
      .has_empty_text = true,
  };
  DK_TRY(dk_command_open_input(invocation, invocation->arguments[1], reading, &job.file));
  DK_AUTO_REJECTS rejects = {0};
  DK_TRY(dk_rejects_open(&rejects, dk_command_rejects_path(), invocation->error));
  DK_TRY(find_dimension(invocation, &job));

  dk_upload upload = {job.file, DK_PATIENT_RPC(transfer, Import), "importing", make_request, &job};
  Dimkey__V1__ImportReply *reply = NULL;
  DK_TRY(dk_upload_file(invocation, &upload, &reply));
  report(&job, reply, upload.bad_rows + reply->n_rejects);
  return dk_upload_write_rejects(&upload, reply->rejects, reply->n_rejects, &rejects,
                                 invocation->error);
}

const dk_command dk_import_command = {
    .name = "import",
    .usage = "DIM FILE --key COL[,COL...] --id COL",
    .summary = "Take over a warehouse's keys with their ids",
    .details =
        "The ids may be sparse, unordered or negative; new keys get ids above them all. The\n"
        "whole file is checked first, so a clash writes nothing, and a repeat changes\n"
        "nothing. An empty field is NULL, and \"\" is empty text, as `export` writes them.\n\n"
        "  dimkey import customer dim_customer.csv --key code --id customer_sk --create\n",
    .min_arguments = 2,
    .max_arguments = 2,
    .options = options,
    .run = run,
};
