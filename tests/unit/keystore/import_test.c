#include "keystore/dimension/export.h"
#include "keystore/dimension/import.h"
#include "keystore/dimension/import_step.h"
#include "keystore/dimension/reverse.h"
#include "tests/support/store.h"

#include <inttypes.h>

static dk_status import_columns(dk_keystore *keystore, dk_entry *dimension, dk_column_builder *keys,
                                dk_column_builder *ids, uint64_t *imported) {
  DK_CLEANUP(dk_import_free)
  dk_import import = {{keystore}, {dimension->name, *dk_dimension_of(dimension), INT64_MAX}};
  const dk_column key_column = dk_column_builder_view(keys);
  const dk_column id_column = dk_column_builder_view(ids);
  DK_TRY(dk_import_open(&import, &dk_test_error));
  DK_TRY(dk_import_add(&import, &key_column, 1, &id_column, &(dk_observation_columns){},
                       &dk_test_error));
  DK_TRY(dk_import_finish(&import, dimension, false, &dk_test_error));
  *imported = import.imported;
  return DK_OK;
}

static uint64_t last_imported;

static dk_status import_words(dk_keystore *keystore, dk_entry *dimension, const char *key_words,
                              const char *id_words) {
  DK_AUTO_COLUMN_BUILDER keys = {DK_TEXT};
  DK_AUTO_COLUMN_BUILDER ids = {DK_TEXT};
  dk_test_add_words(&keys, key_words);
  dk_test_add_words(&ids, id_words);
  return import_columns(keystore, dimension, &keys, &ids, &last_imported);
}

static dk_status write_part(void *text, const dk_export_part *part, dk_error *error) {
  (void)error;
  const dk_column ids = dk_column_builder_view(&part->rows->columns[0]);
  const dk_column keys = dk_column_builder_view(&part->rows->columns[1]);
  for (size_t row = 0; row < ids.rows; row++) {
    dk_buffer_printf(text, "%" PRId64 "=", dk_column_integer(&ids, row));
    dk_buffer_put(text, dk_column_bytes(&keys, row));
    dk_buffer_put_byte(text, ' ');
  }
  return DK_OK;
}

static void write_export(dk_keystore *keystore, dk_entry *dimension, dk_buffer *text) {
  const dk_export_request request = {DK_EXPORT_MEMBERS, "", 64, write_part, text};
  EXPECT_OK(dk_export(keystore, dimension, &request, &dk_test_error));
}

static void the_counter_moves_past_an_import_and_clashes_are_named(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  dk_entry *colour = dk_test_dimension(keystore, "colour");
  EXPECT_OK(import_words(keystore, colour, "blue red blue", "900 7 900"));
  EXPECT_EQUAL(last_imported, 2);
  EXPECT_TEXT(dk_test_assign(keystore, colour, "green red"), "901 7");
  EXPECT_OK(import_words(keystore, colour, "red blue", "7 900"));
  EXPECT_EQUAL(last_imported, 0);
  EXPECT_ERROR(import_words(keystore, colour, "grey pink", "8 7"), DK_CONFLICT,
               "key \"pink\" cannot take id 7: that already belongs to key \"red\"");
  EXPECT_EQUAL(dk_test_error.row, 2);
  EXPECT_ERROR(import_words(keystore, colour, "red", "8"), DK_CONFLICT, "it already has id 7");
  EXPECT_ERROR(import_words(keystore, colour, "a a", "1 2"), DK_CONFLICT, "two ids, 1 and 2");
  EXPECT_ERROR(import_words(keystore, colour, "a b", "1 1"), DK_CONFLICT, "id 1 is given to both");
  EXPECT_ERROR(import_words(keystore, colour, "a b", "1 x"), DK_INVALID, "the id");
  EXPECT_TEXT(dk_test_lookup(keystore, colour, "grey a"), "- -");
  dk_test_close(keystore);
}

static void special_rows_are_exported_and_match_no_key(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  dk_entry *colour = dk_test_dimension(keystore, "colour");
  EXPECT_OK(import_words(keystore, colour, "Unknown n/a old red", "-1 0 -5 3"));
  EXPECT_TEXT(dk_test_assign(keystore, colour, "Unknown old"), "4 -5");
  DK_AUTO_BUFFER text = {};
  write_export(keystore, colour, &text);
  EXPECT_TEXT(dk_buffer_string(&text), "-5=old -1=Unknown 0=n/a 3=red 4=Unknown ");
  EXPECT_EQUAL(dk_counter_get(colour).members, 3);
  dk_test_close(keystore);
}

static void an_import_that_was_cut_short_keeps_writers_out(void) {
  const char *path = dk_test_folder();
  dk_keystore *keystore = dk_test_open(path, 0);
  dk_entry *colour = dk_test_dimension(keystore, "colour");
  EXPECT_TEXT(dk_test_assign(keystore, colour, "red"), "1");
  dk_import_step hold = {.take_over = true, .next_importer = 5};
  EXPECT_OK(dk_import_submit(keystore, colour, &hold, &dk_test_error));
  dk_test_close(keystore);
  keystore = dk_test_open(path, 0);
  colour = dk_test_dimension(keystore, "colour");
  EXPECT_TEXT(dk_test_assign(keystore, colour, "red"), "1");
  EXPECT(strstr(dk_test_assign(keystore, colour, "blue"), "is being imported") != nullptr);

  DK_AUTO_COLUMN_BUILDER keys = {DK_TEXT};
  DK_AUTO_COLUMN_BUILDER ids = {DK_INT64};
  for (int64_t i = 100000; i > 1; i--) {
    dk_buffer_printf(&keys.data, "key-%" PRId64, i);
    dk_column_end_row(&keys);
    dk_column_add_integer(&ids, i * 1000000007);
  }
  EXPECT_OK(import_columns(keystore, colour, &keys, &ids, &last_imported));
  EXPECT_EQUAL(last_imported, 99999);
  EXPECT_TEXT(dk_test_assign(keystore, colour, "blue key-2"), "100000000700001 2000000014");
  dk_test_close(keystore);
}

