/* Tables of random shape under random operations, against a list of rows. Every predicate must give
 * the list's rows: with pushdown and indexes, without them, and split. */
#include "base/thread.h"
#include "tests/support/tables.h"
#include "tests/support/values.h"

#include <stdatomic.h>

enum {
  COLUMNS = 6,
  POOL = 5,
  MAX_ROWS = 4096,
  MAX_PREDICATES = 4,
  MAX_LIST = 3
};

static const char *const names[COLUMNS] = {"a", "b", "c", "d", "e", "f"};

typedef struct {
  dk_value values[COLUMNS];
} model_row;

typedef struct {
  size_t column;
  dk_comparison comparison;
  size_t count;
  dk_value values[MAX_LIST];
} condition;

static uint64_t seed;
static dk_client *client;
static dk_arena arena;
static dk_table_definition table;
static dk_field fields[COLUMNS];
static dk_value pool[COLUMNS][POOL]; /* few values, so that keys repeat and predicates match */
static model_row rows[MAX_ROWS];
static size_t row_count;
static struct {
  size_t indexed;
  size_t narrowed;
  size_t split;
} scans;

static size_t below(size_t bound) {
  return dk_test_random_below(&seed, bound);
}

static dk_packing_definition random_packing(size_t first, size_t count, size_t encodings) {
  dk_packing_definition packing = {count, names + first, (dk_encoding)below(encodings)};
  packing.delimiter = (char)(packing.encoding == DK_ENCODING_DELIMITED ? "#-:"[below(3)] : '\0');
  return packing;
}

/* The key is the first columns. */
static void make_random_table(void) {
  static const char *const types[] = {"text", "text",      "bytes", "int32",         "int64",
                                      "date", "timestamp", "bool",  "decimal(38,4)", "float64"};
  static const dk_family_definition families[] = {{"plain", 1}, {"kept", 3}};
  static dk_column_definition columns[COLUMNS];
  static dk_cell_definition cells[COLUMNS];
  const size_t key_count = below(8) == 0 ? COLUMNS : 1 + below(3);
  for (size_t i = 0; i < COLUMNS; i++) {
    fields[i] = dk_test_field(names[i], types[below(DK_LENGTH(types) - (i < key_count))]);
    columns[i] =
        (dk_column_definition){names[i], fields[i].type, fields[i].precision, fields[i].scale};
    for (size_t j = 0; j < POOL; j++) {
      pool[i][j] = dk_test_value(&fields[i], &seed, &arena);
    }
  }
  table = (dk_table_definition){"t", 2, families, COLUMNS, columns, .cells = cells};
  table.row_key = random_packing(0, key_count, below(2) + 1);
  table.force_unique = below(4) == 0;
  for (size_t first = key_count; first < COLUMNS && below(4) > 0; table.cell_count++) {
    const size_t count = 1 + below(COLUMNS - first);
    cells[table.cell_count] = (dk_cell_definition){families[below(2)].name, names[first]};
    cells[table.cell_count].packing = random_packing(first, count, 3);
    first += count;
  }
  row_count = 0;
  EXPECT_OK(dk_client_table_create(client, &table, nullptr, &dk_test_error));
}

static int compare_keys(const void *a, const void *b) {
  int order = 0;
  for (size_t i = 0; i < table.row_key.count && order == 0; i++) {
    order = dk_value_compare(fields[i].type, &((const model_row *)a)->values[i],
                             &((const model_row *)b)->values[i]);
  }
  return order;
}

static size_t model_delete(const model_row *key) {
  const size_t before = row_count;
  row_count = 0;
  for (size_t i = 0; i < before; i++) {
    if (compare_keys(&rows[i], key) != 0) {
      rows[row_count++] = rows[i];
    }
  }
  return before - row_count;
}

/* Fills `batch`, and gives its first `width` columns. */
static dk_table_rows random_rows(model_row *batch, size_t count, size_t width) {
  dk_column *columns = DK_ARENA_NEW(&arena, dk_column, width);
  for (size_t i = 0; i < width; i++) {
    DK_AUTO_COLUMN_BUILDER builder = {.type = fields[i].type};
    for (size_t row = 0; row < count; row++) {
      batch[row].values[i] = pool[i][below(POOL)];
      dk_value_add_to_column(&fields[i], &batch[row].values[i], &builder);
    }
    columns[i] = dk_column_builder_copy(&builder, &arena);
  }
  return (dk_table_rows){"t", width, columns};
}

static void put_some(void) {
  model_row batch[60];
  const size_t count = below(DK_LENGTH(batch));
  const dk_table_rows sent = random_rows(batch, count, COLUMNS);
  uint64_t expected = 0;
  for (size_t i = 0; i < count; i++) {
    expected += table.force_unique ? 0 : model_delete(&batch[i]);
    rows[row_count++] = batch[i];
  }
  uint64_t replaced = expected;
  EXPECT_OK(dk_client_table_put(client, &sent, below(2) ? &replaced : nullptr, &dk_test_error));
  EXPECT_EQUAL(replaced, expected);
}

