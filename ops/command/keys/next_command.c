#include "ops/command/connection.h"
#include "ops/command/report.h"

#include <inttypes.h>
#include <stdio.h>

static struct {
  char *count;
  int create;
  char *start;
  char *max_id;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("count", &flags.count, "N", "how many numbers to reserve (default 1)"),
    DK_OPTION_FLAG("create", &flags.create, "make the sequence, and the store, if missing"),
    DK_OPTION_VALUE("start", &flags.start, "N", "a new sequence's first number (default 1)"),
    DK_OPTION_VALUE("max-id", &flags.max_id, "N", "a new sequence's last number"),
    DK_OPTION_JSON,
    POPT_TABLEEND};

static dk_status run(dk_invocation *invocation) {
  int64_t count = 1;
  int64_t start = 0;
  int64_t max_id = 0;
  DK_TRY(dk_option_integer(invocation, "--count", flags.count, 1, &count));
  DK_TRY(dk_option_integer(invocation, "--start", flags.start, INT64_MIN, &start));
  DK_TRY(dk_option_integer(invocation, "--max-id", flags.max_id, INT64_MIN, &max_id));
  const dk_sequence_options sequence = {.create = flags.create,
                                        .start = flags.start != nullptr ? &start : nullptr,
                                        .max_id = flags.max_id != nullptr ? &max_id : nullptr};
  if (!sequence.create && (sequence.start != nullptr || sequence.max_id != nullptr)) {
    return dk_fail_usage(invocation, "--start and --max-id need --create");
  }
  dk_client *client = nullptr;
  int64_t first = 0;
  DK_TRY(dk_command_connect(invocation, dk_if_store_is_missing(flags.create, false), &client));
  DK_TRY(dk_client_next(client, invocation->arguments[0], (uint64_t)count, &sequence, &first,
                        invocation->error));
  const int64_t last = first + (count - 1);
  if (dk_wants_json) {
    dk_report_json(json_pack("{sI sI}", "first", (json_int_t)first, "last", (json_int_t)last));
  } else {
    printf("%" PRId64 " %" PRId64 "\n", first, last);
  }
  return DK_OK;
}

const dk_command dk_next_command = {
    .name = "next",
    .usage = "SEQUENCE",
    .summary = "Reserve numbers from a sequence",
    .details = "Prints the first and the last number reserved. No number is reserved twice.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