static void a_hold_reserves_nothing_if_keys_came_since_the_check(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  dk_entry *colour = dk_test_dimension(keystore, "colour");
  dk_import_reservation reservation = {.last_id = 100,
                                       .checked_revision = dk_counter_get(colour).revision};
  EXPECT_TEXT(dk_test_assign(keystore, colour, "red"), "1");
  dk_import_step hold = {.take_over = true, .next_importer = 5, .reservation = &reservation};
  EXPECT_OK(dk_import_submit(keystore, colour, &hold, &dk_test_error));
  EXPECT_EQUAL(dk_counter_get(colour).last_id, 1);
  reservation.checked_revision = dk_counter_get(colour).revision;
  EXPECT_OK(dk_import_submit(keystore, colour, &hold, &dk_test_error));
  EXPECT_EQUAL(dk_counter_get(colour).last_id, 100);
  dk_test_close(keystore);
}

constexpr int MODEL_IDS = 3000;

static void add_model_key(dk_column_builder *keys, size_t id) {
  dk_buffer_printf(&keys->data, "%0100zu", id * 31 % MODEL_IDS);
  dk_column_end_row(keys);
}

static void expect_model(dk_keystore *keystore, dk_entry *dimension, const bool *present) {
  DK_AUTO_COLUMN_BUILDER keys = {DK_TEXT};
  DK_AUTO_COLUMN_BUILDER numbers = {DK_INT64};
  for (size_t id = 1; id < MODEL_IDS; id++) {
    add_model_key(&keys, id);
    dk_column_add_integer(&numbers, (int64_t)id);
  }
  const dk_column key_column = dk_column_builder_view(&keys);
  const dk_column id_column = dk_column_builder_view(&numbers);
  int64_t ids[MODEL_IDS];
  EXPECT_OK(dk_test_key_column(keystore, dimension, &key_column, false, ids));
  DK_AUTO_ROWS_BUILDER parts = {};
  DK_AUTO_BUFFER states = {};
  dk_rows_builder_add_column(&parts, DK_TEXT);
  EXPECT_OK(dk_reverse(keystore, dimension, &id_column, DK_MIB, &parts, &states, &dk_test_error));
  const dk_column reversed = dk_column_builder_view(parts.columns);
  for (size_t id = 1; id < MODEL_IDS; id++) {
    EXPECT_EQUAL(ids[id - 1], present[id] ? (int64_t)id : DK_NO_ID);
    EXPECT_EQUAL(states.data[id - 1], present[id] ? DK_ID_MEMBER : DK_ID_ABSENT);
    EXPECT(!present[id] || dk_bytes_equal(dk_column_bytes(&reversed, id - 1),
                                          dk_column_bytes(&key_column, id - 1)));
  }
}

/* Ids land between and inside earlier blocks, on both sides of the rows' watermark. */
static void interleaved_imports_agree_with_a_model(void) {
  const char *path = dk_test_folder();
  dk_keystore *keystore = dk_test_open(path, 0);
  bool present[MODEL_IDS] = {false};
  uint64_t seed = 7;
  for (size_t round = 1; round <= 40; round++) {
    dk_entry *dimension = dk_test_dimension(keystore, "item");
    DK_AUTO_COLUMN_BUILDER keys = {DK_TEXT};
    DK_AUTO_COLUMN_BUILDER ids = {DK_INT64};
    for (size_t left = dk_test_random_below(&seed, 200) + 1; left > 0; left--) {
      const size_t id = 1 + dk_test_random_below(&seed, round * (MODEL_IDS - 1) / 40);
      present[id] = true;
      add_model_key(&keys, id);
      dk_column_add_integer(&ids, (int64_t)id);
    }
    EXPECT_OK(import_columns(keystore, dimension, &keys, &ids, &last_imported));
    if (dk_test_random_below(&seed, 3) == 0) {
      EXPECT_OK(dk_members_spill(keystore, dimension, &dk_test_error));
    }
    expect_model(keystore, dimension, present);
    if (dk_test_random_below(&seed, 4) == 0) {
      dk_test_close(keystore);
      keystore = dk_test_open(path, 0);
    }
  }
  dk_test_close(keystore);
}

DK_TEST_MAIN(DK_TEST(the_counter_moves_past_an_import_and_clashes_are_named),
             DK_TEST(special_rows_are_exported_and_match_no_key),
             DK_TEST(an_import_that_was_cut_short_keeps_writers_out),
             DK_TEST(a_hold_reserves_nothing_if_keys_came_since_the_check),
             DK_TEST(interleaved_imports_agree_with_a_model))
