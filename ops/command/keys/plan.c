#include "ops/command/keys/plan.h"

#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"

/* Few enough that the client sends a block as one request, which is all or nothing. */
enum {
  BLOCK_KEYS = 50000
};

static const char **key_flags;

const struct poptOption dk_plan_options[] = {
    DK_OPTION_LIST(
        "key", &key_flags, "[OUT:]DIM=COL,...",
        "append a column OUT of DIM's ids for the keys in these columns; may be repeated"),
    DK_OPTION_OUTPUT, POPT_TABLEEND};

dk_key_options dk_command_key_options(void) {
  const dk_text_options text = dk_command_text_options();
  return (dk_key_options){.rejects = dk_command_rejects_path() != NULL,
                          .null_count = text.null_count,
                          .nulls = text.nulls,
                          .date_format = text.date_format,
                          .timezone = text.timezone,
                          .decimal_comma = text.decimal_comma};
}

static dk_status parse_key(dk_invocation *invocation, const char *text, dk_planned_key *key,
                           dk_buffer *columns) {
  char *rest = dk_arena_copy_string(invocation->arena, text);
  char *names = strsep(&rest, "=");
  char *colon = strrchr(names, ':');
  if (colon != NULL) {
    *colon = '\0';
    key->output = names;
  }
  key->dimension = colon != NULL ? colon + 1 : names;
  key->first_part = DK_BUFFER_COUNT(columns, const char *);
  bool is_complete = rest != NULL && colon != names;
  for (; rest != NULL; key->part_count++) {
    const char *column = strsep(&rest, ",");
    is_complete &= column[strspn(column, " ")] != '\0';
    *DK_BUFFER_PUSH(columns, const char *) = column;
  }
  if (!is_complete) {
    return dk_fail_usage(invocation, "--key %s is not [OUT:]DIM=COL[,COL...], as in --key %s",
                         dk_quote(dk_bytes_of_string(text)).text, "customer=customer_code");
  }
  char checked[DK_NAME_MAX + 1];
  return dk_as_usage(invocation,
                     dk_name_copy(checked, key->dimension, "dimension", invocation->error));
}

static const char *default_output(const dk_plan *plan, const dk_planned_key *key, dk_arena *arena) {
  size_t uses = 0;
  for (size_t i = 0; i < plan->key_count; i++) {
    uses += dk_name_equal(plan->keys[i].dimension, key->dimension);
  }
  DK_AUTO_FREE char *name =
      dk_format("%s_sk", uses > 1 ? plan->columns[key->first_part] : key->dimension);
  return dk_arena_copy_string(arena, name);
}

static dk_status parse_keys(dk_plan *plan, dk_invocation *invocation) {
  dk_arena *arena = invocation->arena;
  plan->key_count = dk_list_count(key_flags);
  if (plan->key_count == 0) {
    return dk_fail_usage(invocation, "name the key columns with --key DIM=COL");
  }
  plan->keys = DK_ARENA_NEW(arena, dk_planned_key, plan->key_count);
  DK_AUTO_BUFFER columns = {0};
  for (size_t i = 0; i < plan->key_count; i++) {
    DK_TRY(parse_key(invocation, key_flags[i], &plan->keys[i], &columns));
  }
  plan->columns = (const char **)dk_arena_copy(arena, dk_buffer_bytes(&columns)).data;
  plan->column_count = DK_BUFFER_COUNT(&columns, const char *);
  for (dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    key->output = key->output != NULL ? key->output : default_output(plan, key, arena);
  }
  return DK_OK;
}

static dk_status check_output_name(const dk_plan *plan, size_t index, dk_invocation *invocation) {
  const dk_layout *layout = dk_csv_layout(plan->file);
  const dk_planned_key *key = &plan->keys[index];
  const dk_quoted name = dk_quote(dk_bytes_of_string(key->output));
  for (size_t i = 0; i < layout->column_count; i++) {
    if (dk_column_names_match(layout->names[i], key->output)) {
      return dk_fail(invocation->error, DK_INVALID,
                     "%s already has a column %s: choose another name with --key OUT:%s=...",
                     dk_source_name(dk_csv_source(plan->file)), name.text, key->dimension);
    }
  }
  for (size_t i = 0; i < index; i++) {
    if (dk_column_names_match(plan->keys[i].output, key->output)) {
      return dk_fail_usage(invocation,
                           "two keys would both be written as %s: name them with --key OUT:%s=...",
                           name.text, key->dimension);
    }
  }
  return DK_OK;
}

