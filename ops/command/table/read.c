/* `table get`, `table scan` and `table splits`. */
#include "ops/command/progress.h"
#include "ops/command/table/table.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>

static struct {
  const char **select;
  char *versions;
  char *as_of;
  const char **where;
  char *prefix;
  char *limit;
  char *split;
  char *split_count;
  int count;
  int cells;
  int explain;
  int no_pushdown;
} flags;

static const struct poptOption get_options[] = {
    DK_OPTION_LIST("select", &flags.select, "COL,...", "only these columns, in this order"),
    DK_OPTION_VALUE("versions", &flags.versions, "N", "the newest N versions of each cell"),
    DK_OPTION_VALUE("as-of", &flags.as_of, "TIME", "leave out later versions"),
    DK_OPTIONS_FOR_ROWS,
    DK_OPTIONS_FOR_VALUES,
    POPT_TABLEEND};

static const struct poptOption where_options[] = {
    DK_OPTION_LIST("where", &flags.where, "CONDITION",
                   "COL=VALUE (or != < <= > >=, or ^= for a prefix), COL in (A,B), or COL is [not] "
                   "null; all must hold"),
    DK_OPTION_VALUE("prefix", &flags.prefix, "TEXT", "only row keys that start so"), POPT_TABLEEND};

static const struct poptOption scan_options[] = {
    DK_OPTION_GROUP(where_options, nullptr),
    DK_OPTION_VALUE("limit", &flags.limit, "N", "at most this many rows"),
    DK_OPTION_VALUE("split", &flags.split, "SPLIT", "only this part, from `table splits`"),
    DK_OPTION_FLAG("cells", &flags.cells, "show the cells that hold a table's columns"),
    DK_OPTION_FLAG("count", &flags.count, "instead of the rows, show how many there are"),
    DK_OPTION_FLAG("explain", &flags.explain,
                   "instead of the rows, show the ranges, the index, and rows read and returned"),
    DK_OPTION_FLAG("no-pushdown", &flags.no_pushdown, "use neither key ranges nor indexes"),
    DK_OPTION_GROUP(get_options, nullptr),
    POPT_TABLEEND};

static const struct poptOption splits_options[] = {
    DK_OPTION_VALUE("count", &flags.split_count, "N",
                    "at most this many (default: one for each 64 MiB)"),
    DK_OPTION_GROUP(where_options, nullptr), DK_OPTIONS_FOR_VALUES, POPT_TABLEEND};

typedef struct {
  dk_rows_writer *writer;
  bool begun;
} result_file;

static void close_result(result_file *result) {
  dk_rows_writer_close(&result->writer);
}

static dk_status write_batch(void *context, const dk_table_batch *batch, dk_error *error) {
  result_file *result = context;
  if (!result->begun) {
    DK_AUTO_FREE const char **names = dk_allocate(batch->field_count, sizeof *names);
    for (size_t i = 0; i < batch->field_count; i++) {
      names[i] = batch->fields[i].name;
    }
    DK_TRY(dk_rows_writer_begin(result->writer, names, batch->field_count, error));
    result->begun = true;
  }
  dk_progress_show("writing", dk_rows_writer_count(result->writer), 0, 0);
  return dk_rows_writer_write(result->writer, batch->columns, batch->field_count, error);
}

static dk_status read_options(dk_invocation *invocation, dk_read_options *options) {
  int64_t versions = 1;
  DK_TRY(dk_option_integer(invocation, "--versions", flags.versions, 1, &versions));
  const char **select = dk_option_columns(invocation->arena, flags.select, 0);
  *options = (dk_read_options){.select = {dk_list_count(select), select},
                               .versions = (uint32_t)DK_MIN(versions, UINT32_MAX),
                               .as_of = flags.as_of};
  return DK_OK;
}

static dk_status get(dk_invocation *invocation) {
  dk_read_options options;
  DK_TRY(read_options(invocation, &options));
  DK_AUTO_TABLE_HANDLE table;
  DK_TRY(dk_table_handle_open_table(&table, invocation));
  dk_table_rows key;
  DK_TRY(dk_table_key_of(&table, invocation, nullptr, &key));
  DK_CLEANUP(close_result) result_file result = {};
  DK_TRY(dk_command_open_rows(invocation, &result.writer));
  DK_TRY(dk_without_row(invocation, dk_client_table_get(table.client, &key, &options, write_batch,
                                                        &result, invocation->error)));
  return dk_rows_writer_count(result.writer) == 0
             ? dk_fail(invocation->error, DK_NOT_FOUND, "table %s has nothing there", table.name)
             : dk_rows_writer_commit(result.writer, invocation->error);
}

static bool read_hex(const char *text, dk_arena *arena, dk_bytes *bytes) {
  uint8_t *data = dk_arena_take(arena, strlen(text));
  *bytes = dk_bytes_of(data, 0);
  return OPENSSL_hexstr2buf_ex(data, strlen(text), &bytes->size, text, '\0') == 1;
}

static dk_status read_split(dk_invocation *invocation, dk_table_query *query) {
  dk_split *split = DK_ARENA_NEW(invocation->arena, dk_split, 1);
  char *to = dk_arena_copy_string(invocation->arena, flags.split);
  const char *from = strsep(&to, ":");
  query->split = split;
  return to != nullptr && read_hex(from, invocation->arena, &split->from) &&
                 read_hex(to, invocation->arena, &split->to)
             ? DK_OK
             : dk_fail_usage(invocation, "--split takes a line that `table splits` wrote");
}

