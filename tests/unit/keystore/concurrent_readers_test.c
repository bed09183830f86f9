/* Every kind of read races every kind of change to what it reads; see race.h. */
#include "clients/c/rpc.h"
#include "dimkey/v1/admin.pb-c.h"
#include "dimkey/v1/transfer.pb-c.h"
#include "ops/command/embedded.h"
#include "tests/support/race.h"
#include "tests/support/served.h"
#include "tests/support/store.h"

#include <dimkey/table.h>
#include <inttypes.h>
#include <stdarg.h>

constexpr int ROUNDS = 12;
/* Of the keys in a lookup, so that it takes long enough for a commit to fall within it. */
constexpr int REPEATS = 40;
#define KEYS "oak elm yew ash fir"

static dk_client *client;
static dk_arena scratch; /* the main thread's */

static void open_store(size_t memory_bytes) {
  const dk_keystore_options options = {
      .path = dk_test_folder(), .mode = DK_OPEN_NEW, .memory_bytes = memory_bytes};
  dk_transport *transport = nullptr;
  EXPECT_OK(dk_embedded_open(&options, &transport, &dk_test_error));
  EXPECT_OK(dk_client_over(transport, nullptr, &client, &dk_test_error));
}

static void finish(dk_race *race) {
  dk_race_finish(race);
  dk_client_close(client);
  dk_arena_free(&scratch);
}

/* ---- Questions ---- */

static void put_row(const dk_column *columns, size_t count, size_t row, dk_buffer *out) {
  for (const dk_column *column = columns; column < columns + count; column++) {
    if (dk_column_is_null(column, row)) {
      dk_buffer_printf(out, "- ");
    } else if (dk_type_has_offsets(column->type)) {
      dk_buffer_printf(out, "%s ", dk_quote(dk_column_bytes(column, row)).text);
    } else {
      dk_buffer_printf(out, "%" PRId64 " ", dk_column_integer(column, row));
    }
  }
}

/* All on one line, since a view of many rows is true only as a whole. */
static void put_rows(const dk_column *columns, size_t count, dk_buffer *out) {
  for (size_t row = 0; count > 0 && row < columns->rows; row++) {
    put_row(columns, count, row, out);
    dk_buffer_printf(out, "| ");
  }
}

/* Not by dk_client_lookup, which would refuse a dimension that is made again. */
static dk_status ask_keys(dk_client *asker, dk_keys keys, dk_buffer *lines, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  DK_AUTO_COLUMN_BUILDER words = {};
  for (int i = 0; i < REPEATS; i++) {
    dk_test_add_words(&words, KEYS);
  }
  const dk_column column = dk_column_builder_view(&words);
  keys.part_count = 1;
  keys.parts = &column;
  Dimkey__V1__KeyReply *reply = nullptr;
  DK_TRY(dk_client_call(asker, DK_RPC(keys, Lookup), dk_keys_to_wire(&keys, 1, nullptr, &arena),
                        &arena, &reply, error));
  const Dimkey__V1__KeyResult *result = reply->results[0];
  dk_column ids;
  dk_column *attributes = nullptr;
  DK_TRY(dk_column_from_wire(result->ids, &arena, &ids, error));
  DK_TRY(
      dk_columns_from_wire(result->attributes, result->n_attributes, &arena, &attributes, error));
  for (size_t row = 0; row < ids.rows; row++) {
    put_row(&ids, 1, row, lines);
    put_row(attributes, result->n_attributes, row, lines);
    dk_buffer_put_byte(lines, '\n');
  }
  return DK_OK;
}

static dk_status lookup(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  return ask_keys(asker, (dk_keys){.dimension = name, .at = "2030-01-01"}, lines, error);
}

static dk_status lookup_attributes(dk_client *asker, const char *name, dk_buffer *lines,
                                   dk_error *error) {
  const char *const wanted[] = {"size", "note", "is_inferred", "is_deleted", "valid_to"};
  const dk_keys keys = {.dimension = name,
                        .at = "2030-01-01",
                        .attribute_count = DK_LENGTH(wanted),
                        .attributes = wanted};
  return ask_keys(asker, keys, lines, error);
}

