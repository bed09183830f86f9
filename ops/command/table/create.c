#include "ops/command/catalog/definition.h"
#include "ops/command/table/table.h"

static struct {
  const char **families;
  const char **columns;
  const char **row_key;
  char *row_key_encoding;
  const char **cells;
  int force_unique;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_LIST("family", &flags.families, "FAMILY[:VERSIONS]",
                   "a family of columns, and how many versions each keeps (default 1)"),
    DK_OPTION_LIST("column", &flags.columns, "NAME[:TYPE]", "a typed column (default text)"),
    DK_OPTION_LIST("row-key", &flags.row_key, "COL,...", "the columns by which rows are sorted"),
    DK_OPTION_VALUE("row-key-encoding", &flags.row_key_encoding, "ENCODING",
                    "binary (the default), or delimited, on which only equality is pushed down"),
    DK_OPTION_LIST("cell", &flags.cells, "FAMILY:QUALIFIER=COL,...[:ENCODING]",
                   "columns that share a cell; all others share one more"),
    DK_OPTION_FLAG("force-unique", &flags.force_unique, "keep all rows of equal key"),
    POPT_TABLEEND};

/* `text` is NULL, a name, or delimited=CHAR. */
static dk_status read_encoding(dk_invocation *invocation, char *text,
                               dk_packing_definition *packing) {
  const char *name = strsep(&text, "=");
  int encoding = DK_ENCODING_BINARY;
  DK_TRY(dk_option_choice(invocation, "an encoding", name, DK_ENCODING_NAMES, &encoding));
  if (text != nullptr && strlen(text) != 1) {
    return dk_fail_usage(invocation, "a delimiter is one character, as in delimited=|");
  }
  packing->encoding = (dk_encoding)encoding;
  packing->delimiter = (char)(text == nullptr ? '\0' : text[0]);
  return DK_OK;
}

static dk_status read_cell(dk_invocation *invocation, const char *text, dk_cell_definition *cell) {
  char *rest = dk_arena_copy_string(invocation->arena, text);
  cell->family = strsep(&rest, ":");
  cell->qualifier = strsep(&rest, "=");
  if (rest == nullptr) {
    return dk_fail_usage(invocation, "--cell %s is not FAMILY:QUALIFIER=COL[,COL...][:ENCODING]",
                         dk_quote(dk_bytes_of_string(text)).text);
  }
  cell->packing.columns = dk_list_split(invocation->arena, strsep(&rest, ":"), ',');
  cell->packing.count = dk_list_count(cell->packing.columns);
  return read_encoding(invocation, rest, &cell->packing);
}

static dk_status read_families(dk_invocation *invocation, dk_table_definition *table) {
  table->family_count = dk_list_count(flags.families);
  dk_family_definition *families =
      DK_ARENA_NEW(invocation->arena, dk_family_definition, table->family_count);
  table->families = families;
  for (size_t i = 0; i < table->family_count; i++) {
    char *rest = dk_arena_copy_string(invocation->arena, flags.families[i]);
    families[i].name = strsep(&rest, ":");
    int64_t versions = 1;
    DK_TRY(dk_option_integer(invocation, "a family's VERSIONS", rest, 1, &versions));
    families[i].versions = (uint32_t)DK_MIN(versions, UINT32_MAX);
  }
  return DK_OK;
}

static dk_status read_mapping(dk_invocation *invocation, dk_table_definition *table) {
  dk_arena *arena = invocation->arena;
  table->column_count = dk_list_count(flags.columns);
  dk_column_definition *columns = DK_ARENA_NEW(arena, dk_column_definition, table->column_count);
  table->columns = columns;
  for (size_t i = 0; i < table->column_count; i++) {
    dk_field *field = DK_ARENA_NEW(arena, dk_field, 1);
    DK_TRY(dk_option_field(invocation, "column", flags.columns[i], field));
    columns[i] = (dk_column_definition){field->name, field->type, field->precision, field->scale};
  }
  table->cell_count = dk_list_count(flags.cells);
  dk_cell_definition *cells = DK_ARENA_NEW(arena, dk_cell_definition, table->cell_count);
  table->cells = cells;
  for (size_t i = 0; i < table->cell_count; i++) {
    DK_TRY(read_cell(invocation, flags.cells[i], &cells[i]));
  }
  table->row_key.columns = dk_option_columns(arena, flags.row_key, 0);
  table->row_key.count = dk_list_count(table->row_key.columns);
  table->force_unique = flags.force_unique;
  return read_encoding(invocation, flags.row_key_encoding, &table->row_key);
}

static dk_status run(dk_invocation *invocation) {
  if ((flags.columns == nullptr) != (flags.row_key == nullptr) ||
      (flags.columns == nullptr &&
       (flags.families == nullptr || flags.row_key_encoding != nullptr))) {
    return dk_fail_usage(invocation, "give --family alone, or --column and --row-key");
  }
  dk_table_definition table = {.name = invocation->arguments[0]};
  DK_TRY(read_families(invocation, &table));
  DK_TRY(read_mapping(invocation, &table));
  dk_client *client = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_CREATE, &client));
  DK_TRY(dk_client_table_create(client, &table, nullptr, invocation->error));
  dk_report_summary("table %s is ready", table.name);
  return DK_OK;
}

const dk_command dk_table_create_subcommand = {
    .name = "create",
    .usage = "NAME (--family FAMILY[:VERSIONS]... | --column NAME:TYPE... --row-key COL,...)",
    .summary = "Make a table",
    .details =
        "With families alone, any row may have any columns. With --column, rows are typed:\n"
        "text, nocase, bytes, int32, int64, date, timestamp, float64, decimal(P,S) or bool.\n"
        "A cell's ENCODING is binary, json, delimited (by #) or delimited=CHAR.\n\n"
        "  dimkey table create pages --family content:3 --family hits\n"
        "  dimkey table create sales --column shop:int32 --column day:date \\\n"
        "      --column 'total:decimal(12,2)' --row-key shop,day\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
