#include "base/random.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/history/mapping.h"
#include "ops/command/report.h"
#include "ops/command/upload.h"

static struct {
  char *at;
  char *deleted_column;
  int full;
  int allow_shrink;
  int correct;
  int create;
  int dry_run;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_GROUP(dk_mapping_options, nullptr),
    DK_OPTION_VALUE("at", &flags.at, "TIME|now", "from when all rows hold"),
    DK_OPTION_VALUE("deleted-column", &flags.deleted_column, "COL",
                    "true in a row that deletes its member"),
    DK_OPTION_FLAG("full", &flags.full, "the file is the whole dimension: close all other members"),
    DK_OPTION_FLAG("allow-shrink", &flags.allow_shrink,
                   "with --full: even if the file has fewer than half of them"),
    DK_OPTION_FLAG("correct", &flags.correct, "replace what was loaded for the same key and time"),
    DK_OPTION_FLAG("create", &flags.create,
                   "make the dimension if missing, with text attributes named after the columns; "
                   "they keep history if a time is given"),
    DK_OPTION_FLAG("dry-run", &flags.dry_run, "check and count, and write nothing"),
    DK_OPTION_JSON,
    DK_OPTION_GROUP(dk_id_options, "With --create:"),
    DK_OPTIONS_FOR_INPUT,
    POPT_TABLEEND};

typedef struct {
  dk_mapping *mapping;
  Dimkey__V1__LoadOptions options;
  dk_request_id request_id;
} load;

static dk_status check_flags(dk_invocation *invocation, const dk_mapping *mapping) {
  const bool has_times = mapping->roles[DK_ROLE_TIME] != nullptr;
  if (has_times && flags.at != nullptr) {
    return dk_fail_usage(invocation, "give --at or --at-column, not both");
  }
  if (has_times && flags.full) {
    return dk_fail_usage(invocation, "--full is the dimension at one time: give --at instead");
  }
  if (flags.allow_shrink && !flags.full) {
    return dk_fail_usage(invocation, "--allow-shrink needs --full");
  }
  return DK_OK;
}

static dk_status match_dimension(dk_invocation *invocation, load *job) {
  Dimkey__V1__DimensionSpec *spec = nullptr;
  bool is_new = false;
  DK_TRY(dk_mapping_find_dimension(job->mapping, invocation, flags.create, flags.dry_run, &spec,
                                   &is_new));
  if (!is_new) {
    return dk_mapping_match(job->mapping, invocation, spec);
  }
  const bool is_timed = flags.at != nullptr || job->mapping->roles[DK_ROLE_TIME] != nullptr;
  DK_TRY(dk_mapping_define(job->mapping, invocation, spec, is_timed));
  job->options.create = spec;
  return DK_OK;
}

static void fill_options(dk_invocation *invocation, load *job) {
  const dk_text_options text = dk_command_text_options();
  Dimkey__V1__LoadOptions *wire = &job->options;
  wire->dimension = (char *)invocation->arguments[0];
  wire->attributes = job->mapping->attributes;
  wire->n_attributes = job->mapping->attribute_count;
  wire->at = flags.at != nullptr ? flags.at : wire->at;
  wire->ends_are_last_days = job->mapping->ends_are_last_days;
  wire->full = flags.full;
  wire->allow_shrink = flags.allow_shrink;
  wire->correct = flags.correct;
  wire->dry_run = flags.dry_run;
  wire->rejects = dk_command_rejects_path() != nullptr;
  wire->text_options = dk_text_options_to_wire(&text, invocation->arena);
  wire->request_id = dk_bytes_to_wire(dk_bytes_of(&job->request_id, sizeof job->request_id));
}

