/* Random operations on a table of plain cells, against arrays that do the same. */
#include "clients/c/rpc.h"
#include "dimkey/v1/table.pb-c.h"
#include "keystore/table/table.h"
#include "tests/support/tables.h"
#include "tests/support/values.h"

#include <inttypes.h>

enum {
  ROWS = 5,
  FAMILIES = 2,
  COLUMNS = 3,
  TIMES = 8,
  MAX_BATCH = 12
};

/* In order, and some a prefix of the next. */
static const dk_bytes row_keys[ROWS] = {{(const uint8_t *)"", 0},
                                        {(const uint8_t *)"a", 1},
                                        {(const uint8_t *)"a\0", 2},
                                        {(const uint8_t *)"a\0\1", 3},
                                        {(const uint8_t *)"\xff", 1}};
static const dk_family_definition families[FAMILIES] = {{"one", 1}, {"three", 3}};
static const char *const column_names[COLUMNS] = {"", "x", "xy"};

typedef struct {
  int64_t time; /* from TIMES up, it stands for the server's clock */
  int64_t value;
} version;

typedef struct {
  size_t count;
  version versions[4]; /* newest first */
} model_cell;

typedef struct {
  size_t row;
  size_t family;
  size_t column;
} place;

static model_cell cells[ROWS][FAMILIES][COLUMNS];
static int64_t model_clock = TIMES;
static uint64_t seed = 1;
static dk_client *client;
static dk_rows_builder request;
static dk_arena arena;

static size_t below(size_t bound) {
  return dk_test_random_below(&seed, bound);
}

static model_cell *cell_at(place at) {
  return &cells[at.row][at.family][at.column];
}

static void model_put(place at, int64_t time, int64_t value) {
  model_cell *cell = cell_at(at);
  size_t position = 0;
  while (position < cell->count && cell->versions[position].time > time) {
    position++;
  }
  if (position == cell->count || cell->versions[position].time != time) {
    memmove(&cell->versions[position + 1], &cell->versions[position],
            (cell->count++ - position) * sizeof(version));
  }
  cell->versions[position] = (version){time, value};
  cell->count = DK_MIN(cell->count, families[at.family].versions);
}

static void start_request(const dk_type *more, size_t count) {
  dk_rows_builder_free(&request);
  dk_arena_reset(&arena);
  for (size_t i = 0; i < 3 + count; i++) {
    dk_rows_builder_add_column(&request, i < 3 ? dk_cell_fields[i].type : more[i - 3]);
  }
}

static void add_text(size_t field, const char *text) {
  text == nullptr ? dk_column_add_null(&request.columns[field])
                  : dk_column_add_bytes(&request.columns[field], dk_bytes_of_string(text));
}

static void add_number_as_text(size_t field, int64_t number) {
  DK_AUTO_FREE char *text = dk_format("%" PRId64, number);
  add_text(field, text);
}

static place add_place(dk_cell_depth depth) {
  place at = {below(ROWS)};
  at.family = below(FAMILIES);
  at.column = below(COLUMNS);
  dk_column_add_bytes(&request.columns[0], row_keys[at.row]);
  add_text(1, depth >= DK_CELL_FAMILY ? families[at.family].name : nullptr);
  add_text(2, depth >= DK_CELL_COLUMN ? column_names[at.column] : nullptr);
  return at;
}

static dk_table_rows request_rows(void) {
  return (dk_table_rows){"t", request.count, dk_rows_builder_view(&request, &arena)};
}

static void put_some(void) {
  start_request((dk_type[]){DK_TIMESTAMP, DK_TEXT}, 2);
  const bool some_timed = below(3) > 0;
  uint64_t expected = 0;
  for (size_t count = below(MAX_BATCH); count > 0; count--) {
    const place at = add_place(DK_CELL_COLUMN);
    const int64_t time = some_timed && below(8) > 0 ? (int64_t)below(TIMES) : model_clock++;
    const int64_t value = (int64_t)below(4);
    time < TIMES ? dk_column_add_integer(&request.columns[3], time)
                 : dk_column_add_null(&request.columns[3]);
    add_number_as_text(4, value);
    expected += cell_at(at)->count > 0;
    model_put(at, time, value);
  }
  uint64_t replaced = expected;
  const dk_table_rows rows = request_rows();
  EXPECT_OK(dk_client_table_put(client, &rows, below(2) ? &replaced : nullptr, &dk_test_error));
  EXPECT_EQUAL(replaced, expected);
}

static bool covers(place target, dk_cell_depth depth, place at) {
  return at.row == target.row && (depth < DK_CELL_FAMILY || at.family == target.family) &&
         (depth < DK_CELL_COLUMN || at.column == target.column);
}

static place place_number(size_t number) {
  return (place){number / COLUMNS / FAMILIES, number / COLUMNS % FAMILIES, number % COLUMNS};
}

