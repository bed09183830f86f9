#include "ops/command/table/table.h"

dk_status dk_table_handle_open(dk_table_handle *table, dk_invocation *invocation) {
  const dk_text_options text = dk_command_text_options();
  *table = (dk_table_handle){.name = invocation->arguments[0],
                             .text = {.null_count = text.null_count,
                                      .nulls = text.nulls,
                                      .date_format = text.date_format,
                                      .timezone = text.timezone,
                                      .decimal_comma = text.decimal_comma,
                                      .decimal_point = text.decimal_point}};
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &table->client));
  return dk_client_table_describe(table->client, table->name, &table->info, invocation->error);
}

dk_status dk_table_handle_open_table(dk_table_handle *table, dk_invocation *invocation) {
  DK_TRY(dk_table_handle_open(table, invocation));
  return table->info->form != DK_TABLE_OF_MEMBERS
             ? DK_OK
             : dk_fail(invocation->error, DK_INVALID,
                       "%s is a dimension: `table scan` reads it, and only the commands for "
                       "dimensions write to it",
                       table->name);
}

void dk_table_handle_close(dk_table_handle *table) {
  dk_release(table->info);
}

dk_column dk_column_of_texts(const char *const *texts, size_t count, dk_arena *arena) {
  DK_AUTO_COLUMN_BUILDER builder = {.type = DK_TEXT};
  for (const char *const *text = texts; text < texts + count; text++) {
    *text == nullptr ? dk_column_add_null(&builder)
                     : dk_column_add_bytes(&builder, dk_bytes_of_string(*text));
  }
  return dk_column_builder_copy(&builder, arena);
}

dk_table_rows dk_table_row_of(const dk_table_handle *table, const char *const *values, size_t count,
                              dk_arena *arena) {
  dk_column *columns = DK_ARENA_NEW(arena, dk_column, count);
  for (size_t i = 0; i < count; i++) {
    /* As in a file, an empty field is NULL. A cell has no NULL. */
    const bool is_blank = values[i] != nullptr && dk_is_blank(values[i]);
    const char *value = is_blank && table->info->form == DK_TABLE_OF_COLUMNS ? nullptr : values[i];
    columns[i] = dk_column_of_texts(&value, 1, arena);
  }
  return (dk_table_rows){table->name, count, columns, .text = &table->text};
}

void dk_cell_place_of(const char *row, const char *column, dk_arena *arena, const char *place[3]) {
  char *rest = column == nullptr ? nullptr : dk_arena_copy_string(arena, column);
  place[0] = row;
  place[1] = strsep(&rest, ":");
  place[2] = rest;
}

dk_status dk_table_key_of(const dk_table_handle *table, dk_invocation *invocation,
                          const char *timestamp, dk_table_rows *key) {
  const char *const *values = invocation->arguments + 1;
  const size_t count = invocation->argument_count - 1;
  if (table->info->form == DK_TABLE_OF_COLUMNS) {
    *key = dk_table_row_of(table, values, count, invocation->arena);
    return timestamp == nullptr
               ? DK_OK
               : dk_fail_usage(invocation, "--timestamp is for tables of plain cells");
  }
  if (count > 2) {
    return dk_fail_usage(invocation, "name the cells of table %s as ROW [FAMILY[:COLUMN]]",
                         table->name);
  }
  const char *place[] = {nullptr, nullptr, nullptr, timestamp};
  dk_cell_place_of(values[0], count == 2 ? values[1] : nullptr, invocation->arena, place);
  *key = dk_table_row_of(table, place, timestamp == nullptr ? 3 : 4, invocation->arena);
  return DK_OK;
}

static const dk_command *const subcommands[] = {
    &dk_table_create_subcommand, &dk_table_list_subcommand,   &dk_table_describe_subcommand,
    &dk_table_load_subcommand,   &dk_table_index_subcommand,  &dk_table_put_subcommand,
    &dk_table_get_subcommand,    &dk_table_delete_subcommand, &dk_table_increment_subcommand,
    &dk_table_scan_subcommand,   &dk_table_splits_subcommand, nullptr};

const dk_command dk_table_command = {
    .name = "table",
    .usage = "COMMAND ...",
    .summary = "Make, write and scan sorted tables",
    .details = "A table holds plain cells (row, family, column, timestamp, value), or typed\n"
               "columns that are mapped onto them. `dimkey drop` removes one.\n",
    .subcommands = subcommands,
};
