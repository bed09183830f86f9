/* Attributes, history and changes to members, through the C client. */
#include "tests/support/lossy.h"
#include "tests/support/served.h"
#include "tests/support/values.h"

static dk_test_losses losses;

static dk_client *client(void) {
  static dk_client *shared;
  if (shared == nullptr) {
    dk_test_served server = {};
    dk_test_serve(&server);
    shared = dk_test_connect_lossy(server.address, &losses);
  }
  return shared;
}

static void create(const char *name, dk_attribute_definition attribute) {
  const dk_definition definition = {name, .attribute_count = 1, .attributes = &attribute};
  EXPECT_OK(dk_client_create(client(), &definition, false, nullptr, &dk_test_error));
}

static bool holds(const dk_column *column, size_t row, const char *text) {
  return dk_bytes_equal(dk_column_bytes(column, row), dk_bytes_of_string(text));
}

static void attributes_are_added_and_described(void) {
  create("store", (dk_attribute_definition){"city", DK_TEXT, true});
  const dk_attribute_definition rent = {"rent", DK_DECIMAL, false, 9, 2};
  EXPECT_OK(dk_client_add_attributes(client(), "store", &rent, 1, &dk_test_error));
  dk_dimension_info *info = nullptr;
  EXPECT_OK(dk_client_describe(client(), "store", &info, &dk_test_error));
  const dk_attribute_definition *attributes = info->definition.attributes;
  EXPECT(info->definition.attribute_count == 2 && attributes[0].history && !attributes[1].history);
  EXPECT(attributes[1].type == DK_DECIMAL && attributes[1].precision == 9 &&
         attributes[1].scale == 2);
  dk_release(info);
}

static void a_fact_gets_the_version_of_its_time(void) {
  DK_AUTO_ARENA arena = {};
  create("shirt", (dk_attribute_definition){"size", DK_TEXT, true});
  const char *const names[] = {"size"};
  const dk_column members = DK_TEXTS(&arena, "s1", "s1");
  const dk_column sizes = DK_TEXTS(&arena, "small", "large");
  const dk_column since = DK_TEXTS(&arena, "2024-06-01", "2024-08-01");
  dk_load_result *loaded = nullptr;
  EXPECT_OK(dk_client_load(client(),
                           &(dk_observations){"shirt", 1, &members, 1, names, &sizes, &since},
                           nullptr, &loaded, &dk_test_error));
  EXPECT(loaded->rows == 2 && loaded->created == 1 && loaded->versions == 1);
  dk_release(loaded);

  const dk_column facts = DK_TEXTS(&arena, "s1", "s1", "s1", "s2");
  const dk_column times = DK_TEXTS(&arena, "2024-02-01", "2024-07-15", "2024-08-01", "2024-08-01");
  const dk_column guesses = DK_TEXTS(&arena, "", "", "", "medium");
  const dk_keys keys = {"shirt", 1, &facts, &times,  .attribute_count = 1,
                        names,   1, names,  &guesses};
  dk_result *result = nullptr;
  EXPECT_OK(dk_client_assign(client(), &keys, 1, nullptr, &result, &dk_test_error));
  const dk_ids *item = &result->items[0];
  EXPECT(memcmp(item->ids.data, (int64_t[]){1, 1, 2, 3}, 4 * sizeof(int64_t)) == 0);
  EXPECT(holds(item->attributes, 1, "small") && holds(item->attributes, 2, "large") &&
         holds(item->attributes, 3, "medium"));
  EXPECT(item->early == 1 && item->inferred == 1);
  dk_release(result);
}

