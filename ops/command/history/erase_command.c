#include "ops/command/history/named_keys.h"
#include "ops/command/keys/plan.h"
#include "ops/command/report.h"

static const struct poptOption options[] = {
    DK_OPTION_JSON, DK_OPTION_GROUP(dk_named_key_options, nullptr), POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  DK_AUTO_NAMED_KEYS named = {};
  DK_TRY(dk_named_keys_read(&named, invocation, 1, nullptr));
  const dk_key_options key_options = dk_command_key_options();
  uint64_t erased = 0;
  if (dk_client_erase(named.client, &named.keys, &key_options, &erased, invocation->error) !=
      DK_OK) {
    return dk_named_keys_blame(&named, invocation->error);
  }
  if (erased == 0 && named.file == nullptr) {
    return dk_fail(invocation->error, DK_NOT_FOUND,
                   "dimension %s: the key is not known, so nothing was erased",
                   named.keys.dimension);
  }
  if (dk_wants_json) {
    dk_report_json(
        json_pack("{sI sI}", "rows", (json_int_t)named.rows, "erased", (json_int_t)erased));
  }
  dk_report_summary("%s: %s erased%s", dk_counted(named.rows, "key").text,
                    dk_counted(erased, "member").text,
                    erased > 0 ? "; the bytes leave the disk with `dimkey compact`" : "");
  return DK_OK;
}

const dk_command dk_erase_command = {
    .name = "erase",
    .usage = "DIM (KEY_PART... | --file FILE --key COL[,COL...])",
    .summary = "Remove a member's key and attributes for good",
    .details = "Its former keys and all its versions go too. Its ids are never issued again, and\n"
               "answer \"erased\"; if the key comes back, it gets a new id. A single key that is\n"
               "not known exits with 1. A file may have 100,000 rows.\n",
    .min_arguments = 1,
    .max_arguments = DK_ANY_COUNT,
    .options = options,
    .run = run,
};