static size_t model_delete(place target, dk_cell_depth depth, int64_t time) {
  size_t deleted = 0;
  for (size_t number = 0; number < ROWS * FAMILIES * COLUMNS; number++) {
    model_cell *cell = cell_at(place_number(number));
    size_t kept = 0;
    for (size_t i = 0; i < cell->count; i++) {
      if (!covers(target, depth, place_number(number)) ||
          (depth == DK_CELL_VERSION && cell->versions[i].time != time)) {
        cell->versions[kept++] = cell->versions[i];
      }
    }
    deleted += cell->count - kept;
    cell->count = kept;
  }
  return deleted;
}

static void delete_some(void) {
  start_request((dk_type[]){DK_TIMESTAMP}, 1);
  uint64_t expected = 0;
  for (size_t count = below(4); count > 0; count--) {
    const dk_cell_depth depth = (dk_cell_depth)below(DK_CELL_VERSION + 1);
    const int64_t time = (int64_t)below(TIMES);
    expected += model_delete(add_place(depth), depth, time);
    depth == DK_CELL_VERSION ? dk_column_add_integer(&request.columns[3], time)
                             : dk_column_add_null(&request.columns[3]);
  }
  uint64_t deleted = 0;
  const dk_table_rows rows = request_rows();
  EXPECT_OK(dk_client_table_delete(client, &rows, &deleted, &dk_test_error));
  EXPECT_EQUAL(deleted, expected);
}

static void increment_some(void) {
  start_request((dk_type[]){DK_INT64}, 1);
  const size_t count = below(4);
  int64_t expected[MAX_BATCH] = {};
  int64_t values[MAX_BATCH] = {};
  for (size_t i = 0; i < count; i++) {
    const place at = add_place(DK_CELL_COLUMN);
    const int64_t amount = (int64_t)below(5) - 2;
    dk_column_add_integer(&request.columns[3], amount);
    expected[i] = amount + (cell_at(at)->count > 0 ? cell_at(at)->versions[0].value : 0);
    model_put(at, model_clock++, expected[i]);
  }
  const dk_table_rows rows = request_rows();
  EXPECT_OK(dk_client_table_increment(client, &rows, values, &dk_test_error));
  EXPECT(memcmp(values, expected, sizeof values) == 0);
}

static void check_and_put_some(void) {
  start_request((dk_type[]){DK_TEXT, DK_TEXT, DK_TEXT, DK_TEXT}, 4);
  const size_t count = below(MAX_BATCH);
  bool expected[MAX_BATCH] = {};
  bool applied[MAX_BATCH] = {};
  for (size_t i = 0; i < count; i++) {
    place at = add_place(DK_CELL_COLUMN);
    const int64_t guess = (int64_t)below(5);
    const bool absent = guess == 4;
    absent ? add_text(3, nullptr) : add_number_as_text(3, guess);
    expected[i] =
        cell_at(at)->count == 0 ? absent : !absent && cell_at(at)->versions[0].value == guess;
    at.column = below(COLUMNS);
    add_number_as_text(4, 1);
    add_text(5, families[at.family].name);
    add_text(6, column_names[at.column]);
    if (expected[i]) {
      model_put(at, model_clock++, 1);
    }
  }
  const dk_table_rows rows = request_rows();
  EXPECT_OK(dk_client_table_check_and_put(client, &rows, applied, &dk_test_error));
  EXPECT(memcmp(applied, expected, sizeof applied) == 0);
}

/* Timestamps show only as of a time, which leaves out those of the server's clock. */
static void model_read(place at, const dk_read_options *options, const char *lead, dk_buffer *out) {
  const dk_field fields[] = {dk_cell_fields[0], dk_cell_fields[1], dk_cell_fields[2],
                             dk_cell_fields[4], dk_cell_fields[3]};
  const model_cell *cell = cell_at(at);
  for (size_t i = 0, shown = 0; i < cell->count && shown < options->versions; i++) {
    if (options->as_of_micros == nullptr || cell->versions[i].time <= *options->as_of_micros) {
      DK_AUTO_FREE char *value = dk_format("%" PRId64, cell->versions[i].value);
      const dk_value values[] = {dk_value_of_bytes(row_keys[at.row]),
                                 dk_value_of_bytes(dk_bytes_of_string(families[at.family].name)),
                                 dk_value_of_bytes(dk_bytes_of_string(column_names[at.column])),
                                 dk_value_of_bytes(dk_bytes_of_string(value)),
                                 dk_value_of_integer(cell->versions[i].time)};
      dk_buffer_printf(out, "%s", lead);
      dk_test_add_line(fields, values, options->select.count, out);
      shown++;
    }
  }
}

static void compare_gets(const dk_read_options *options) {
  DK_AUTO_BUFFER expected = {};
  DK_AUTO_BUFFER found = {};
  start_request(nullptr, 0);
  for (size_t key = 0; key < MAX_BATCH; key++) {
    const dk_cell_depth depth = (dk_cell_depth)below(DK_CELL_COLUMN + 1);
    const place target = add_place(depth);
    DK_AUTO_FREE char *lead = dk_format("%zu ", key);
    for (size_t number = 0; number < ROWS * FAMILIES * COLUMNS; number++) {
      if (covers(target, depth, place_number(number))) {
        model_read(place_number(number), options, lead, &expected);
      }
    }
  }
  const dk_table_rows keys = request_rows();
  EXPECT_OK(
      dk_client_table_get(client, &keys, options, dk_test_collect_lines, &found, &dk_test_error));
  EXPECT_TEXT(dk_test_sort_lines(&found), dk_test_sort_lines(&expected));
}

