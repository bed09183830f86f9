/* `table put`, `table delete` and `table increment`. */
#include "ops/command/table/table.h"

#include <inttypes.h>
#include <stdio.h>

static struct {
  char *timestamp;
  char *expected;
  int if_absent;
  char *by;
} flags;

static const struct poptOption put_options[] = {
    DK_OPTION_VALUE("timestamp", &flags.timestamp, "TIME",
                    "the time of the cells' versions (default: they are the newest)"),
    DK_OPTION_VALUE("if", &flags.expected, "VALUE", "put one cell, only if it holds this"),
    DK_OPTION_FLAG("if-absent", &flags.if_absent, "put one cell, only if it holds nothing"),
    DK_OPTIONS_FOR_VALUES, POPT_TABLEEND};

static const struct poptOption delete_options[] = {
    DK_OPTION_VALUE("timestamp", &flags.timestamp, "TIME", "only this version of a cell"),
    DK_OPTIONS_FOR_VALUES, POPT_TABLEEND};

static const struct poptOption increment_options[] = {
    DK_OPTION_VALUE("by", &flags.by, "N", "the amount, which may be negative (default 1)"),
    POPT_TABLEEND};

/* NAME=VALUE arguments. */
typedef struct {
  size_t count;
  const char **names;
  const char **values;
} assignments;

static dk_status read_assignments(dk_invocation *invocation, size_t first, const char *form,
                                  assignments *read) {
  const size_t count = invocation->argument_count - first;
  *read = (assignments){count, DK_ARENA_NEW(invocation->arena, const char *, count),
                        DK_ARENA_NEW(invocation->arena, const char *, count)};
  bool valid = count > 0;
  for (size_t i = 0; i < count; i++) {
    char *rest = dk_arena_copy_string(invocation->arena, invocation->arguments[first + i]);
    read->names[i] = strsep(&rest, "=");
    read->values[i] = rest;
    valid &= rest != nullptr;
  }
  return valid ? DK_OK
               : dk_fail_usage(invocation, "table %s takes %s", invocation->arguments[0], form);
}

static dk_status put_row(dk_invocation *invocation, const dk_table_handle *table) {
  if (flags.timestamp != nullptr || flags.expected != nullptr || flags.if_absent) {
    return dk_fail_usage(invocation,
                         "--timestamp, --if and --if-absent are for tables of plain cells");
  }
  assignments given;
  DK_TRY(read_assignments(invocation, 1, "COL=VALUE...", &given));
  dk_table_rows row = dk_table_row_of(table, given.values, given.count, invocation->arena);
  row.names = given.names;
  uint64_t replaced = 0;
  DK_TRY(dk_client_table_put(table->client, &row, &replaced, invocation->error));
  dk_report_summary("put 1 row%s", replaced > 0 ? ", which replaced another" : "");
  return DK_OK;
}

static dk_status check_and_put(dk_invocation *invocation, const dk_table_handle *table,
                               const assignments *given) {
  if (given->count > 1 || flags.timestamp != nullptr ||
      (flags.expected != nullptr && flags.if_absent)) {
    return dk_fail_usage(invocation, "give --if or --if-absent, one cell, and no --timestamp");
  }
  const char *values[] = {nullptr, nullptr, nullptr, flags.expected, given->values[0]};
  dk_cell_place_of(invocation->arguments[1], given->names[0], invocation->arena, values);
  const dk_table_rows row = dk_table_row_of(table, values, DK_LENGTH(values), invocation->arena);
  bool applied = false;
  DK_TRY(dk_client_table_check_and_put(table->client, &row, &applied, invocation->error));
  if (!applied) {
    return dk_fail(invocation->error, DK_CONFLICT, "nothing was put: the cell %s",
                   flags.if_absent ? "has a value" : "does not hold that value");
  }
  dk_report_summary("put 1 cell");
  return DK_OK;
}

void dk_table_note_dropped(uint64_t dropped, dk_buffer *note) {
  if (dropped > 0) {
    dk_buffer_printf(note, "; %s dropped, as older than all the versions that are kept",
                     dk_counted(dropped, "cell").text);
  }
}

