#include "ops/command/catalog/definition.h"
#include "ops/command/report.h"

#include <inttypes.h>

static const struct poptOption options[] = {DK_OPTION_JSON, POPT_TABLEEND};

static void print_table(const Dimkey__V1__Dimension *dimension, const char *store_id) {
  const Dimkey__V1__DimensionSpec *spec = dimension->spec;
  const Dimkey__V1__Counter *counter = dimension->counter;
  DK_AUTO_BUFFER table = {};
  dk_buffer_printf(&table, "dimension\t%s%s\nkey\t", spec->name,
                   counter->frozen ? " (frozen)" : "");
  dk_fields_format(spec->key, spec->n_key, &table);
  dk_buffer_printf(&table, "%s", spec->n_attributes > 0 ? "\nattributes\t" : "");
  dk_attributes_format(spec, &table);
  for (size_t i = 0; i < spec->n_nulls; i++) {
    dk_buffer_printf(&table, "%s%s", i == 0 ? "\nnull\t" : ", ",
                     dk_quote(dk_bytes_of_string(spec->nulls[i])).text);
  }
  dk_buffer_printf(&table, "\nmembers\t%s\n", dk_grouped((int64_t)counter->members).text);
  dk_buffer_printf(&table, "start\t%" PRId64 "\n", spec->start->value);
  dk_buffer_printf(&table, "last id\t%" PRId64 "\n", counter->last_id);
  dk_buffer_printf(&table, "max id\t%" PRId64 "\n", counter->max_id);
  dk_buffer_printf(&table, "unknown id\t%" PRId64 "\n", spec->unknown_id->value);
  dk_buffer_printf(&table, "dimension id\t%s\nstore id\t%s\n", dimension->id, store_id);
  dk_report_table("ll", dk_buffer_string(&table));
}

static dk_status run(dk_invocation *invocation) {
  dk_client *client = nullptr;
  Dimkey__V1__Dimension *dimension = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_command_describe(invocation, invocation->arguments[0], &dimension));
  if (dk_wants_json) {
    json_t *object = dk_dimension_to_json(dimension);
    json_object_set_new(object, "store_id", json_string(dk_client_store_id(client)));
    dk_report_json(object);
  } else {
    print_table(dimension, dk_client_store_id(client));
  }
  return DK_OK;
}

const dk_command dk_describe_command = {
    .name = "describe",
    .usage = "DIM",
    .summary = "Show a dimension's definition",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