static void delete_some(void) {
  model_row keys[3];
  const dk_table_rows sent = random_rows(keys, DK_LENGTH(keys), table.row_key.count);
  uint64_t deleted = 0;
  EXPECT_OK(dk_client_table_delete(client, &sent, &deleted, &dk_test_error));
  EXPECT_EQUAL(deleted, model_delete(&keys[0]) + model_delete(&keys[1]) + model_delete(&keys[2]));
}

static void index_one(void) {
  EXPECT_OK(
      dk_client_table_index(client, "t", names[below(COLUMNS)], nullptr, nullptr, &dk_test_error));
}

static void compare_gets(void) {
  model_row keys[4];
  const dk_table_rows sent = random_rows(keys, DK_LENGTH(keys), table.row_key.count);
  DK_AUTO_BUFFER expected = {};
  DK_AUTO_BUFFER found = {};
  for (size_t i = 0; i < DK_LENGTH(keys) * row_count; i++) {
    if (compare_keys(&rows[i % row_count], &keys[i / row_count]) == 0) {
      dk_buffer_printf(&expected, "%zu ", i / row_count);
      dk_test_add_line(fields, rows[i % row_count].values, COLUMNS, &expected);
    }
  }
  EXPECT_OK(
      dk_client_table_get(client, &sent, nullptr, dk_test_collect_lines, &found, &dk_test_error));
  EXPECT_TEXT(dk_test_sort_lines(&found), dk_test_sort_lines(&expected));
}

static dk_predicate random_predicate(condition *made) {
  made->column = below(2) ? below(table.row_key.count) : below(COLUMNS);
  const dk_field *field = &fields[made->column];
  made->comparison = (dk_comparison)below(DK_WHERE_IS_NOT_NULL + 1);
  if (made->comparison == DK_WHERE_STARTS_WITH && !dk_type_is_string(field->type)) {
    made->comparison = DK_WHERE_EQUAL;
  }
  made->count =
      made->comparison == DK_WHERE_IN ? below(MAX_LIST + 1) : made->comparison < DK_WHERE_IS_NULL;
  DK_AUTO_COLUMN_BUILDER builder = {.type = field->type};
  for (dk_value *value = made->values; value < made->values + made->count; value++) {
    *value = below(5) ? pool[made->column][below(POOL)] : dk_test_value(field, &seed, &arena);
    if (made->comparison == DK_WHERE_STARTS_WITH && field->type == DK_BYTES) {
      value->bytes.size = below(value->bytes.size + 1);
    }
    dk_value_add_to_column(field, value, &builder);
  }
  return (dk_predicate){field->name, made->comparison, dk_column_builder_copy(&builder, &arena)};
}

static bool holds(const condition *test, const model_row *row) {
  const dk_value *value = &row->values[test->column];
  if (test->comparison >= DK_WHERE_IS_NULL) {
    return value->present == (test->comparison == DK_WHERE_IS_NOT_NULL);
  }
  bool passes = false;
  for (const dk_value *other = test->values; other < test->values + test->count; other++) {
    const int order = dk_value_compare(fields[test->column].type, value, other);
    const bool outcomes[] = {order == 0,  order != 0, (order < 0), order <= 0,
                             (order > 0), order >= 0, order == 0};
    passes |=
        value->present && other->present &&
        (test->comparison == DK_WHERE_STARTS_WITH ? dk_bytes_start_with(value->bytes, other->bytes)
                                                  : outcomes[test->comparison]);
  }
  return passes;
}

static void scan(const dk_table_query *query, dk_buffer *lines) {
  EXPECT_OK(dk_client_table_scan(client, query, dk_test_collect_lines, lines, &dk_test_error));
}

static void scan_in_splits(dk_table_query query, dk_buffer *lines) {
  dk_split_list *splits = nullptr;
  /* Splits of the whole table suit any scan, also one that uses an index. */
  const dk_table_query whole = {"t"};
  EXPECT_OK(dk_client_table_split(client, below(2) ? &query : &whole, 3, &splits, &dk_test_error));
  for (size_t i = 0; i < splits->count; i++) {
    query.split = &splits->items[i];
    scan(&query, lines);
  }
  scans.split += splits->count > 1;
  dk_release(splits);
}

static void count_plan(const dk_table_query *query) {
  dk_explanation *plan = nullptr;
  EXPECT_OK(dk_client_table_explain(client, query, &plan, &dk_test_error));
  scans.indexed += plan->index[0] != '\0' && plan->rows_returned > 0;
  scans.narrowed +=
      plan->index[0] == '\0' && plan->rows_returned > 0 && plan->rows_read < row_count;
  dk_release(plan);
}

