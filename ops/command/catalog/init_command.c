#include "keystore/keystore.h"
#include "ops/command/report.h"

#include <stdio.h>

static const struct poptOption options[] = {DK_OPTION_JSON, POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  dk_keystore_options store = {.mode = DK_OPEN_NEW};
  DK_TRY(dk_global_data(invocation, &store.path));
  DK_TRY(dk_global_memory(invocation, &store.memory_bytes));
  if (dk_globals.store_id != nullptr) {
    return dk_fail_usage(invocation, "a new store draws its own id: leave out --store-id");
  }
  dk_keystore *keystore = nullptr;
  DK_TRY(dk_keystore_open(&store, &keystore, invocation->error));
  const dk_store_identity identity = dk_keystore_identity(keystore);
  dk_keystore_close(keystore);
  if (dk_wants_json) {
    dk_report_json(json_pack("{ss}", "store_id", identity.id.text));
  } else {
    puts(identity.id.text);
  }
  dk_report_summary("made a store in %s", store.path);
  return DK_OK;
}

const dk_command dk_init_command = {
    .name = "init",
    .usage = "--data DIR",
    .summary = "Make an empty store",
    .details =
        "Prints the store's UUID. A job that gives it as --store-id can never take ids from\n"
        "another store.\n",
    .options = options,
    .run = run,
};
