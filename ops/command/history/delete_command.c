#include "base/random.h"
#include "dimkey/v1/history.pb-c.h"
#include "ops/command/file_options.h"
#include "ops/command/history/named_keys.h"
#include "ops/command/report.h"
#include "ops/command/upload.h"

static struct {
  char *at;
  char *at_column;
  int correct;
  int dry_run;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("at", &flags.at, "TIME|now", "when the members were deleted"),
    DK_OPTION_VALUE("at-column", &flags.at_column, "COL", "with --file: when each one was"),
    DK_OPTION_FLAG("correct", &flags.correct, "replace what was loaded for the same key and time"),
    DK_OPTION_FLAG("dry-run", &flags.dry_run, "check and count, and write nothing"),
    DK_OPTION_JSON,
    DK_OPTION_GROUP(dk_named_key_options, nullptr),
    POPT_TABLEEND};

static void report(const Dimkey__V1__LoadReply *result) {
  const uint64_t unchanged = result->rows - result->changed - result->unknown;
  if (dk_wants_json) {
    dk_report_json(json_pack("{sI sI sI sI}", "rows", (json_int_t)result->rows, "deleted",
                             (json_int_t)result->changed, "unchanged", (json_int_t)unchanged,
                             "unknown", (json_int_t)result->unknown));
  }
  dk_report_summary("%s%s: %s deleted, %s unchanged, %s unknown%s",
                    flags.dry_run ? "dry run, nothing written: " : "",
                    dk_counted(result->rows, "key").text, dk_grouped((int64_t)result->changed).text,
                    dk_grouped((int64_t)unchanged).text, dk_grouped((int64_t)result->unknown).text,
                    result->created > 0 ? " and kept as deleted, for a load that comes late" : "");
}

typedef struct {
  dk_named_keys *named;
  Dimkey__V1__LoadOptions options;
} deletion;

/* `columns` are the key's, and then that of --at-column. */
static const void *request_of(deletion *job, const dk_column *columns, bool is_first, bool is_last,
                              dk_arena *arena) {
  Dimkey__V1__LoadRequest *request = DK_MESSAGE_NEW(arena, load_request);
  request->options = is_first ? &job->options : nullptr;
  request->n_parts = job->named->keys.part_count;
  request->parts = dk_columns_to_wire(columns, request->n_parts, false, arena);
  request->observations = DK_MESSAGE_NEW(arena, observations);
  if (flags.at_column != nullptr) {
    request->observations->times = dk_column_to_wire(&columns[request->n_parts], false, arena);
  }
  request->last = is_last;
  return request;
}

static const void *make_request(void *context, const dk_csv_block *block, bool is_first,
                                dk_arena *arena) {
  deletion *job = context;
  const dk_column *columns = dk_csv_wanted_columns(block, &job->named->builders, arena);
  return request_of(job, columns, is_first, block->is_last, arena);
}

static dk_status send_deletes(dk_invocation *invocation, deletion *job,
                              Dimkey__V1__LoadReply **reply) {
  dk_named_keys *named = job->named;
  const dk_rpc rpc = DK_PATIENT_RPC(history, Load);
  if (named->file != nullptr) {
    dk_upload upload = {named->file, rpc, "deleting", make_request, job};
    return dk_upload_file(invocation, &upload, reply);
  }
  const void *request = request_of(job, named->keys.parts, true, true, invocation->arena);
  if (dk_client_call(named->client, rpc, request, invocation->arena, reply, invocation->error) !=
      DK_OK) {
    return dk_named_keys_blame(named, invocation->error);
  }
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  if (flags.at != nullptr && flags.at_column != nullptr) {
    return dk_fail_usage(invocation, "give --at or --at-column, not both");
  }
  const char *const time_column[] = {flags.at_column, nullptr};
  DK_AUTO_NAMED_KEYS named = {};
  DK_TRY(dk_named_keys_open(&named, invocation, 1,
                            flags.at_column != nullptr ? time_column : nullptr));
  const dk_text_options text = dk_command_text_options();
  const dk_request_id id = dk_request_id_new();
  deletion job = {.named = &named, .options = DIMKEY__V1__LOAD_OPTIONS__INIT};
  job.options.dimension = (char *)named.keys.dimension;
  job.options.at = flags.at != nullptr ? flags.at : job.options.at;
  job.options.delete_all = true;
  job.options.correct = flags.correct;
  job.options.dry_run = flags.dry_run;
  job.options.text_options = dk_text_options_to_wire(&text, invocation->arena);
  job.options.request_id = dk_bytes_to_wire(dk_bytes_of(&id, sizeof id));
  Dimkey__V1__LoadReply *reply = nullptr;
  DK_TRY(send_deletes(invocation, &job, &reply));
  report(reply);
  return DK_OK;
}

const dk_command dk_delete_command = {
    .name = "delete",
    .usage = "DIM (KEY_PART... | --file FILE --key COL[,COL...]) [--at TIME]",
    .summary = "Mark members as deleted, keeping their ids and history",
    .details = "A deleted member's facts still get its last version, and a later load brings it\n"
               "back under the same id. A dimension with history needs a time. To remove a key\n"
               "and its attributes for good, see `dimkey erase`.\n",
    .min_arguments = 1,
    .max_arguments = DK_ANY_COUNT,
    .options = options,
    .run = run,
};
