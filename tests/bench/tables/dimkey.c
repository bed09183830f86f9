#include "tests/bench/tables/tables.h"

#include <dimkey/table.h>
#include <err.h>

static thread_local dk_error error;

static void check(dk_status status) {
  if (status != DK_OK) {
    errx(1, "dimkey: %s", error.message);
  }
}

static void *open_connection(const char *address) {
  static const dk_column_definition columns[FIELDS] = {
      {"key", DK_TEXT}, {"number", DK_INT64}, {"text", DK_TEXT}};
  const dk_table_definition table = {"bench", .column_count = FIELDS, .columns = columns,
                                     .row_key = {1, &columns[KEY].name}};
  dk_client *client = nullptr;
  check(dk_client_connect(address, nullptr, &client, &error));
  check(dk_client_table_create(client, &table, nullptr, &error));
  return client;
}

static dk_status tally_batch(void *read, const dk_table_batch *batch, dk_error *unused) {
  (void)unused;
  for (size_t row = 0; row < batch->rows; row++) {
    tally_row(read, dk_column_bytes(&batch->columns[KEY], row),
              dk_column_integer(&batch->columns[NUMBER], row),
              dk_column_bytes(&batch->columns[TEXT], row));
  }
  return DK_OK;
}

static void put(void *client, const dk_column *rows) {
  check(dk_client_table_put(client, &(dk_table_rows){"bench", FIELDS, rows}, nullptr, &error));
}

static void get(void *client, const dk_column *keys, tally *read) {
  const dk_table_rows rows = {"bench", 1, keys};
  check(dk_client_table_get(client, &rows, nullptr, tally_batch, read, &error));
}

static void scan_from(void *client, const dk_column *key, size_t count, tally *read) {
  const dk_predicate from = {"key", DK_WHERE_GREATER_OR_EQUAL, *key};
  const dk_table_query query = {"bench", 1, &from, .limit = count};
  check(dk_client_table_scan(client, &query, tally_batch, read, &error));
}

/* Keys are spread evenly, so their first digit parts them. */
static void scan_part(void *client, size_t part, size_t parts, tally *read) {
  static const char digits[] = "0123456789abcdefg";
  static const uint32_t offsets[] = {0, 1};
  const dk_predicate where[] = {
      {"key", DK_WHERE_GREATER_OR_EQUAL, {DK_TEXT, 1, digits + 16 * part / parts, offsets}},
      {"key", DK_WHERE_LESS, {DK_TEXT, 1, digits + 16 * (part + 1) / parts, offsets}}};
  const dk_table_query query = {"bench", DK_LENGTH(where), where};
  check(dk_client_table_scan(client, &query, tally_batch, read, &error));
}

const table_backend dimkey_tables = {"dimkey", open_connection, put, get, scan_from, scan_part};