static const void *make_request(void *context, const dk_csv_block *block, bool is_first,
                                dk_arena *arena) {
  load *job = context;
  Dimkey__V1__LoadRequest *request = DK_MESSAGE_NEW(arena, load_request);
  request->options = is_first ? &job->options : nullptr;
  request->parts = dk_mapping_parts(job->mapping, block, arena);
  request->n_parts = job->mapping->part_count;
  request->observations = dk_mapping_observations(job->mapping, block, arena);
  request->last = block->is_last;
  return request;
}

static void note(dk_buffer *summary, uint64_t count, const char *noun, const char *what) {
  if (count > 0) {
    dk_buffer_printf(summary, "; %s %s", dk_counted(count, noun).text, what);
  }
}

static void report(const load *job, const Dimkey__V1__LoadReply *reply, uint64_t rejected) {
  if (dk_wants_json) {
    dk_report_json(
        json_pack("{sI sI sI sI sI sI sI sI sI}", "rows", (json_int_t)reply->rows, "created",
                  (json_int_t)reply->created, "changed", (json_int_t)reply->changed, "unchanged",
                  (json_int_t)reply->unchanged, "filled", (json_int_t)reply->filled, "closed",
                  (json_int_t)reply->closed, "versions", (json_int_t)reply->versions, "unknown",
                  (json_int_t)reply->unknown, "rejected_rows", (json_int_t)rejected));
  }
  DK_AUTO_BUFFER more = {};
  note(&more, reply->filled, "inferred member", "filled in");
  note(&more, reply->closed, "absent member", "closed");
  note(&more, reply->unknown, "unknown key", "among the deletes");
  dk_command_note_skipped(job->mapping->file, rejected, &more);
  dk_report_summary("%s%s: %s new, %s changed, %s unchanged%s",
                    flags.dry_run ? "dry run, nothing written: " : "",
                    dk_counted(reply->rows, "row").text, dk_grouped((int64_t)reply->created).text,
                    dk_grouped((int64_t)reply->changed).text,
                    dk_grouped((int64_t)reply->unchanged).text, dk_buffer_string(&more));
}

static dk_status run(dk_invocation *invocation) {
  if (flags.full && dk_command_rejects_path() != nullptr) {
    return dk_fail_usage(invocation,
                         "--full takes no --rejects: a row set aside would close its member");
  }
  DK_AUTO_MAPPING mapping = {.roles[DK_ROLE_DELETED] = flags.deleted_column};
  DK_TRY(dk_mapping_open(&mapping, invocation, invocation->arguments[1], false));
  DK_TRY(check_flags(invocation, &mapping));
  DK_AUTO_REJECTS rejects = {};
  DK_TRY(dk_rejects_open(&rejects, dk_command_rejects_path(), invocation->error));
  load job = {&mapping, DIMKEY__V1__LOAD_OPTIONS__INIT, dk_request_id_new()};
  DK_TRY(match_dimension(invocation, &job));
  fill_options(invocation, &job);

  dk_upload upload = {mapping.file, DK_PATIENT_RPC(history, Load), "loading", make_request, &job};
  Dimkey__V1__LoadReply *reply = nullptr;
  DK_TRY(dk_upload_file(invocation, &upload, &reply));
  report(&job, reply, upload.bad_rows + reply->n_rejects);
  return dk_upload_write_rejects(&upload, reply->rejects, reply->n_rejects, &rejects,
                                 invocation->error);
}

const dk_command dk_load_command = {
    .name = "load",
    .usage = "DIM FILE --key COL[,COL...] [--at TIME | --at-column COL]",
    .summary = "Load members' attributes, and keep their history",
    .details = "Columns go to attributes by name. An attribute that is left out stays as it is,\n"
               "and an empty field is NULL. The whole file is checked first. Loads may be\n"
               "repeated, and may come in any order. A dimension with history needs a time.\n\n"
               "  dimkey load customer customers.csv --key code --at 2026-03-01 --full\n"
               "  dimkey load price prices.csv --key sku --at-column start --through-column end\n",
    .min_arguments = 2,
    .max_arguments = 2,
    .options = options,
    .run = run,
};