static dk_status reverse(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  int64_t ids[100];
  for (size_t i = 0; i < DK_LENGTH(ids); i++) {
    ids[i] = (int64_t)i;
  }
  dk_reverse_result *result = nullptr;
  DK_TRY(dk_client_reverse(asker, name, ids, DK_LENGTH(ids), &result, error));
  for (size_t row = 0; row < result->rows; row++) {
    put_row(result->parts, result->part_count, row, lines);
    dk_buffer_printf(lines, "%d\n", result->states[row]);
  }
  dk_release(result);
  return DK_OK;
}

static dk_status put_exported(void *lines, const void *message, dk_error *error) {
  const Dimkey__V1__Rows *rows = ((const Dimkey__V1__ExportReply *)message)->rows;
  if (rows != nullptr) {
    DK_AUTO_ARENA arena = {};
    dk_column *columns = nullptr;
    DK_TRY(dk_columns_from_wire(rows->columns, rows->n_columns, &arena, &columns, error));
    put_rows(columns, rows->n_columns, lines);
  }
  return DK_OK;
}

static dk_status export_as(Dimkey__V1__ExportForm form, dk_client *asker, const char *name,
                           dk_buffer *lines, dk_error *error) {
  Dimkey__V1__ExportRequest request = DIMKEY__V1__EXPORT_REQUEST__INIT;
  request.dimension = (char *)name;
  request.form = form;
  DK_TRY(dk_client_read(asker, DK_RPC(transfer, Export), &request, put_exported, lines, error));
  dk_buffer_put_byte(lines, '\n');
  return DK_OK;
}

static dk_status members(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  return export_as(DIMKEY__V1__EXPORT_FORM__EXPORT_FORM_MEMBERS, asker, name, lines, error);
}

static dk_status history(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  return export_as(DIMKEY__V1__EXPORT_FORM__EXPORT_FORM_HISTORY, asker, name, lines, error);
}

static dk_status put_batch(void *lines, const dk_table_batch *batch, dk_error *) {
  put_rows(batch->columns, batch->field_count, lines);
  return DK_OK;
}

static dk_status ask_query(dk_client *asker, const dk_table_query *query, dk_buffer *lines,
                           dk_error *error) {
  DK_TRY(dk_client_table_scan(asker, query, put_batch, lines, error));
  dk_buffer_put_byte(lines, '\n');
  return DK_OK;
}

static dk_status scan(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  return ask_query(asker, &(dk_table_query){.table = name}, lines, error);
}

/* By the column's index, once there is one. Rows of one size come in the same order either way. */
static dk_status scan_size(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  const dk_column one = {.type = DK_TEXT, .rows = 1, .data = "1", .offsets = (uint32_t[]){0, 1}};
  const dk_predicate where = {.field = "size", .comparison = DK_WHERE_EQUAL, .values = one};
  return ask_query(asker, &(dk_table_query){.table = name, .where_count = 1, .where = &where},
                   lines, error);
}

static dk_status counter(dk_client *asker, const char *name, dk_buffer *lines, dk_error *error) {
  dk_counter_list *list = nullptr;
  DK_TRY(dk_client_counters(asker, name, &list, error));
  const dk_counter_info *info = list->items;
  dk_buffer_printf(lines, "%" PRIu64 " %" PRId64 " %" PRId64 " %d\n", info->members, info->last_id,
                   info->max_id, info->frozen);
  dk_release(list);
  return DK_OK;
}

#define QUESTION(function, of) {.name = #function, .ask = (function), .subject = (of)}

/* ---- Changes ---- */

[[gnu::format(printf, 1, 2)]] static const char *text(const char *format, ...) {
  char line[100];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  return dk_arena_copy_string(&scratch, line);
}

/* A column of the words, which are apart by spaces. */
static dk_column column_of(const char *words) {
  DK_AUTO_COLUMN_BUILDER builder = {};
  dk_test_add_words(&builder, words);
  return dk_column_builder_copy(&builder, &scratch);
}

static const dk_keys *keys_of(const char *name, const char *words) {
  dk_column *part = DK_ARENA_NEW(&scratch, dk_column, 1);
  dk_keys *keys = DK_ARENA_NEW(&scratch, dk_keys, 1);
  *part = column_of(words);
  *keys = (dk_keys){.dimension = name, .part_count = 1, .parts = part, .member = true};
  return keys;
}

