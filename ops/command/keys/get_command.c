#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/keys/members.h"
#include "ops/command/keys/plan.h"
#include "ops/command/report.h"

/* Later than any version starts. */
#define END_OF_TIME "9999-12-31"

static char *at_flag;

static const struct poptOption options[] = {
    DK_OPTION_VALUE("at", &at_flag, "TIME|now", "the version valid then (default: the latest)"),
    DK_OPTION_JSON, DK_OPTIONS_FOR_VALUES, POPT_TABLEEND};

static dk_column column_of(const char *text, dk_arena *arena) {
  DK_AUTO_COLUMN_BUILDER builder = {};
  dk_column_add_argument(&builder, text);
  return dk_column_builder_copy(&builder, arena);
}

/* The names of what a member has beside its id and key, as a list. */
static const char **name_attributes(const Dimkey__V1__DimensionSpec *spec, dk_arena *arena) {
  DK_AUTO_BUFFER names = {};
  for (size_t i = 0; i < spec->n_attributes; i++) {
    dk_buffer_printf(&names, "%s,", spec->attributes[i]->field->name);
  }
  dk_buffer_printf(&names, "is_inferred,is_deleted");
  if (dk_definition_has_history(spec)) {
    dk_buffer_printf(&names, ",%s_member_sk,valid_from,valid_to", spec->name);
  }
  return spec->n_attributes > 0 ? dk_list_split(arena, dk_buffer_string(&names), ',') : nullptr;
}

static dk_status look_up(dk_invocation *invocation, dk_client *client,
                         const char *const *attributes, dk_result **result) {
  const size_t count = invocation->argument_count - 1;
  dk_column *parts = DK_ARENA_NEW(invocation->arena, dk_column, count);
  for (size_t i = 0; i < count; i++) {
    parts[i] = column_of(invocation->arguments[i + 1], invocation->arena);
  }
  const dk_keys keys = {.dimension = invocation->arguments[0],
                        .part_count = count,
                        .parts = parts,
                        .at = at_flag != nullptr ? at_flag : END_OF_TIME,
                        .attribute_count = dk_list_count(attributes),
                        .attributes = attributes};
  dk_key_options key_options = dk_command_key_options();
  key_options.on_miss = DK_MISS_FAIL;
  const dk_status status =
      dk_client_lookup(client, &keys, 1, &key_options, result, invocation->error);
  invocation->error->row = 0;
  return status;
}

static dk_status write_member(dk_invocation *invocation, dk_client *client,
                              const Dimkey__V1__DimensionSpec *spec, const char *const *attributes,
                              const dk_ids *member) {
  DK_AUTO_ROWS_WRITER *writer = nullptr;
  DK_TRY(dk_rows_writer_open(nullptr, dk_wants_json ? DK_ROWS_JSONL : DK_ROWS_CSV, &writer,
                             invocation->error));
  DK_AUTO_RELEASE dk_reverse_result *key = nullptr;
  DK_TRY(dk_client_reverse(client, spec->name, member->ids.data, 1, &key, invocation->error));
  if (key->states[0] == DK_REVERSE_ERASED) {
    return dk_fail(invocation->error, DK_NOT_FOUND, "the member was erased while it was read");
  }
  const dk_members members = {spec,       member->ids,       key->parts, member->attribute_count,
                              attributes, member->attributes};
  return dk_members_write(&members, writer, invocation->error);
}

static dk_status run(dk_invocation *invocation) {
  dk_client *client = nullptr;
  Dimkey__V1__Dimension *dimension = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  DK_TRY(dk_definition_check_parts(dimension->spec, invocation->argument_count - 1, "value",
                                   invocation->error));
  const char *const *attributes = name_attributes(dimension->spec, invocation->arena);
  DK_AUTO_RELEASE dk_result *result = nullptr;
  DK_TRY(look_up(invocation, client, attributes, &result));
  return write_member(invocation, client, dimension->spec, attributes, &result->items[0]);
}

const dk_command dk_get_command = {
    .name = "get",
    .usage = "DIM KEY_PART...",
    .summary = "Show one member, with its attributes",
    .details = "An empty part is NULL. Put -- before a part that starts with a hyphen. It never\n"
               "creates: a key that is not known exits with 1.\n",
    .min_arguments = 2,
    .max_arguments = DK_ANY_COUNT,
    .options = options,
    .run = run,
};
