#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/keys/plan.h"
#include "ops/command/report.h"

static const struct poptOption options[] = {DK_OPTION_JSON, DK_OPTIONS_FOR_VALUES, POPT_TABLEEND};

/* As in a file, text that is empty or all spaces is NULL. */
static dk_column column_of(const char *text, dk_arena *arena) {
  DK_AUTO_COLUMN_BUILDER builder = {0};
  if (text[strspn(text, " ")] == '\0') {
    dk_column_add_null(&builder);
  } else {
    dk_column_add_bytes(&builder, dk_bytes_of_string(text));
  }
  return dk_column_builder_copy(&builder, arena);
}

static dk_status find_id(dk_invocation *invocation, dk_client *client, int64_t *id) {
  const size_t count = invocation->argument_count - 1;
  dk_column *parts = DK_ARENA_NEW(invocation->arena, dk_column, count);
  for (size_t i = 0; i < count; i++) {
    parts[i] = column_of(invocation->arguments[i + 1], invocation->arena);
  }
  const dk_keys keys = {invocation->arguments[0], count, parts};
  dk_key_options key_options = dk_command_key_options();
  key_options.on_miss = DK_MISS_FAIL;
  dk_result *result = NULL;
  const dk_status status =
      dk_client_lookup(client, &keys, 1, &key_options, &result, invocation->error);
  if (status == DK_OK) {
    *id = dk_column_integer(&result->items[0].ids, 0);
  }
  invocation->error->row = 0;
  dk_release(result);
  return status;
}

static dk_status write_member(dk_invocation *invocation, const Dimkey__V1__DimensionSpec *spec,
                              int64_t id, const dk_reverse_result *key) {
  const size_t count = DK_MIN(key->part_count, spec->n_key) + 1;
  const char **names = DK_ARENA_NEW(invocation->arena, const char *, count);
  dk_column *columns = DK_ARENA_NEW(invocation->arena, dk_column, count);
  DK_AUTO_FREE char *id_name = dk_format("%s_sk", spec->name);
  names[0] = id_name;
  columns[0] = (dk_column){.type = DK_INT64, .rows = 1, .data = &id};
  for (size_t i = 1; i < count; i++) {
    names[i] = spec->key[i - 1]->name;
    columns[i] = key->parts[i - 1];
  }
  DK_AUTO_ROWS_WRITER *writer = NULL;
  dk_error *error = invocation->error;
  DK_TRY(dk_rows_writer_open(NULL, dk_wants_json ? DK_ROWS_JSONL : DK_ROWS_CSV, &writer, error));
  DK_TRY(dk_rows_writer_begin(writer, names, count, error));
  DK_TRY(dk_rows_writer_write(writer, columns, count, error));
  return dk_rows_writer_commit(writer, error);
}

static dk_status run(dk_invocation *invocation) {
  dk_client *client = NULL;
  Dimkey__V1__Dimension *dimension = NULL;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  DK_TRY(dk_definition_check_parts(dimension->spec, invocation->argument_count - 1, "value",
                                   invocation->error));
  int64_t id = 0;
  DK_TRY(find_id(invocation, client, &id));
  dk_reverse_result *key = NULL;
  DK_TRY(dk_client_reverse(client, dimension->spec->name, &id, 1, &key, invocation->error));
  const dk_status status = write_member(invocation, dimension->spec, id, key);
  dk_release(key);
  return status;
}

const dk_command dk_get_command = {
    .name = "get",
    .usage = "DIM KEY_PART...",
    .summary = "Show one member",
    .details = "An empty part is NULL. Put -- before a part that starts with a hyphen. It never\n"
               "creates: a key that is not known exits with 1.\n",
    .min_arguments = 2,
    .max_arguments = DK_ANY_COUNT,
    .options = options,
    .run = run,
};
