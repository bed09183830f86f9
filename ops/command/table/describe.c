/* `table list`, `table describe` and `table index`. */
#include "ops/command/progress.h"
#include "ops/command/table/table.h"

static const struct poptOption options[] = {DK_OPTION_JSON, POPT_TABLEEND};

static const char *const form_names[] = {[DK_TABLE_OF_CELLS] = "cells",
                                         [DK_TABLE_OF_COLUMNS] = "columns",
                                         [DK_TABLE_OF_MEMBERS] = "dimension"};

json_t *dk_names_to_json(dk_name_list names) {
  json_t *list = json_array();
  for (size_t i = 0; i < names.count; i++) {
    json_array_append_new(list, json_string(names.items[i]));
  }
  return list;
}

static json_t *encoding_to_json(const dk_packing_definition *packing) {
  if (packing->encoding == DK_ENCODING_DELIMITED) {
    return json_sprintf("delimited=%c", packing->delimiter);
  }
  return json_string(packing->encoding == DK_ENCODING_JSON ? "json" : "binary");
}

static json_t *columns_to_json(const dk_table_info *info) {
  json_t *list = json_array();
  for (const dk_column_definition *column = info->fields; column < info->fields + info->field_count;
       column++) {
    DK_AUTO_BUFFER type = {};
    dk_field_format_type(
        &(dk_field){"", column->type, (uint8_t)column->precision, (uint8_t)column->scale}, &type);
    json_array_append_new(
        list, json_pack("{ss ss}", "name", column->name, "type", dk_buffer_string(&type)));
  }
  return list;
}

static json_t *table_to_json(const dk_table_info *info) {
  const dk_table_definition *table = &info->definition;
  json_t *families = json_array();
  for (size_t i = 0; i < table->family_count; i++) {
    json_array_append_new(families, json_pack("{ss si}", "name", table->families[i].name,
                                              "versions", (int)table->families[i].versions));
  }
  json_t *cells = json_array();
  for (const dk_cell_definition *cell = table->cells; cell < table->cells + table->cell_count;
       cell++) {
    json_array_append_new(
        cells,
        json_pack("{ss ss so so}", "family", cell->family, "qualifier", cell->qualifier, "columns",
                  dk_names_to_json((dk_name_list){cell->packing.count, cell->packing.columns}),
                  "encoding", encoding_to_json(&cell->packing)));
  }
  return json_pack("{ss ss so so so sb so so so so}", "name", table->name, "kind",
                   form_names[info->form], "columns", columns_to_json(info), "row_key",
                   dk_names_to_json(info->key), "row_key_encoding",
                   encoding_to_json(&table->row_key), "force_unique", table->force_unique,
                   "families", families, "cells", cells, "indexes", dk_names_to_json(info->indexes),
                   "unfinished_indexes", dk_names_to_json(info->unfinished_indexes));
}

/* Lists are joined by commas, and the members of an object by colons, much as `create` takes them.
 */
static void format_json(json_t *value, const char *comma, dk_buffer *out) {
  size_t count = 0;
  const char *key = nullptr;
  json_t *item = nullptr;
  json_array_foreach(value, count, item) {
    dk_buffer_printf(out, "%s", count > 0 ? comma : "");
    format_json(item, ",", out);
  }
  json_object_foreach(value, key, item) {
    dk_buffer_printf(out, "%s", count++ == 0 ? "" : json_is_array(item) ? "=" : ":");
    format_json(item, ",", out);
  }
  if (json_is_integer(value)) {
    dk_buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
  } else if (json_is_string(value) || json_is_true(value)) {
    dk_buffer_printf(out, "%s", json_is_true(value) ? "yes" : json_string_value(value));
  }
}

static dk_status describe(dk_invocation *invocation) {
  DK_AUTO_TABLE_HANDLE table;
  DK_TRY(dk_table_handle_open(&table, invocation));
  json_auto_t *report = table_to_json(table.info);
  if (dk_wants_json) {
    dk_report_json(json_incref(report));
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {};
  const char *key = nullptr;
  json_t *value = nullptr;
  json_object_foreach(report, key, value) {
    DK_AUTO_BUFFER line = {};
    format_json(value, ", ", &line);
    if (line.size > 0) {
      dk_buffer_printf(&text, "%s\t%s\n", key, dk_buffer_string(&line));
    }
  }
  dk_report_table("ll", dk_buffer_string(&text));
  return DK_OK;
}

static dk_status list(dk_invocation *invocation) {
  dk_client *client = nullptr;
  dk_table_list *tables = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  DK_TRY(dk_client_table_list(client, &tables, invocation->error));
  json_auto_t *report = json_array();
  DK_AUTO_BUFFER text = {};
  dk_buffer_printf(&text, "name\tkind\trow key\n");
  for (const dk_table_info *info = tables->items; info < tables->items + tables->count; info++) {
    json_t *table = table_to_json(info);
    json_array_append_new(report, table);
    dk_buffer_printf(&text, "%s\t%s\t", info->definition.name, form_names[info->form]);
    format_json(json_object_get(table, "row_key"), ", ", &text);
    dk_buffer_printf(&text, "\n");
  }
  dk_release(tables);
  dk_wants_json ? dk_report_json(json_incref(report))
                : dk_report_table("lll", dk_buffer_string(&text));
  return DK_OK;
}

static void show_progress(void *total, uint64_t rows) {
  *(uint64_t *)total = rows;
  dk_progress_show("indexing", rows, 0, 0);
}

static dk_status build_index(dk_invocation *invocation) {
  DK_AUTO_TABLE_HANDLE table;
  DK_TRY(dk_table_handle_open_table(&table, invocation));
  const char *column = invocation->arguments[1];
  uint64_t rows = 0;
  DK_TRY(dk_client_table_index(table.client, table.name, column, show_progress, &rows,
                               invocation->error));
  dk_report_summary("the index of %s is ready; %s added to it", column,
                    dk_counted(rows, "row").text);
  return DK_OK;
}

const dk_command dk_table_list_subcommand = {
    .name = "list",
    .usage = "",
    .summary = "List the tables and dimensions that can be scanned",
    .options = options,
    .run = list,
};

const dk_command dk_table_describe_subcommand = {
    .name = "describe",
    .usage = "NAME",
    .summary = "Show a table's columns, families and indexes",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = describe,
};

const dk_command dk_table_index_subcommand = {
    .name = "index",
    .usage = "NAME COL",
    .summary = "Index a column, so that scans can find its values",
    .details = "Writes go on meanwhile. If the build is interrupted, run it again.\n",
    .min_arguments = 2,
    .max_arguments = 2,
    .run = build_index,
};
