#include "ops/command/catalog/definition.h"
#include "ops/command/report.h"

static const struct poptOption options[] = {DK_OPTION_JSON, POPT_TABLEEND};

static void print_json(const Dimkey__V1__ListReply *reply) {
  json_t *list = json_array();
  for (size_t i = 0; i < reply->n_dimensions; i++) {
    json_array_append_new(list, dk_dimension_to_json(reply->dimensions[i]));
  }
  dk_report_json(list);
}

static void print_table(const Dimkey__V1__ListReply *reply) {
  DK_AUTO_BUFFER table = {};
  dk_buffer_printf(&table, "DIMENSION\tMEMBERS\tKEY\n");
  for (size_t i = 0; i < reply->n_dimensions; i++) {
    const Dimkey__V1__Dimension *dimension = reply->dimensions[i];
    dk_buffer_printf(&table, "%s\t%s\t", dimension->spec->name,
                     dk_grouped((int64_t)dimension->counter->members).text);
    dk_fields_format(dimension->spec->key, dimension->spec->n_key, &table);
    dk_buffer_put_byte(&table, '\n');
  }
  dk_report_table("lrl", dk_buffer_string(&table));
}

static dk_status run(dk_invocation *invocation) {
  const Dimkey__V1__ListRequest request = DIMKEY__V1__LIST_REQUEST__INIT;
  Dimkey__V1__ListReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(catalog, List), &request, &reply));
  (dk_wants_json ? print_json : print_table)(reply);
  return DK_OK;
}

const dk_command dk_list_command = {
    .name = "list",
    .summary = "List the dimensions",
    .options = options,
    .run = run,
};
