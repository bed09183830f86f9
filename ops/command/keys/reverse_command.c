#include "ops/command/connection.h"
#include "ops/command/file_options.h"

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
  const size_t count = result->part_count + 2;
  const char **names = DK_ARENA_NEW(invocation->arena, const char *, count);
  dk_column *columns = DK_ARENA_NEW(invocation->arena, dk_column, count);
  DK_AUTO_FREE char *id_name = dk_format("%s_sk", spec->name);
  names[0] = id_name;
  columns[0] = (dk_column){.type = DK_INT64, .rows = result->rows, .data = ids};
  for (size_t i = 0; i < result->part_count; i++) {
    names[i + 1] = i < spec->n_key ? spec->key[i]->name : "";
    columns[i + 1] = result->parts[i];
  }
  DK_AUTO_COLUMN_BUILDER states = {0};
  for (size_t row = 0; row < result->rows; row++) {
    dk_column_add_bytes(&states, dk_bytes_of_string(state_name(result->states[row])));
  }
  names[count - 1] = "id_state";
  columns[count - 1] = dk_column_builder_view(&states);

  DK_AUTO_ROWS_WRITER *writer = NULL;
  DK_TRY(dk_command_open_rows(invocation, &writer));
  DK_TRY(dk_rows_writer_begin(writer, names, count, invocation->error));
  DK_TRY(dk_rows_writer_write(writer, columns, count, invocation->error));
  return dk_rows_writer_commit(writer, invocation->error);
}

static dk_status run(dk_invocation *invocation) {
  const size_t count = invocation->argument_count - 1;
  int64_t *ids = DK_ARENA_NEW(invocation->arena, int64_t, count);
  for (size_t i = 0; i < count; i++) {
    DK_TRY(
        dk_option_integer(invocation, "an id", invocation->arguments[i + 1], INT64_MIN, &ids[i]));
  }
  dk_client *client = NULL;
  Dimkey__V1__Dimension *dimension = NULL;
  dk_reverse_result *result = NULL;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  const char *name = dimension->spec->name;
  DK_TRY(dk_client_reverse(client, name, ids, count, &result, invocation->error));
  dk_status status = write_keys(invocation, dimension->spec, ids, result);
  const uint8_t *absent = memchr(result->states, DK_REVERSE_ABSENT, result->rows);
  if (status == DK_OK && absent != NULL) {
    status = dk_fail(invocation->error, DK_NOT_FOUND, "dimension %s never issued id %" PRId64, name,
                     ids[absent - result->states]);
  }
  dk_release(result);
  return status;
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