static dk_status put_cells(dk_invocation *invocation, const dk_table_handle *table) {
  assignments given;
  DK_TRY(read_assignments(invocation, 2, "ROW FAMILY:COLUMN=VALUE...", &given));
  if (flags.expected != nullptr || flags.if_absent) {
    return check_and_put(invocation, table, &given);
  }
  enum {
    FIELDS = 5
  };
  const char **texts = DK_ARENA_NEW(invocation->arena, const char *, FIELDS *given.count);
  for (size_t cell = 0; cell < given.count; cell++) {
    const char *values[FIELDS] = {nullptr, nullptr, nullptr, flags.timestamp, given.values[cell]};
    dk_cell_place_of(invocation->arguments[1], given.names[cell], invocation->arena, values);
    for (size_t field = 0; field < FIELDS; field++) {
      texts[field * given.count + cell] = values[field];
    }
  }
  dk_column columns[FIELDS];
  for (size_t field = 0; field < FIELDS; field++) {
    columns[field] =
        dk_column_of_texts(texts + field * given.count, given.count, invocation->arena);
  }
  const dk_table_rows rows = {table->name, FIELDS, columns, .text = &table->text};
  uint64_t dropped = 0;
  DK_TRY(dk_client_table_put_versions(
      table->client, &rows, flags.timestamp != nullptr ? &dropped : nullptr, invocation->error));
  DK_AUTO_BUFFER note = {};
  dk_table_note_dropped(dropped, &note);
  dk_report_summary("put %s%s", dk_counted(given.count - dropped, "cell").text,
                    dk_buffer_string(&note));
  return DK_OK;
}

/* A blank time would be NULL, which means the newest version, or all. */
static dk_status open_table(dk_table_handle *table, dk_invocation *invocation) {
  DK_TRY(dk_table_handle_open_table(table, invocation));
  return flags.timestamp == nullptr || !dk_is_blank(flags.timestamp)
             ? DK_OK
             : dk_fail_usage(invocation, "--timestamp is blank");
}

static dk_status put(dk_invocation *invocation) {
  DK_AUTO_TABLE_HANDLE table;
  DK_TRY(open_table(&table, invocation));
  return dk_without_row(invocation, table.info->form == DK_TABLE_OF_COLUMNS
                                        ? put_row(invocation, &table)
                                        : put_cells(invocation, &table));
}

static dk_status delete_key(dk_invocation *invocation) {
  DK_AUTO_TABLE_HANDLE table;
  DK_TRY(open_table(&table, invocation));
  dk_table_rows key;
  DK_TRY(dk_table_key_of(&table, invocation, flags.timestamp, &key));
  uint64_t deleted = 0;
  DK_TRY(dk_without_row(invocation,
                        dk_client_table_delete(table.client, &key, &deleted, invocation->error)));
  dk_report_summary(
      "deleted %s",
      dk_counted(deleted, table.info->form == DK_TABLE_OF_COLUMNS ? "row" : "version").text);
  return DK_OK;
}

static dk_status increment(dk_invocation *invocation) {
  int64_t value = 0;
  DK_TRY(dk_option_integer(invocation, "--by", flags.by, INT64_MIN, &value));
  DK_AUTO_TABLE_HANDLE table;
  DK_TRY(open_table(&table, invocation));
  const char *values[] = {nullptr, nullptr, nullptr, flags.by == nullptr ? "1" : flags.by};
  dk_cell_place_of(invocation->arguments[1], invocation->arguments[2], invocation->arena, values);
  const dk_table_rows row = dk_table_row_of(&table, values, DK_LENGTH(values), invocation->arena);
  DK_TRY(dk_without_row(invocation,
                        dk_client_table_increment(table.client, &row, &value, invocation->error)));
  printf("%" PRId64 "\n", value);
  return DK_OK;
}

const dk_command dk_table_put_subcommand = {
    .name = "put",
    .usage = "NAME (ROW FAMILY:COLUMN=VALUE... | COL=VALUE...)",
    .summary = "Write some cells of a row, or a whole typed row",
    .details =
        "A typed row replaces the row of its key: a column that is left out becomes NULL.\n\n"
        "  dimkey table put pages /home content:title=Welcome\n"
        "  dimkey table put sales shop=7 day=2024-03-04 total=19.50\n",
    .min_arguments = 2,
    .max_arguments = DK_ANY_COUNT,
    .options = put_options,
    .run = put,
};

const dk_command dk_table_delete_subcommand = {
    .name = "delete",
    .usage = "NAME (ROW [FAMILY[:COLUMN]] | KEY_PART...)",
    .summary = "Remove a row or some of its cells, with all their versions",
    .min_arguments = 2,
    .max_arguments = DK_ANY_COUNT,
    .options = delete_options,
    .run = delete_key,
};

const dk_command dk_table_increment_subcommand = {
    .name = "increment",
    .usage = "NAME ROW FAMILY:COLUMN",
    .summary = "Add to a counter in a cell, and print it",
    .details = "A cell that holds nothing counts as 0. A retry never adds twice.\n",
    .min_arguments = 3,
    .max_arguments = 3,
    .options = increment_options,
    .run = increment,
};
