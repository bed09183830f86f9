#include "ops/command/file_options.h"
#include "ops/command/history/named_keys.h"
#include "ops/command/keys/plan.h"
#include "ops/command/report.h"

static const char **new_key_flag;

static const struct poptOption options[] = {
    DK_OPTION_LIST("new-key", &new_key_flag, "COL,...", "with --file: the new key's columns"),
    DK_OPTION_JSON, DK_OPTION_GROUP(dk_named_key_options, nullptr), POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  const char **new_columns =
      new_key_flag != nullptr ? dk_option_columns(invocation->arena, new_key_flag, 0) : nullptr;
  DK_AUTO_NAMED_KEYS named = {};
  DK_TRY(dk_named_keys_read(&named, invocation, 2, new_columns));
  if (named.builders.count != 2 * named.keys.part_count) {
    return dk_fail_usage(invocation, "give --new-key as many columns as --key");
  }
  const dk_key_options key_options = dk_command_key_options();
  uint64_t renamed = 0;
  if (dk_client_rename(named.client, &named.keys, named.others, &key_options, &renamed,
                       invocation->error) != DK_OK) {
    return dk_named_keys_blame(&named, invocation->error);
  }
  const uint64_t unchanged = named.rows - renamed;
  if (dk_wants_json) {
    dk_report_json(
        json_pack("{sI sI}", "renamed", (json_int_t)renamed, "unchanged", (json_int_t)unchanged));
  }
  dk_report_summary("%s renamed, %s unchanged", dk_counted(renamed, "member").text,
                    dk_grouped((int64_t)unchanged).text);
  return DK_OK;
}

const dk_command dk_rename_command = {
    .name = "rename",
    .usage = "DIM (OLD_PART... NEW_PART... | --file FILE --key COL,... --new-key COL,...)",
    .summary = "Give a member another key, keeping its ids",
    .details = "The old key stays as an alias, so late facts and loads that use it still reach\n"
               "the member. A new key that leads to another member is refused. A file of up to\n"
               "100,000 rows is applied all or nothing.\n",
    .min_arguments = 1,
    .max_arguments = DK_ANY_COUNT,
    .options = options,
    .run = run,
};
