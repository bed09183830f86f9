#include "ops/command/file_options.h"
#include "ops/command/keys/keying.h"
#include "ops/command/keys/preview.h"
#include "ops/command/report.h"

static struct {
  int create;
  int dry_run;
  const char **max_new;
  const char **new_attributes;
} flags;

static const struct poptOption own_options[] = {
    DK_OPTION_FLAG("create", &flags.create,
                   "make missing dimensions, with text parts named after the columns"),
    DK_OPTION_FLAG("dry-run", &flags.dry_run,
                   "report the keys that would be new, and write nothing"),
    DK_OPTION_LIST("max-new", &flags.max_new, "[DIM=]N",
                   "create nothing if a dimension would get more than N new keys"),
    DK_OPTION_LIST("new-attr", &flags.new_attributes, "DIM.NAME=COL",
                   "give new members this attribute, until a load overrides it"),
    DK_OPTION_JSON,
    POPT_TABLEEND};

static const struct poptOption options[] = {
    DK_OPTION_GROUP(dk_plan_options, nullptr), DK_OPTION_GROUP(own_options, nullptr),
    DK_OPTIONS_FOR_HISTORY, DK_OPTIONS_FOR_INPUT, POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  const bool previews = flags.dry_run || flags.max_new != nullptr;
  DK_AUTO_PLAN plan = {.new_attributes = flags.new_attributes};
  int64_t *most_new = nullptr;
  DK_TRY(dk_plan_open(&plan, invocation, previews));
  DK_TRY(dk_preview_read_limits(&plan, invocation, flags.max_new, &most_new));
  DK_TRY(dk_plan_connect(&plan, invocation, dk_if_store_is_missing(flags.create, flags.dry_run)));
  if (previews) {
    DK_TRY(dk_preview_file(&plan, invocation, most_new, flags.dry_run));
  }
  return flags.dry_run ? DK_OK : dk_key_file(&plan, invocation, DK_PIPELINE_ASSIGN);
}

const dk_command dk_assign_command = {
    .name = "assign",
    .usage = "FILE --key [OUT:]DIM=COL[,COL...]...",
    .summary = "Append ids to a file's rows, making new ones on first sight",
    .details =
        "FILE may be - for standard input. OUT is DIM_sk by default, or COL_sk where one\n"
        "dimension is used twice. A key that is empty in every column gets the unknown\n"
        "member's id. Running it again gives the same ids.\n\n"
        "  dimkey assign sales.csv --key customer=code --key product=sku,size -o keyed.csv\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
