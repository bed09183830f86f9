#include "ops/command/connection.h"
#include "ops/command/file_options.h"
#include "ops/command/keys/members.h"

#include <inttypes.h>

static const struct poptOption options[] = {DK_OPTIONS_FOR_ROWS, POPT_TABLEEND};

static const char *state_name(uint8_t state) {
  static const char *const names[] = {
      [DK_REVERSE_ABSENT] = "absent",   [DK_REVERSE_MEMBER] = "member",
      [DK_REVERSE_UNKNOWN] = "unknown", [DK_REVERSE_SPECIAL] = "special",
      [DK_REVERSE_ERASED] = "erased",
  };
  return state < DK_LENGTH(names) ? names[state] : "other";
}

static dk_status write_keys(dk_invocation *invocation, const Dimkey__V1__DimensionSpec *spec,
                            const int64_t *ids, const dk_reverse_result *result) {
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t row = 0; row < result->rows; row++) {
    dk_column_add_bytes(&builder, dk_bytes_of_string(state_name(result->states[row])));
  }
  const dk_column states = dk_column_builder_view(&builder);
  const dk_members members = {spec, {DK_INT64, result->rows, ids}, result->parts,
                              1,    (const char *[]){"id_state"},  &states};
  DK_AUTO_ROWS_WRITER *writer = nullptr;
  DK_TRY(dk_command_open_rows(invocation, &writer));
  return dk_members_write(&members, writer, invocation->error);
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
  DK_AUTO_RELEASE dk_reverse_result *result = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  const char *name = dimension->spec->name;
  DK_TRY(dk_client_reverse(client, name, ids, count, &result, invocation->error));
  DK_TRY(write_keys(invocation, dimension->spec, ids, result));
  const uint8_t *absent = memchr(result->states, DK_REVERSE_ABSENT, result->rows);
  if (absent != nullptr) {
    return dk_fail(invocation->error, DK_NOT_FOUND, "dimension %s never issued id %" PRId64, name,
                   ids[absent - result->states]);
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