/* The table met its columns in their order, so the order of the lines is compared too. */
static void compare_scan(const dk_read_options *options) {
  DK_AUTO_BUFFER expected = {};
  DK_AUTO_BUFFER found = {};
  const dk_bytes prefix = row_keys[below(ROWS)];
  for (size_t number = 0; number < ROWS * FAMILIES * COLUMNS; number++) {
    if (dk_bytes_start_with(row_keys[place_number(number).row], prefix)) {
      model_read(place_number(number), options, "", &expected);
    }
  }
  const dk_predicate where = {"row",
                              DK_WHERE_STARTS_WITH,
                              {DK_BYTES, 1, prefix.data, (uint32_t[]){0, (uint32_t)prefix.size}}};
  const dk_table_query query = {"t", 1, &where, *options};
  EXPECT_OK(dk_client_table_scan(client, &query, dk_test_collect_lines, &found, &dk_test_error));
  EXPECT_TEXT(dk_buffer_string(&found), dk_buffer_string(&expected));
}

static void compare_reads(void) {
  static const char *const select[] = {"row", "family", "column", "value", "timestamp"};
  const int64_t as_of = (int64_t)below(TIMES);
  const bool timed = below(2);
  const dk_read_options options = {{timed ? 5 : 4, select}, 1 + below(4), timed ? &as_of : nullptr};
  compare_gets(&options);
  compare_scan(&options);
}

static void open_with_table(const char *path) {
  client = dk_test_embedded_client(path);
  const dk_table_definition table = {"t", FAMILIES, families};
  EXPECT_OK(dk_client_table_create(client, &table, nullptr, &dk_test_error));
}

static void random_operations_agree_with_a_model_across_reopenings(void) {
  static void (*const operations[])(void) = {put_some,       put_some,    delete_some,
                                             increment_some, delete_some, check_and_put_some};
  const char *path = dk_test_folder();
  open_with_table(path);
  const dk_column first[] = {DK_TEXTS(&arena, "", "", ""), DK_TEXTS(&arena, "one", "one", "one"),
                             dk_test_text_column(column_names, COLUMNS, &arena),
                             DK_TEXTS(&arena, "never", "never", "never"),
                             DK_TEXTS(&arena, "", "", "")};
  bool applied[COLUMNS];
  EXPECT_OK(dk_client_table_check_and_put(client, &(dk_table_rows){"t", 5, first}, applied,
                                          &dk_test_error));
  for (size_t step = 1; step <= 1000; step++) {
    operations[below(DK_LENGTH(operations))]();
    compare_reads();
    if (step % 200 == 0) {
      dk_client_close(client);
      dk_test_verify_table(path, "t");
      open_with_table(path);
    }
  }
  dk_client_close(client);
}

static dk_status send_increment(const char *amount, size_t rows, dk_request_id id, int64_t *value) {
  const dk_column columns[] = {DK_TEXTS(&arena, "r", "r"), DK_TEXTS(&arena, "one", "one"),
                               DK_TEXTS(&arena, "n", "n"), DK_TEXTS(&arena, "1", amount)};
  Dimkey__V1__IncrementRequest message = DIMKEY__V1__INCREMENT_REQUEST__INIT;
  message.table = "t";
  message.n_columns = DK_LENGTH(columns);
  message.columns = dk_columns_to_wire(columns, DK_LENGTH(columns), true, &arena);
  for (size_t i = 0; i < DK_LENGTH(columns); i++) {
    message.columns[i]->n_values = rows;
  }
  message.request_id = dk_bytes_to_wire(dk_bytes_of(id.bytes, sizeof id.bytes));
  const Dimkey__V1__IncrementReply *reply = nullptr;
  DK_TRY(
      dk_client_call(client, DK_RPC(tables, Increment), &message, &arena, &reply, &dk_test_error));
  *value = reply->values[rows - 1];
  return DK_OK;
}

static void a_request_applies_whole_and_once(void) {
  open_with_table(dk_test_folder());
  const dk_request_id id = dk_request_id_new();
  int64_t value = 0;
  for (size_t attempt = 0; attempt < 2; attempt++) {
    EXPECT_OK(send_increment("10", 2, id, &value));
    EXPECT_EQUAL(value, 11);
  }
  EXPECT_ERROR(send_increment("10", 1, id, &value), DK_INVALID, "already used");
  EXPECT_ERROR(send_increment("9223372036854775807", 2, dk_request_id_new(), &value), DK_EXHAUSTED,
               "range of int64");
  EXPECT_EQUAL(dk_test_error.row, 2);
  EXPECT_OK(send_increment("0", 1, dk_request_id_new(), &value));
  EXPECT_EQUAL(value, 12);
  dk_client_close(client);
}

DK_TEST_MAIN(DK_TEST(random_operations_agree_with_a_model_across_reopenings),
             DK_TEST(a_request_applies_whole_and_once))
