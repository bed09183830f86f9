/* A table that has lost some records is sound again after a repair. */
#include "keystore/maintenance/fence.h"
#include "keystore/maintenance/repair.h"
#include "keystore/maintenance/verify.h"
#include "tests/support/store.h"
#include "tests/support/tables.h"

static const char *path;
static dk_client *client;

static void create(const dk_table_definition *table) {
  path = dk_test_folder();
  client = dk_test_embedded_client(path);
  EXPECT_OK(dk_client_table_create(client, table, nullptr, &dk_test_error));
}

/* Each of `words` is a column, whose rows are apart by spaces. */
static void put(const char *const *names, const char *const *words, size_t count) {
  DK_AUTO_ARENA arena = {};
  dk_column *columns = DK_ARENA_NEW(&arena, dk_column, count);
  for (size_t i = 0; i < count; i++) {
    DK_AUTO_COLUMN_BUILDER column = {.type = DK_TEXT};
    dk_test_add_words(&column, words[i]);
    columns[i] = dk_column_builder_copy(&column, &arena);
  }
  const dk_table_rows rows = {"t", count, columns, names};
  EXPECT_OK(dk_client_table_put(client, &rows, nullptr, &dk_test_error));
}

/* Deletes the records of a space whose places in it have a bit in `lost`. */
static void lose(dk_db *db, dk_space space, unsigned lost) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_AUTO_BATCH batch = {};
  dk_cursor_seek(&cursor, dk_bytes_of(&(uint8_t){space}, 1), 1);
  for (; cursor.valid; dk_cursor_next(&cursor), lost >>= 1) {
    if (lost & 1) {
      dk_batch_delete(&batch, cursor.key);
    }
  }
  EXPECT_OK(dk_db_write(db, &batch, true, &dk_test_error));
}

/* Closes the damaged store, and connects to its repaired and resumed copy. */
static void expect_repair(dk_keystore *keystore, const char *only_finding) {
  DK_AUTO_FINDINGS before = {};
  EXPECT_OK(dk_verify(keystore, &before, &dk_test_error));
  EXPECT_EQUAL(before.problems, 1);
  dk_test_close(keystore);
  const char *repaired = dk_test_folder();
  DK_AUTO_FINDINGS findings = {};
  EXPECT_OK(dk_repair(&(dk_keystore_options){path}, nullptr, repaired, &findings, &dk_test_error));
  EXPECT_EQUAL(findings.problems, 1);
  EXPECT_TEXT(dk_findings_next(&findings, nullptr), only_finding);
  keystore = dk_test_open(repaired, 0);
  EXPECT_OK(dk_resume(keystore, DK_NOTHING_LOST, 0, DK_NO_REQUEST_ID, nullptr, &dk_test_error));
  dk_test_close(keystore);
  client = dk_test_embedded_client(repaired);
}

static void expect_scan(const dk_table_query *query, const char *lines) {
  DK_AUTO_BUFFER found = {};
  EXPECT_OK(dk_client_table_scan(client, query, dk_test_collect_lines, &found, &dk_test_error));
  EXPECT_TEXT(dk_buffer_string(&found), lines);
}

static void indexes_are_built_anew_and_partial_rows_left_out(void) {
  static const char *const names[] = {"k", "a", "b"};
  const dk_column_definition columns[] = {{"k", DK_INT64}, {"a", DK_INT64}, {"b", DK_INT64}};
  const dk_cell_definition cells[] = {{"f", "a", {1, names + 1}}, {"f", "b", {1, names + 2}}};
  create(&(dk_table_definition){"t", 0, nullptr, 3, columns, {1, names}, 2, cells});
  EXPECT_OK(dk_client_table_index(client, "t", "a", nullptr, nullptr, &dk_test_error));
  put(names, (const char *[]){"1 2 3 4", "7 7 7 7", "10 20 30 40"}, 3);
  dk_client_close(client);

  dk_keystore *keystore = dk_test_open(path, 0);
  lose(keystore->db, DK_SPACE_INDEX, 0x1); /* the entry of row 1 */
  lose(keystore->db, DK_SPACE_CELL, 0x2c); /* row 2, and the second cell of row 3 */
  expect_repair(keystore, "table t: cells whose row is partly lost are left out, 1 in all");
  const dk_predicate seven = {"a", DK_WHERE_EQUAL, {DK_INT64, 1, &(int64_t){7}}};
  expect_scan(&(dk_table_query){"t", 1, &seven}, "(1, 7, 10)\n(4, 7, 40)\n");
  dk_client_close(client);
}

static void names_come_back_from_their_twins_and_no_number_is_used_twice(void) {
  static const char *const names[] = {"row", "family", "column", "value"};
  create(&(dk_table_definition){"t", 1, &(dk_family_definition){"f"}});
  put(names, (const char *[]){"r r r", "f f f", "a b c", "1 2 3"}, 4);
  dk_client_close(client);

  dk_keystore *keystore = dk_test_open(path, 0);
  /* Both records of a, the number of b, the name of c, and the count. */
  lose(keystore->db, DK_SPACE_COLUMN_NAME, 0x6b);
  expect_repair(keystore, "table t: cells whose column's name is lost are left out, 1 in all");
  put(names, (const char *[]){"r r", "f f", "d b", "4 5"}, 4);
  expect_scan(&(dk_table_query){"t", .read.select = {2, names + 2}},
              "(\"b\", \"5\")\n(\"c\", \"3\")\n(\"d\", \"4\")\n");
  dk_client_close(client);
}

DK_TEST_MAIN(DK_TEST(indexes_are_built_anew_and_partial_rows_left_out),
             DK_TEST(names_come_back_from_their_twins_and_no_number_is_used_twice))