static dk_status assign(const dk_keys *keys) {
  dk_result *result = nullptr;
  const dk_status status = dk_client_assign(client, keys, 1, nullptr, &result, &dk_test_error);
  dk_release(result);
  return status;
}

static dk_status rename_key(const char *name, const char *key, const char *new_key) {
  return dk_client_rename(client, keys_of(name, key), keys_of(name, new_key)->parts, nullptr,
                          &(uint64_t){}, &dk_test_error);
}

static dk_status erase(const char *name, const char *words) {
  return dk_client_erase(client, keys_of(name, words), nullptr, &(uint64_t){}, &dk_test_error);
}

/* Each key gets its value as both its size and its note. */
static dk_status load(dk_observations rows, const char *keys, const char *values) {
  const char *const names[] = {"size", "note"};
  const dk_column attributes[] = {column_of(values), column_of(values)};
  rows.dimension = "tree";
  rows.part_count = 1;
  rows.parts = keys_of("tree", keys)->parts;
  rows.attribute_count = rows.delete_all ? 0 : DK_LENGTH(names);
  rows.attribute_names = names;
  rows.attributes = attributes;
  rows.allow_shrink = true;
  return dk_client_load(client, &rows, nullptr, nullptr, &dk_test_error);
}

static dk_status send_import(void *request, dk_exchange *exchange, dk_error *error) {
  Dimkey__V1__ImportReply *reply = nullptr;
  DK_TRY(dk_exchange_send(exchange, request, error));
  return dk_exchange_finish(exchange, &scratch, &reply, error);
}

static dk_status import(const char *name, const char *key, int id) {
  Dimkey__V1__ImportOptions options = DIMKEY__V1__IMPORT_OPTIONS__INIT;
  options.dimension = (char *)name;
  const dk_column ids = column_of(text("%d", id));
  Dimkey__V1__ImportRequest request = DIMKEY__V1__IMPORT_REQUEST__INIT;
  request.options = &options;
  request.n_parts = 1;
  request.parts = dk_columns_to_wire(keys_of(name, key)->parts, 1, false, &scratch);
  request.ids = dk_column_to_wire(&ids, false, &scratch);
  request.last = true;
  return dk_client_exchange(client, DK_RPC(transfer, Import), send_import, &request,
                            &dk_test_error);
}

static dk_status administer(dk_rpc rpc, const void *request) {
  return dk_client_call(client, rpc, request, &scratch, (void *)&(void *){}, &dk_test_error);
}

static dk_status create(const dk_definition *definition) {
  return dk_client_create(client, definition, false, nullptr, &dk_test_error);
}

/* ---- Races ---- */

/* `oak` stays known throughout. `elm` and `yew` come and go. */
static void change_keys(dk_race *race, const char *name, int round) {
  DK_RACE_STEP(race, rename_key(name, "oak", text("oak%d", round)));
  DK_RACE_STEP(race, rename_key(name, "oak", "oak"));
  DK_RACE_STEP(race, rename_key(name, "elm", "yew"));
  DK_RACE_STEP(race, erase(name, "yew"));
  DK_RACE_STEP(race, assign(keys_of(name, "elm")));
}

static void keys_change(void) {
  open_store(0);
  EXPECT_OK(create(&(dk_definition){.name = "plain"}));
  EXPECT_OK(import("plain", "oak", ROUNDS + 1));
  EXPECT_OK(assign(keys_of("plain", "elm")));
  const dk_question questions[] = {QUESTION(lookup, "plain"), QUESTION(reverse, "plain"),
                                   QUESTION(members, "plain"), QUESTION(scan, "plain")};
  dk_race *race = dk_race_start(client, questions, DK_LENGTH(questions));
  for (int round = 1; round <= ROUNDS; round++) {
    change_keys(race, "plain", round);
    DK_RACE_STEP(race, import("plain", "ash", round));
    DK_RACE_STEP(race, erase("plain", "ash"));
  }
  finish(race);
}

/* An erased key must not show through from the sorted rows or their cache while it is made again.
 */
