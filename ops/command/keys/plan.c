#include "ops/command/keys/plan.h"

#include "base/clock.h"
#include "keystore/codec/calendar.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/keys/outputs.h"

/* Few enough that the client sends a block as one request, which is all or nothing. Attributes may
 * be large, so their blocks are shorter. */
enum {
  BLOCK_KEYS = 50000,
  BLOCK_KEYS_WITH_ATTRIBUTES = 4000
};

static struct {
  const char **keys;
  const char **attributes;
  char *at_column;
  char *at;
  int member;
} flags;

const struct poptOption dk_plan_options[] = {
    DK_OPTION_LIST(
        "key", &flags.keys, "[OUT:]DIM=COL,...",
        "append a column OUT of DIM's ids for the keys in these columns; may be repeated"),
    DK_OPTION_OUTPUT, POPT_TABLEEND};

const struct poptOption dk_plan_history_options[] = {
    DK_OPTION_VALUE("at-column", &flags.at_column, "COL",
                    "give each row the version that was valid at its time in this column"),
    DK_OPTION_VALUE("at", &flags.at, "TIME|now", "give every row the version valid at this time"),
    DK_OPTION_FLAG("member", &flags.member, "give members' ids, not versions', as DIM_member_sk"),
    DK_OPTION_LIST("attr", &flags.attributes, "[OUT:]DIM.NAME", "also append this attribute"),
    POPT_TABLEEND};

dk_key_options dk_command_key_options(void) {
  const dk_text_options text = dk_command_text_options();
  return (dk_key_options){.rejects = dk_command_rejects_path() != nullptr,
                          .null_count = text.null_count,
                          .nulls = text.nulls,
                          .date_format = text.date_format,
                          .timezone = text.timezone,
                          .decimal_comma = text.decimal_comma,
                          .decimal_point = text.decimal_point};
}

static dk_status parse_key(dk_invocation *invocation, const char *text, dk_planned_key *key,
                           dk_buffer *columns) {
  char *rest = dk_arena_copy_string(invocation->arena, text);
  char *names = strsep(&rest, "=");
  key->output = dk_take_output_name(&names);
  key->request.dimension = names;
  key->first_part = DK_BUFFER_COUNT(columns, const char *);
  bool is_complete = rest != nullptr;
  for (; rest != nullptr; key->request.part_count++) {
    const char *column = strsep(&rest, ",");
    is_complete &= !dk_is_blank(column);
    *DK_BUFFER_PUSH(columns, const char *) = column;
  }
  if (!is_complete) {
    return dk_fail_usage(invocation, "--key %s is not [OUT:]DIM=COL[,COL...], as in --key %s",
                         dk_quote(dk_bytes_of_string(text)).text, "customer=customer_code");
  }
  char checked[DK_NAME_MAX + 1];
  return dk_as_usage(invocation,
                     dk_name_copy(checked, key->request.dimension, "dimension", invocation->error));
}

static dk_status add_history_columns(dk_plan *plan, dk_invocation *invocation, dk_buffer *columns) {
  plan->first_new_attribute = DK_BUFFER_COUNT(columns, const char *);
  for (size_t i = 0; i < dk_list_count(plan->new_attributes); i++) {
    const char *equals = strchr(plan->new_attributes[i], '=');
    if (equals == nullptr || equals[1] == '\0') {
      return dk_fail_usage(invocation, "--new-attr %s is not DIM.NAME=COL",
                           dk_quote(dk_bytes_of_string(plan->new_attributes[i])).text);
    }
    *DK_BUFFER_PUSH(columns, const char *) = equals + 1;
  }
  if (flags.at_column != nullptr && flags.at != nullptr) {
    return dk_fail_usage(invocation, "give --at-column or --at, not both");
  }
  if (flags.at_column != nullptr) {
    *DK_BUFFER_PUSH(columns, const char *) = flags.at_column;
  }
  return DK_OK;
}

static dk_status read_options(dk_plan *plan, dk_invocation *invocation) {
  dk_arena *arena = invocation->arena;
  plan->key_count = dk_list_count(flags.keys);
  if (plan->key_count == 0) {
    return dk_fail_usage(invocation, "name the key columns with --key DIM=COL");
  }
  DK_TRY(dk_option_delimited_output(invocation));
  plan->keys = DK_ARENA_NEW(arena, dk_planned_key, plan->key_count);
  DK_AUTO_BUFFER columns = {};
  for (size_t i = 0; i < plan->key_count; i++) {
    DK_TRY(parse_key(invocation, flags.keys[i], &plan->keys[i], &columns));
  }
  DK_TRY(add_history_columns(plan, invocation, &columns));
  plan->columns = (const char **)dk_arena_copy(arena, dk_buffer_bytes(&columns)).data;
  plan->column_count = DK_BUFFER_COUNT(&columns, const char *);
  plan->options = dk_command_key_options();
  return DK_OK;
}