dk_status dk_plan_open(dk_plan *plan, dk_invocation *invocation, bool rewindable) {
  DK_TRY(parse_keys(plan, invocation));
  plan->options = dk_command_key_options();
  const dk_csv_options options = {
      .layout = {.wanted_count = plan->column_count, .wanted = plan->columns},
      .rewindable = rewindable,
      .max_rows = 1 + BLOCK_KEYS / plan->column_count,
  };
  DK_TRY(dk_command_open_input(invocation, invocation->arguments[0], options, &plan->file));
  for (size_t i = 0; i < plan->key_count; i++) {
    DK_TRY(check_output_name(plan, i, invocation));
  }
  return DK_OK;
}

static dk_status find_definition(dk_plan *plan, dk_invocation *invocation,
                                 const dk_planned_key *key, bool may_create,
                                 Dimkey__V1__DimensionSpec **spec) {
  for (size_t i = 0; i < plan->missing_count; i++) {
    if (dk_name_equal(plan->missing[i]->name, key->dimension)) {
      *spec = plan->missing[i];
      return DK_OK;
    }
  }
  Dimkey__V1__Dimension *dimension = NULL;
  const dk_status status = dk_command_describe(invocation, key->dimension, &dimension);
  if (status != DK_NOT_FOUND || !may_create) {
    *spec = status == DK_OK ? dimension->spec : NULL;
    return status;
  }
  DK_TRY(dk_definition_from_options(invocation, key->dimension, spec));
  dk_definition_key_by_columns(*spec, plan->columns + key->first_part, key->part_count,
                               invocation->arena);
  plan->missing[plan->missing_count++] = *spec;
  return DK_OK;
}

dk_status dk_plan_connect(dk_plan *plan, dk_invocation *invocation, dk_missing_store if_missing) {
  DK_TRY(dk_command_connect(invocation, if_missing, &plan->client));
  plan->missing = DK_ARENA_NEW(invocation->arena, Dimkey__V1__DimensionSpec *, plan->key_count);
  for (const dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    Dimkey__V1__DimensionSpec *spec = NULL;
    DK_TRY(find_definition(plan, invocation, key, if_missing != DK_STORE_MUST_EXIST, &spec));
    DK_TRY(dk_definition_check_parts(spec, key->part_count, "column", invocation->error));
  }
  return DK_OK;
}

dk_status dk_plan_create_missing(const dk_plan *plan, dk_invocation *invocation) {
  for (size_t i = 0; i < plan->missing_count; i++) {
    Dimkey__V1__CreateRequest request = DIMKEY__V1__CREATE_REQUEST__INIT;
    request.spec = plan->missing[i];
    request.if_missing = true;
    Dimkey__V1__Dimension *dimension = NULL;
    DK_TRY(dk_command_call(invocation, DK_RPC(catalog, Create), &request, &dimension));
  }
  return DK_OK;
}

const dk_keys *dk_plan_keys(dk_plan *plan, const dk_csv_block *block) {
  dk_arena_reset(&plan->batch_arena);
  const dk_column *parts = dk_csv_wanted_columns(block, &plan->builder, &plan->batch_arena);
  dk_keys *batch = DK_ARENA_NEW(&plan->batch_arena, dk_keys, plan->key_count);
  for (size_t i = 0; i < plan->key_count; i++) {
    const dk_planned_key *key = &plan->keys[i];
    batch[i] = (dk_keys){key->dimension, key->part_count, parts + key->first_part};
  }
  return batch;
}

void dk_plan_free(dk_plan *plan) {
  dk_rows_builder_free(&plan->builder);
  dk_arena_free(&plan->batch_arena);
  dk_csv_close(&plan->file);
}
