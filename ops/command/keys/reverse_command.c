#include "ops/command/connection.h"
#include "ops/command/file_options.h"
#include "ops/command/keys/members.h"

#include <inttypes.h>

/* Even the longest keys of so many take only a few megabytes. */
constexpr size_t STEP_IDS = 256;

static const struct poptOption options[] = {DK_OPTIONS_FOR_ROWS, POPT_TABLEEND};

static const char *state_name(uint8_t state) {
  static const char *const names[] = {
      [DK_REVERSE_ABSENT] = "absent",   [DK_REVERSE_MEMBER] = "member",
      [DK_REVERSE_UNKNOWN] = "unknown", [DK_REVERSE_SPECIAL] = "special",
      [DK_REVERSE_ERASED] = "erased",
  };
  return state < DK_LENGTH(names) ? names[state] : "other";
}

typedef struct {
  dk_client *client;
  const Dimkey__V1__DimensionSpec *spec;
  dk_rows_writer *writer;
  const int64_t *absent_id; /* the first, or NULL */
} reversing;

static dk_status write_keys(reversing *job, const int64_t *ids, size_t count, bool is_first,
                            dk_error *error) {
  DK_AUTO_RELEASE dk_reverse_result *result = nullptr;
  DK_TRY(dk_client_reverse(job->client, job->spec->name, ids, count, &result, error));
  const uint8_t *absent = memchr(result->states, DK_REVERSE_ABSENT, result->rows);
  if (absent != nullptr && job->absent_id == nullptr) {
    job->absent_id = &ids[absent - result->states];
  }
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t row = 0; row < result->rows; row++) {
    dk_column_add_bytes(&builder, dk_bytes_of_string(state_name(result->states[row])));
  }
  const dk_column states = dk_column_builder_view(&builder);
  const dk_members members = {job->spec, {DK_INT64, result->rows, ids}, result->parts,
                              1,         (const char *[]){"id_state"},  &states};
  return dk_members_add(&members, is_first, job->writer, error);
}

static dk_status run(dk_invocation *invocation) {
  const size_t count = invocation->argument_count - 1;
  int64_t *ids = DK_ARENA_NEW(invocation->arena, int64_t, count);
  for (size_t i = 0; i < count; i++) {
    DK_TRY(
        dk_option_integer(invocation, "an id", invocation->arguments[i + 1], INT64_MIN, &ids[i]));
  }
  dk_client *client = nullptr;
  Dimkey__V1__Dimension *dimension = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  DK_AUTO_ROWS_WRITER *writer = nullptr;
  DK_TRY(dk_command_open_rows(invocation, &writer));
  reversing job = {.client = client, .spec = dimension->spec, .writer = writer};
  for (size_t first = 0; first < count; first += STEP_IDS) {
    DK_TRY(write_keys(&job, ids + first, DK_MIN(count - first, STEP_IDS), first == 0,
                      invocation->error));
  }
  DK_TRY(dk_rows_writer_commit(writer, invocation->error));
  if (job.absent_id != nullptr) {
    return dk_fail(invocation->error, DK_NOT_FOUND, "dimension %s never issued id %" PRId64,
                   job.spec->name, *job.absent_id);
  }
  return DK_OK;
}

const dk_command dk_reverse_command = {
    .name = "reverse",
    .usage = "DIM ID...",
    .summary = "Turn ids back into keys",
    .details = "Writes a row for each id. Its id_state is member, unknown, special, erased, or\n"
               "absent for an id that was never issued; then the exit code is 1.\n",
    .min_arguments = 2,
    .max_arguments = DK_ANY_COUNT,
    .options = options,
    .run = run,
};
