#include "ops/command/history/named_keys.h"
#include "ops/command/keys/plan.h"
#include "ops/command/report.h"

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

static void report(const dk_load_result *result) {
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

static dk_status run(dk_invocation *invocation) {
  if (flags.at != nullptr && flags.at_column != nullptr) {
    return dk_fail_usage(invocation, "give --at or --at-column, not both");
  }
  const char *const time_column[] = {flags.at_column, nullptr};
  DK_AUTO_NAMED_KEYS named = {};
  DK_TRY(dk_named_keys_read(&named, invocation, 1,
                            flags.at_column != nullptr ? time_column : nullptr));
  const dk_observations deletes = {.dimension = named.keys.dimension,
                                   .part_count = named.keys.part_count,
                                   .parts = named.keys.parts,
                                   .times = flags.at_column != nullptr ? named.others : nullptr,
                                   .at = flags.at,
                                   .delete_all = true,
                                   .correct = flags.correct,
                                   .dry_run = flags.dry_run};
  const dk_key_options key_options = dk_command_key_options();
  dk_load_result *result = nullptr;
  if (dk_client_load(named.client, &deletes, &key_options, &result, invocation->error) != DK_OK) {
    return dk_named_keys_blame(&named, invocation->error);
  }
  report(result);
  dk_release(result);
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