static void compare_scans(void) {
  condition conditions[MAX_PREDICATES];
  dk_predicate where[MAX_PREDICATES];
  dk_table_query query = {"t", below(MAX_PREDICATES), where};
  for (size_t i = 0; i < query.where_count; i++) {
    where[i] = random_predicate(&conditions[i]);
  }
  const size_t first = below(COLUMNS);
  query.read.select = (dk_name_list){1 + below(COLUMNS - first), names + first};
  DK_AUTO_BUFFER expected = {};
  qsort(rows, row_count, sizeof *rows, compare_keys);
  for (const model_row *row = rows; row < rows + row_count; row++) {
    bool passes = true;
    for (size_t i = 0; i < query.where_count; i++) {
      passes &= holds(&conditions[i], row);
    }
    if (passes) {
      dk_test_add_line(fields + first, row->values + first, query.read.select.count, &expected);
    }
  }
  count_plan(&query);
  DK_AUTO_BUFFER pushed = {};
  DK_AUTO_BUFFER plain = {};
  below(8) == 0 ? scan_in_splits(query, &pushed) : scan(&query, &pushed);
  query.no_pushdown = true;
  scan(&query, &plain);
  if (table.row_key.encoding == DK_ENCODING_BINARY && !table.force_unique) {
    EXPECT_TEXT(dk_buffer_string(&plain), dk_buffer_string(&expected));
  }
  EXPECT_TEXT(dk_test_sort_lines(&plain), dk_test_sort_lines(&expected));
  EXPECT_TEXT(dk_test_sort_lines(&pushed), dk_buffer_string(&expected));
}

static void random_tables_agree_with_a_model_across_reopenings(void) {
  static void (*const operations[])(void) = {put_some, put_some, put_some, delete_some, index_one};
  for (uint64_t round = 1; round <= 16; round++) {
    seed = round;
    const char *path = dk_test_folder();
    client = dk_test_embedded_client(path);
    make_random_table();
    for (size_t step = 1; step <= 20; step++) {
      operations[below(DK_LENGTH(operations))]();
      compare_gets();
      for (size_t i = 0; i < 8; i++) {
        compare_scans();
      }
      if (step % 10 == 0) {
        dk_client_close(client);
        dk_test_verify_table(path, "t");
        client = step < 20 ? dk_test_embedded_client(path) : nullptr;
      }
    }
    dk_arena_reset(&arena);
  }
  EXPECT(scans.indexed > 50 && scans.narrowed > 50 && scans.split > 10);
}

enum {
  BUSY_ROWS = 50000,
  BUSY_BATCH = 200
};

static dk_status put_numbers(uint64_t *own_seed, size_t first, size_t count, dk_error *error) {
  DK_AUTO_FREE int64_t *numbers = dk_allocate(2 * count, sizeof *numbers);
  for (size_t i = 0; i < count; i++) {
    numbers[i] = (int64_t)(first + i);
    numbers[count + i] = (int64_t)dk_test_random_below(own_seed, 1000);
  }
  const dk_column columns[] = {{DK_INT64, count, numbers}, {DK_INT64, count, numbers + count}};
  return dk_client_table_put(client, &(dk_table_rows){"t", 2, columns}, nullptr, error);
}

static void *keep_writing(void *stop) {
  static dk_error error;
  uint64_t own_seed = 7;
  while (!atomic_load((atomic_bool *)stop) && error.status == DK_OK) {
    const int64_t first = (int64_t)dk_test_random_below(&own_seed, BUSY_ROWS);
    const dk_table_rows key = {"t", 1, &(dk_column){DK_INT64, 1, &first}};
    if (put_numbers(&own_seed, (size_t)first, BUSY_BATCH, &error) == DK_OK) {
      error.status = dk_client_table_delete(client, &key, nullptr, &error);
    }
  }
  return &error;
}

static void an_index_is_built_while_writes_go_on(void) {
  const char *path = dk_test_folder();
  client = dk_test_embedded_client(path);
  const dk_column_definition columns[] = {{"a", DK_INT64}, {"b", DK_INT64}};
  table = (dk_table_definition){"t", .column_count = 2, .columns = columns, .row_key = {1, names}};
  EXPECT_OK(dk_client_table_create(client, &table, nullptr, &dk_test_error));
  EXPECT_OK(put_numbers(&seed, 0, BUSY_ROWS, &dk_test_error));
  atomic_bool stop = false;
  const pthread_t writer = dk_thread_start("writer", keep_writing, &stop);
  const dk_status built = dk_client_table_index(client, "t", "b", nullptr, nullptr, &dk_test_error);
  atomic_store(&stop, true);
  void *error = nullptr;
  pthread_join(writer, &error);
  EXPECT_OK(built);
  EXPECT_TEXT(((dk_error *)error)->message, "");
  dk_table_info *info = nullptr;
  EXPECT_OK(dk_client_table_describe(client, "t", &info, &dk_test_error));
  EXPECT(info->indexes.count == 1 && info->unfinished_indexes.count == 0);
  dk_release(info);
  dk_client_close(client);
  dk_test_verify_table(path, "t");
}

DK_TEST_MAIN(DK_TEST(random_tables_agree_with_a_model_across_reopenings),
             DK_TEST(an_index_is_built_while_writes_go_on))
