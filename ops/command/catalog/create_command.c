#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/report.h"

static const char **key_flags;
static const char **attribute_flags;

static const struct poptOption options[] = {
    DK_OPTION_LIST("key", &key_flags, "NAME[:TYPE]",
                   "a part of the key; repeat it for a composite key (default key:text)"),
    DK_OPTION_ATTRIBUTES(&attribute_flags),
    DK_OPTION_JSON,
    DK_OPTION_GROUP(dk_id_options, nullptr),
    DK_OPTION_GROUP(dk_null_option, nullptr),
    POPT_TABLEEND};

static dk_status read_key(dk_invocation *invocation, Dimkey__V1__DimensionSpec *spec) {
  spec->n_key = dk_list_count(key_flags);
  dk_field *parts = DK_ARENA_NEW(invocation->arena, dk_field, spec->n_key);
  for (size_t i = 0; i < spec->n_key; i++) {
    DK_TRY(dk_option_field(invocation, "key part", key_flags[i], &parts[i]));
  }
  spec->key = dk_fields_to_wire(parts, spec->n_key, invocation->arena);
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  Dimkey__V1__CreateRequest request = DIMKEY__V1__CREATE_REQUEST__INIT;
  DK_TRY(dk_definition_from_options(invocation, invocation->arguments[0], &request.spec));
  DK_TRY(read_key(invocation, request.spec));
  DK_TRY(dk_option_attributes(invocation, attribute_flags, &request.spec->attributes,
                              &request.spec->n_attributes));
  DK_TRY(dk_command_connect(invocation, DK_STORE_CREATE, nullptr));
  Dimkey__V1__Dimension *dimension = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(catalog, Create), &request, &dimension));
  if (dk_wants_json) {
    dk_report_json(dk_dimension_to_json(dimension));
  }
  DK_AUTO_BUFFER key = {};
  dk_fields_format(dimension->spec->key, dimension->spec->n_key, &key);
  dk_report_summary("dimension %s (%s) has %s", dimension->spec->name, dk_buffer_string(&key),
                    dk_counted(dimension->counter->members, "member").text);
  return DK_OK;
}

const dk_command dk_create_command = {
    .name = "create",
    .usage = "DIM",
    .summary = "Make a dimension",
    .details = "A key part's type is text, nocase, bytes, int32, int64, date or timestamp, and\n"
               "never changes. An attribute may also be float64, decimal(P,S) or bool. Repeating\n"
               "the command changes nothing. With --data it also makes a missing store.\n\n"
               "  dimkey create product --key sku --key size:int32 --max-id 2147483647\n"
               "  dimkey create customer --key code --attr name --attr tier:history\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