dk_status dk_plan_open(dk_plan *plan, dk_invocation *invocation, bool rewindable) {
  DK_TRY(read_options(plan, invocation));
  const size_t block_keys = flags.attributes != nullptr ? BLOCK_KEYS_WITH_ATTRIBUTES : BLOCK_KEYS;
  const dk_csv_options options = {
      .layout = {.wanted_count = plan->column_count, .wanted = plan->columns},
      .rewindable = rewindable,
      .max_rows = 1 + block_keys / plan->column_count,
  };
  return dk_command_open_input(invocation, invocation->arguments[0], options, &plan->file);
}

static dk_status find_definition(dk_plan *plan, dk_invocation *invocation,
                                 const dk_planned_key *key, bool may_create,
                                 Dimkey__V1__DimensionSpec **spec) {
  for (size_t i = 0; i < plan->missing_count; i++) {
    if (dk_name_equal(plan->missing[i]->name, key->request.dimension)) {
      *spec = plan->missing[i];
      return DK_OK;
    }
  }
  Dimkey__V1__Dimension *dimension = nullptr;
  const dk_status status = dk_command_describe(invocation, key->request.dimension, &dimension);
  if (status != DK_NOT_FOUND || !may_create) {
    *spec = status == DK_OK ? dimension->spec : nullptr;
    return status;
  }
  DK_TRY(dk_definition_from_options(invocation, key->request.dimension, spec));
  dk_definition_key_by_columns(*spec, plan->columns + key->first_part, key->request.part_count,
                               invocation->arena);
  plan->missing[plan->missing_count++] = *spec;
  return DK_OK;
}

static dk_status choose_time(dk_planned_key *key, const char *at, dk_error *error) {
  key->is_timed = at != nullptr || flags.at_column != nullptr;
  key->request.at = at;
  key->request.member = flags.member;
  if (!key->is_timed && !flags.member) {
    return dk_fail(error, DK_INVALID,
                   "dimension %s has history: say which version each row gets, with --at-column "
                   "COL or --at TIME|now, or take members' ids with --member",
                   key->request.dimension);
  }
  return DK_OK;
}

dk_status dk_plan_connect(dk_plan *plan, dk_invocation *invocation, dk_missing_store if_missing) {
  DK_TRY(dk_command_connect(invocation, if_missing, &plan->client));
  plan->missing = DK_ARENA_NEW(invocation->arena, Dimkey__V1__DimensionSpec *, plan->key_count);
  const char *at = flags.at;
  for (dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    Dimkey__V1__DimensionSpec *spec = nullptr;
    DK_TRY(find_definition(plan, invocation, key, if_missing != DK_STORE_MUST_EXIST, &spec));
    DK_TRY(dk_definition_check_parts(spec, key->request.part_count, "column", invocation->error));
    if (dk_definition_has_history(spec)) {
      DK_TRY(dk_client_pin_now(plan->client, &at, invocation->arena, invocation->error));
      DK_TRY(choose_time(key, at, invocation->error));
    }
  }
  return dk_plan_name_outputs(plan, invocation, flags.attributes);
}

dk_status dk_plan_create_missing(const dk_plan *plan, dk_invocation *invocation) {
  for (size_t i = 0; i < plan->missing_count; i++) {
    Dimkey__V1__CreateRequest request = DIMKEY__V1__CREATE_REQUEST__INIT;
    request.spec = plan->missing[i];
    request.if_missing = true;
    Dimkey__V1__Dimension *dimension = nullptr;
    DK_TRY(dk_command_call(invocation, DK_RPC(catalog, Create), &request, &dimension));
  }
  return DK_OK;
}

const dk_keys *dk_plan_keys(dk_plan *plan, const dk_csv_block *block) {
  dk_arena *arena = &plan->batch_arena;
  dk_arena_reset(arena);
  const dk_column *columns = dk_csv_wanted_columns(block, &plan->builder, arena);
  dk_keys *batch = DK_ARENA_NEW(arena, dk_keys, plan->key_count);
  for (size_t i = 0; i < plan->key_count; i++) {
    const dk_planned_key *key = &plan->keys[i];
    dk_column *values = DK_ARENA_NEW(arena, dk_column, key->request.new_attribute_count);
    for (size_t each = 0; each < key->request.new_attribute_count; each++) {
      values[each] = columns[key->new_attribute_columns[each]];
    }
    batch[i] = key->request;
    batch[i].parts = columns + key->first_part;
    batch[i].new_attributes = values;
    if (key->is_timed && flags.at_column != nullptr) {
      batch[i].times = &columns[plan->column_count - 1];
    }
  }
  return batch;
}

void dk_plan_free(dk_plan *plan) {
  dk_rows_builder_free(&plan->builder);
  dk_arena_free(&plan->batch_arena);
  dk_csv_close(&plan->file);
}