static void keys_change_past_memory(void) {
  open_store(32 * DK_MIB);
  EXPECT_OK(create(&(dk_definition){.name = "large"}));
  EXPECT_OK(assign(keys_of("large", "oak elm")));
  for (uint64_t number = 0; number < 1200;) {
    DK_AUTO_COLUMN_BUILDER keys = {};
    while (keys.rows < 30) {
      dk_test_add_number(&keys, number++, 16000);
    }
    const dk_column column = dk_column_builder_view(&keys);
    EXPECT_OK(assign(&(dk_keys){.dimension = "large", .part_count = 1, .parts = &column}));
  }
  const dk_question questions[] = {QUESTION(lookup, "large"), QUESTION(lookup, "large")};
  dk_race *race = dk_race_start(client, questions, DK_LENGTH(questions));
  for (int round = 1; round <= ROUNDS; round++) {
    change_keys(race, "large", round);
  }
  finish(race);
}

static void change_history(dk_race *race, int round) {
  const char *day = text("2020-%02d-10", round);
  const char *late = text("2020-%02d-05", round);
  const char *next = text("2020-%02d-20", round);
  const char *sizes = text("%d %d %d", round, round, round);
  DK_RACE_STEP(race, load((dk_observations){.at = day}, "oak elm fir", sizes));
  DK_RACE_STEP(race, load((dk_observations){.at = late}, "oak elm", "90 91"));
  DK_RACE_STEP(race, load((dk_observations){.at = day, .correct = true}, "oak", "92"));
  /* These two only close a member: their rows change nothing that is shown. */
  DK_RACE_STEP(race, load((dk_observations){.at = day, .full = true, .correct = true}, "oak elm",
                          text("92 %d", round)));
  DK_RACE_STEP(race, load((dk_observations){.at = next, .full = true}, "oak", "92"));
  DK_RACE_STEP(race, load((dk_observations){.at = text("2020-%02d-25", round), .delete_all = true},
                          "oak", ""));
  const dk_attribute_definition added = {.name = text("added%d", round)};
  DK_RACE_STEP(race, dk_client_add_attributes(client, "tree", &added, 1, &dk_test_error));
  DK_RACE_STEP(race, erase("tree", "fir"));
}

static void create_tree(void) {
  const dk_attribute_definition attributes[] = {{.name = "size", .history = true},
                                                {.name = "note"}};
  open_store(0);
  EXPECT_OK(create(&(dk_definition){
      .name = "tree", .attribute_count = DK_LENGTH(attributes), .attributes = attributes}));
}

static void history_changes(void) {
  create_tree();
  const dk_question questions[] = {QUESTION(lookup, "tree"), QUESTION(lookup_attributes, "tree"),
                                   QUESTION(reverse, "tree"), QUESTION(history, "tree"),
                                   QUESTION(scan, "tree")};
  dk_race *race = dk_race_start(client, questions, DK_LENGTH(questions));
  for (int round = 1; round <= ROUNDS; round++) {
    change_history(race, round);
    change_keys(race, "tree", round);
  }
  finish(race);
}

/* A member whose key was found, and that is erased before its versions are read, is not inferred.
 */
static void loaded_members_are_erased(void) {
  create_tree();
  const dk_question questions[] = {QUESTION(lookup_attributes, "tree"),
                                   QUESTION(lookup_attributes, "tree"), QUESTION(scan, "tree")};
  dk_race *race = dk_race_start(client, questions, DK_LENGTH(questions));
  for (int round = 1; round <= 8 * ROUNDS; round++) {
    DK_RACE_STEP(race, load((dk_observations){.at = "2020-01-01"}, KEYS, "1 2 3 4 5"));
    DK_RACE_STEP(race, erase("tree", KEYS));
  }
  finish(race);
}