static dk_status read_query(dk_invocation *invocation, dk_table_handle *table,
                            dk_table_query *query) {
  int64_t limit = 0;
  DK_TRY(dk_option_integer(invocation, "--limit", flags.limit, 1, &limit));
  size_t count = dk_list_count(flags.where);
  dk_predicate *where = DK_ARENA_NEW(invocation->arena, dk_predicate, count + 1);
  for (size_t i = 0; i < count; i++) {
    DK_TRY(dk_option_predicate(invocation, flags.where[i], &where[i]));
  }
  DK_TRY(dk_table_handle_open(table, invocation));
  if (flags.prefix != nullptr) {
    where[count++] =
        (dk_predicate){flags.cells ? "row" : table->info->key.items[0], DK_WHERE_STARTS_WITH,
                       dk_column_of_texts((const char *[]){flags.prefix}, 1, invocation->arena)};
  }
  *query = (dk_table_query){.table = table->name,
                            .where_count = count,
                            .where = where,
                            .text = &table->text,
                            .limit = (uint64_t)limit,
                            .cells = flags.cells,
                            .no_pushdown = flags.no_pushdown};
  DK_TRY(flags.split == nullptr ? DK_OK : read_split(invocation, query));
  return read_options(invocation, &query->read);
}

static void print_explanation(const dk_explanation *plan) {
  printf("index: %s\nranges: %" PRIu64 "\n", plan->index[0] == '\0' ? "none" : plan->index,
         plan->range_count);
  for (size_t i = 0; i < plan->ranges.count; i++) {
    printf("  %s\n", plan->ranges.items[i]);
  }
  printf("%srows read: %" PRIu64 "\nrows returned: %" PRIu64 "\n",
         plan->range_count > plan->ranges.count ? "  ...\n" : "", plan->rows_read,
         plan->rows_returned);
}

static dk_status explain(dk_invocation *invocation, dk_client *client,
                         const dk_table_query *query) {
  if (dk_output_path != nullptr) {
    return dk_fail_usage(invocation, "--count and --explain write no rows, so they take no -o");
  }
  dk_explanation *plan = nullptr;
  DK_TRY(dk_client_table_explain(client, query, &plan, invocation->error));
  if (!flags.explain) {
    printf("%" PRIu64 "\n", plan->rows_returned);
  } else if (dk_wants_json) {
    dk_report_json(json_pack(
        "{ss? so sI sI sI}", "index", plan->index[0] ? plan->index : nullptr, "ranges",
        dk_names_to_json(plan->ranges), "range_count", (json_int_t)plan->range_count, "rows_read",
        (json_int_t)plan->rows_read, "rows_returned", (json_int_t)plan->rows_returned));
  } else {
    print_explanation(plan);
  }
  dk_release(plan);
  return DK_OK;
}

static dk_status scan(dk_invocation *invocation) {
  DK_AUTO_TABLE_HANDLE table = {};
  dk_table_query query;
  DK_TRY(read_query(invocation, &table, &query));
  if (flags.explain || flags.count) {
    return explain(invocation, table.client, &query);
  }
  DK_CLEANUP(close_result) result_file result = {};
  DK_TRY(dk_command_open_rows(invocation, &result.writer));
  DK_TRY(dk_client_table_scan(table.client, &query, write_batch, &result, invocation->error));
  DK_TRY(dk_rows_writer_commit(result.writer, invocation->error));
  dk_report_summary("%s", dk_counted(dk_rows_writer_count(result.writer), "row").text);
  return DK_OK;
}

static void print_hex(dk_bytes bytes, char end) {
  for (size_t i = 0; i < bytes.size; i++) {
    printf("%02x", bytes.data[i]);
  }
  putchar(end);
}

static dk_status splits(dk_invocation *invocation) {
  int64_t count = 0;
  DK_TRY(dk_option_integer(invocation, "--count", flags.split_count, 1, &count));
  DK_AUTO_TABLE_HANDLE table = {};
  dk_table_query query;
  DK_TRY(read_query(invocation, &table, &query));
  dk_split_list *list = nullptr;
  DK_TRY(dk_client_table_split(table.client, &query, (uint32_t)DK_MIN(count, UINT32_MAX), &list,
                               invocation->error));
  for (size_t i = 0; i < list->count; i++) {
    print_hex(list->items[i].from, ':');
    print_hex(list->items[i].to, '\n');
  }
  dk_release(list);
  return DK_OK;
}

const dk_command dk_table_get_subcommand = {
    .name = "get",
    .usage = "NAME (ROW [FAMILY[:COLUMN]] | KEY_PART...)",
    .summary = "Show a row, or some of its cells",
    .min_arguments = 2,
    .max_arguments = DK_ANY_COUNT,
    .options = get_options,
    .run = get,
};

const dk_command dk_table_scan_subcommand = {
    .name = "scan",
    .usage = "NAME [--where CONDITION]... [--select COL,...]",
    .summary = "Write the rows of a table or a dimension",
    .details = "One consistent view, in order of row key, or of the indexed column if an index is\n"
               "used. Conditions on the leading parts of the row key read only their ranges.\n\n"
               "  dimkey table scan sales --where shop=7 --where 'day>=2024-03-01' --explain\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = scan_options,
    .run = scan,
};

const dk_command dk_table_splits_subcommand = {
    .name = "splits",
    .usage = "NAME [--count N] [--where CONDITION]...",
    .summary = "Cut a scan into parts of about equal size",
    .details = "Give each line to `table scan --split`, with the same conditions.\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = splits_options,
    .run = splits,
};
