#include "ops/command/file_options.h"
#include "ops/command/keys/keying.h"
#include "ops/command/report.h"

static char *on_miss_flag;

static const struct poptOption own_options[] = {
    DK_OPTION_VALUE("on-miss", &on_miss_flag, "RULE",
                    "for a key that is not known: `empty` (the default), the `unknown` member's "
                    "id, or `fail`"),
    DK_OPTION_JSON, POPT_TABLEEND};

static const struct poptOption options[] = {
    DK_OPTION_GROUP(dk_plan_options, nullptr), DK_OPTION_GROUP(own_options, nullptr),
    DK_OPTIONS_FOR_HISTORY, DK_OPTIONS_FOR_INPUT, POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  int on_miss = DK_MISS_EMPTY;
  DK_TRY(dk_option_choice(invocation, "--on-miss", on_miss_flag, "empty|unknown|fail", &on_miss));
  DK_AUTO_PLAN plan = {};
  DK_TRY(dk_plan_open(&plan, invocation, false));
  plan.options.on_miss = (dk_miss_rule)on_miss;
  DK_TRY(dk_plan_connect(&plan, invocation, DK_STORE_MUST_EXIST));
  return dk_key_file(&plan, invocation, DK_PIPELINE_LOOKUP);
}

const dk_command dk_lookup_command = {
    .name = "lookup",
    .usage = "FILE --key [OUT:]DIM=COL[,COL...]...",
    .summary = "Append the ids of known keys to a file's rows",
    .details = "The same as `assign`, but it never creates.\n\n"
               "  dimkey lookup returns.csv --key customer=code --on-miss fail\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
