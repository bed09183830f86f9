#include "dimkey/v1/transfer.pb-c.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/history/mapping.h"
#include "ops/command/report.h"
#include "ops/command/upload.h"

#include <inttypes.h>

static struct {
  char *id;
  char *member_column;
  const char **special;
  int create;
  int dry_run;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_GROUP(dk_mapping_options, nullptr),
    DK_OPTION_VALUE("id", &flags.id, "COL", "the column of ids"),
    DK_OPTION_VALUE(
        "member-column", &flags.member_column, "COL",
        "in a type 2 table: which of a key's ids is its member's (default: the smallest)"),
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
  dk_mapping *mapping;
  Dimkey__V1__ImportOptions options;
} import;

static dk_status read_options(dk_invocation *invocation, import *job) {
  dk_arena *arena = invocation->arena;
  const dk_text_options text = dk_command_text_options();
  Dimkey__V1__ImportOptions *wire = &job->options;
  wire->dimension = (char *)invocation->arguments[0];
  wire->dry_run = flags.dry_run;
  wire->rejects = dk_command_rejects_path() != nullptr;
  wire->text_options = dk_text_options_to_wire(&text, arena);
  wire->n_special_ids = dk_list_count(flags.special);
  wire->special_ids = DK_ARENA_NEW(arena, int64_t, wire->n_special_ids);
  for (size_t i = 0; i < wire->n_special_ids; i++) {
    DK_TRY(dk_option_integer(invocation, "--special", flags.special[i], INT64_MIN,
                             &wire->special_ids[i]));
  }
  return DK_OK;
}

/* A dimension without attributes takes only keys and ids, whatever else the file has. */
static dk_status match_dimension(dk_invocation *invocation, import *job) {
  dk_mapping *mapping = job->mapping;
  Dimkey__V1__DimensionSpec *spec = nullptr;
  bool is_new = false;
  DK_TRY(
      dk_mapping_find_dimension(mapping, invocation, flags.create, flags.dry_run, &spec, &is_new));
  job->options.create = is_new ? spec : nullptr;
  if (is_new ? !dk_mapping_has_attributes(mapping) : spec->n_attributes == 0) {
    return DK_OK;
  }
  dk_mapping_take_exported(mapping, spec->name);
  if (!is_new) {
    return dk_mapping_match(mapping, invocation, spec);
  }
  return dk_mapping_define(mapping, invocation, spec, mapping->roles[DK_ROLE_TIME] != nullptr);
}

static const void *make_request(void *context, const dk_csv_block *block, bool is_first,
                                dk_arena *arena) {
  import *job = context;
  Dimkey__V1__ImportRequest *request = DK_MESSAGE_NEW(arena, import_request);
  request->options = is_first ? &job->options : nullptr;
  request->parts = dk_mapping_parts(job->mapping, block, arena);
  request->n_parts = job->mapping->part_count;
  request->ids = dk_mapping_role(job->mapping, block, DK_ROLE_ID, arena);
  request->member_ids = dk_mapping_role(job->mapping, block, DK_ROLE_MEMBER_ID, arena);
  request->inferred = dk_mapping_role(job->mapping, block, DK_ROLE_INFERRED, arena);
  request->observations = dk_mapping_observations(job->mapping, block, arena);
  request->last = block->is_last;
  return request;
}

static void report(const import *job, const Dimkey__V1__ImportReply *reply, uint64_t rejected) {
  const uint64_t rows = reply->imported + reply->unchanged;
  const bool caught_up = reply->renamed + reply->erased > 0;
  if (dk_wants_json) {
    json_t *summary = json_pack(
        "{sI sI sI sI sI sI}", "rows", (json_int_t)rows, "imported", (json_int_t)reply->imported,
        "unchanged", (json_int_t)reply->unchanged, "special", (json_int_t)reply->special,
        "rejected_rows", (json_int_t)rejected, "last_id", (json_int_t)reply->last_id);
    if (caught_up) {
      json_object_set_new(summary, "renamed", json_integer((json_int_t)reply->renamed));
      json_object_set_new(summary, "erased", json_integer((json_int_t)reply->erased));
    }
    dk_report_json(summary);
  }
  DK_AUTO_BUFFER notes = {};
  if (caught_up) {
    dk_buffer_printf(&notes, "; since the backup, %s renamed and %s erased",
                     dk_counted(reply->renamed, "member").text,
                     dk_grouped((int64_t)reply->erased).text);
  }
  dk_command_note_skipped(job->mapping->file, rejected, &notes);
  dk_report_summary(
      "%s%s: %s imported, %s unchanged, %s of them special; the last id is %" PRId64 "%s",
      flags.dry_run ? "dry run, nothing written: " : "", dk_counted(rows, "row").text,
      dk_grouped((int64_t)reply->imported).text, dk_grouped((int64_t)reply->unchanged).text,
      dk_grouped((int64_t)reply->special).text, reply->last_id, dk_buffer_string(&notes));
}

static dk_status run(dk_invocation *invocation) {
  if (flags.id == nullptr) {
    return dk_fail_usage(invocation, "name the columns with --key COL[,COL...] and --id COL");
  }
  DK_AUTO_MAPPING mapping = {
      .roles = {[DK_ROLE_ID] = flags.id, [DK_ROLE_MEMBER_ID] = flags.member_column}};
import job = {& mapping, DIMKEY__V1__IMPORT_OPTIONS__INIT };
  DK_TRY(read_options(invocation, &job));
  DK_TRY(dk_mapping_open(&mapping, invocation, invocation->arguments[1], true));
  DK_AUTO_REJECTS rejects = {};
  DK_TRY(dk_rejects_open(&rejects, dk_command_rejects_path(), invocation->error));
  DK_TRY(match_dimension(invocation, &job));
  job.options.attributes = mapping.attributes;
  job.options.n_attributes = mapping.attribute_count;
  job.options.ends_are_last_days = mapping.ends_are_last_days;

  dk_upload upload = {mapping.file, DK_PATIENT_RPC(transfer, Import), "importing", make_request,
                      &job};
  Dimkey__V1__ImportReply *reply = nullptr;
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
        "nothing. An empty field is NULL, and \"\" is empty text, as `export` writes them.\n"
        "With --at-column the file is a type 2 table: a row and an id for each version.\n\n"
        "  dimkey import customer dim_customer.csv --key code --id customer_sk --create\n",
    .min_arguments = 2,
    .max_arguments = 2,
    .options = options,
    .run = run,
};