static void long_replies_are_joined_in_order_through_losses(void) {
  enum {
    ROWS = 2000
  };
  create("article", (dk_attribute_definition){"body", DK_TEXT});
  DK_AUTO_COLUMN_BUILDER key_builder = {};
  DK_AUTO_COLUMN_BUILDER body_builder = {};
  for (size_t row = 0; row < ROWS; row++) {
    dk_test_add_number(&key_builder, row, 8);
    dk_test_add_number(&body_builder, row, 5000);
  }
  const char *const names[] = {"body"};
  const dk_column members = dk_column_builder_view(&key_builder);
  const dk_column bodies = dk_column_builder_view(&body_builder);
  losses.lose_next = 1;
  EXPECT_OK(dk_client_load(client(), &(dk_observations){"article", 1, &members, 1, names, &bodies},
                           nullptr, nullptr, &dk_test_error));

  losses = (dk_test_losses){.lose_one_in = 8, .seed = 3};
  const dk_keys keys = {"article", 1, &members, .attribute_count = 1, names};
  while (losses.lost < 4) {
    dk_result *result = nullptr;
    EXPECT_OK(dk_client_lookup(client(), &keys, 1, nullptr, &result, &dk_test_error));
    const dk_ids *item = &result->items[0];
    EXPECT(item->found == ROWS && item->attributes->rows == ROWS);
    for (size_t row = 0; row < ROWS; row++) {
      EXPECT_EQUAL(dk_column_integer(&item->ids, row), row + 1);
      EXPECT(dk_bytes_equal(dk_column_bytes(item->attributes, row), dk_column_bytes(&bodies, row)));
    }
    dk_release(result);
  }
  losses = (dk_test_losses){};
}

static void a_member_is_renamed_and_erased_once(void) {
  DK_AUTO_ARENA arena = {};
  dk_test_create(client(), "person");
  EXPECT_TEXT(dk_test_call(dk_client_assign, client(), "person", "old other"), "1 2");
  const dk_column old = DK_TEXTS(&arena, "old");
  const dk_column new = DK_TEXTS(&arena, "new");
  uint64_t count = 0;
  EXPECT_OK(dk_client_rename(client(), &(dk_keys){"person", 1, &old}, &new, nullptr, &count,
                             &dk_test_error));
  EXPECT_EQUAL(count, 1);
  EXPECT_TEXT(dk_test_call(dk_client_lookup, client(), "person", "new old"), "1 1");
  losses.lose_next = 1;
  EXPECT_OK(
      dk_client_erase(client(), &(dk_keys){"person", 1, &new}, nullptr, &count, &dk_test_error));
  EXPECT_EQUAL(count, 1);
  EXPECT_TEXT(dk_test_call(dk_client_assign, client(), "person", "new other"), "3 2");
}

static int64_t id_of_tent_at(const char *at) {
  DK_AUTO_ARENA arena = {};
  const dk_column key = DK_TEXTS(&arena, "tent");
  const dk_keys keys = {.dimension = "price", .part_count = 1, .parts = &key, .at = at};
  dk_result *result = nullptr;
  EXPECT_OK(dk_client_lookup(client(), &keys, 1, nullptr, &result, &dk_test_error));
  const int64_t id = dk_column_integer(&result->items[0].ids, 0);
  dk_release(result);
  return id;
}

static void load_tent_now(const char *price) {
  DK_AUTO_ARENA arena = {};
  const dk_column key = DK_TEXTS(&arena, "tent");
  const dk_column value = DK_TEXTS(&arena, price);
  const dk_observations rows = {.dimension = "price",
                                .part_count = 1,
                                .parts = &key,
                                .attribute_count = 1,
                                .attribute_names = (const char *[]){"amount"},
                                .attributes = &value,
                                .at = "now"};
  EXPECT_OK(dk_client_load(client(), &rows, nullptr, nullptr, &dk_test_error));
}

static void a_job_keeps_the_time_that_it_began_at(void) {
  create("price", (dk_attribute_definition){.name = "amount", .history = true});
  load_tent_now("200");
  dk_time began;
  EXPECT_OK(dk_client_now(client(), &began, &dk_test_error));
  load_tent_now("240");
  EXPECT_EQUAL(id_of_tent_at(began.text), 1);
  EXPECT_EQUAL(id_of_tent_at("now"), 2);
}

DK_TEST_MAIN(DK_TEST(a_job_keeps_the_time_that_it_began_at),
             DK_TEST(attributes_are_added_and_described),
             DK_TEST(a_fact_gets_the_version_of_its_time),
             DK_TEST(long_replies_are_joined_in_order_through_losses),
             DK_TEST(a_member_is_renamed_and_erased_once))