static void the_catalog_changes(void) {
  Dimkey__V1__FreezeRequest freeze = DIMKEY__V1__FREEZE_REQUEST__INIT;
  Dimkey__V1__ThawRequest thaw = DIMKEY__V1__THAW_REQUEST__INIT;
  Dimkey__V1__DropRequest drop = DIMKEY__V1__DROP_REQUEST__INIT;
  freeze.name = thaw.name = drop.name = drop.confirm = "brief";
  open_store(0);
  EXPECT_OK(dk_client_next(client, "invoice", 1, &(dk_sequence_options){.create = true},
                           &(int64_t){}, &dk_test_error));
  const dk_question questions[] = {QUESTION(lookup, "brief"), QUESTION(members, "brief"),
                                   QUESTION(counter, "brief"), QUESTION(counter, "invoice")};
  dk_race *race = dk_race_start(client, questions, DK_LENGTH(questions));
  for (int round = 1; round <= ROUNDS; round++) {
    DK_RACE_STEP(race, create(&(dk_definition){.name = "brief", .start = &(int64_t){round}}));
    DK_RACE_STEP(race, assign(keys_of("brief", KEYS)));
    DK_RACE_STEP(race, administer(DK_RPC(admin, Freeze), &freeze));
    DK_RACE_STEP(race, dk_client_alter(client, "brief", 100 + round, &dk_test_error));
    DK_RACE_STEP(race, administer(DK_RPC(admin, Thaw), &thaw));
    DK_RACE_STEP(race, administer(DK_RPC(admin, Drop), &drop));
    DK_RACE_STEP(race, dk_client_next(client, "invoice", 3, nullptr, &(int64_t){}, &dk_test_error));
  }
  finish(race);
}

#define ROWS(name, ...)                                                                            \
  &(dk_table_rows){.table = (name),                                                                \
                   .count = DK_LENGTH(((dk_column[]){__VA_ARGS__})),                               \
                   .columns = (dk_column[]){__VA_ARGS__}}

static void change_tables(dk_race *race, int round) {
  dk_error *error = &dk_test_error;
  const dk_column sizes = column_of(round % 2 == 0 ? "1 2 1 2 1" : "2 1 2 1 2");
  DK_RACE_STEP(race,
               dk_client_table_put(client, ROWS("rows", column_of(KEYS), sizes), nullptr, error));
  DK_RACE_STEP(race,
               dk_client_table_delete(client, ROWS("rows", column_of("oak elm")), nullptr, error));
  if (round == ROUNDS / 2) {
    DK_RACE_STEP(race, dk_client_table_index(client, "rows", "size", nullptr, nullptr, error));
  }
  const dk_column row = column_of("oak elm");
  const dk_column family = column_of("d d");
  const dk_column name = column_of("n n");
  DK_RACE_STEP(race,
               dk_client_table_increment(client, ROWS("cells", row, family, name, column_of("1 1")),
                                         (int64_t[2]){}, error));
  DK_RACE_STEP(race,
               dk_client_table_check_and_put(
                   client, ROWS("cells", row, family, name, column_of("1 1"), column_of("5 6")),
                   (bool[2]){}, error));
  DK_RACE_STEP(race, dk_client_table_delete(client, ROWS("cells", row), nullptr, error));
}

static void tables_change(void) {
  open_store(0);
  const dk_column_definition columns[] = {{.name = "name"}, {.name = "size"}};
  const dk_table_definition tables[] = {
      {.name = "rows",
       .column_count = DK_LENGTH(columns),
       .columns = columns,
       .row_key = {.count = 1, .columns = &columns[0].name}},
      {.name = "cells",
       .family_count = 1,
       .families = &(dk_family_definition){.name = "d", .versions = 2}}};
  for (size_t i = 0; i < DK_LENGTH(tables); i++) {
    EXPECT_OK(dk_client_table_create(client, &tables[i], nullptr, &dk_test_error));
  }
  const dk_question questions[] = {QUESTION(scan, "rows"), QUESTION(scan_size, "rows"),
                                   QUESTION(scan, "cells")};
  dk_race *race = dk_race_start(client, questions, DK_LENGTH(questions));
  for (int round = 1; round <= ROUNDS; round++) {
    change_tables(race, round);
  }
  finish(race);
}

DK_TEST_MAIN(DK_TEST(keys_change), DK_TEST(keys_change_past_memory), DK_TEST(history_changes),
             DK_TEST(loaded_members_are_erased), DK_TEST(the_catalog_changes),
             DK_TEST(tables_change))
