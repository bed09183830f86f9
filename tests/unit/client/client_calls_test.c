/* Each call of the C client, against a real server. */
#include "tests/support/served.h"
#include "tests/support/values.h"

#define ASSIGN(dimension, keys) dk_test_call(dk_client_assign, client(), dimension, keys)
#define LOOKUP(dimension, keys) dk_test_call(dk_client_lookup, client(), dimension, keys)

static dk_client *client(void) {
  static dk_client *shared;
  if (shared == nullptr) {
    dk_test_served server = {};
    dk_test_serve(&server);
    shared = dk_test_connect(server.address);
  }
  return shared;
}

static uint64_t members_of(const char *name) {
  dk_counter_list *list = nullptr;
  EXPECT_OK(dk_client_counters(client(), name, &list, &dk_test_error));
  EXPECT_EQUAL(list->count, 1);
  const uint64_t members = list->items[0].members;
  dk_release(list);
  return members;
}

static void a_definition_comes_back(void) {
  const dk_key_part parts[] = {{"sku", DK_NOCASE}, {"size", DK_INT32}};
  const dk_definition definition = {
      "Product", 2, parts, &(int64_t){100}, .null_count = 1, .nulls = (const char *[]){"n/a"}};
  EXPECT_OK(dk_client_create(client(), &definition, false, nullptr, &dk_test_error));
  dk_dimension_info *info = nullptr;
  EXPECT_ERROR(
      dk_client_create(client(), &(dk_definition){"product"}, false, &info, &dk_test_error),
      DK_EXISTS, "roduct");
  EXPECT(info == nullptr);
  EXPECT_OK(dk_client_create(client(), &(dk_definition){"product"}, true, &info, &dk_test_error));
  EXPECT_EQUAL(info->definition.parts[1].type, DK_INT32);
  EXPECT_EQUAL(*info->definition.start, 100);
  EXPECT_EQUAL(*info->definition.max_id, INT64_MAX);
  EXPECT_TEXT(info->definition.nulls[0], "n/a");
  EXPECT_EQUAL(info->counter.last_id, 99);

  dk_dimension_list *list = nullptr;
  EXPECT_OK(dk_client_list(client(), &list, &dk_test_error));
  EXPECT_EQUAL(list->count, 1);
  EXPECT_TEXT(list->items[0].id, info->id);
  dk_release(list);
  dk_release(info);
  EXPECT_ERROR(dk_client_describe(client(), "prodct", &info, &dk_test_error), DK_NOT_FOUND,
               "Product");
}

static void a_batch_past_the_last_id_writes_nothing(void) {
  const dk_definition definition = {"scarce", .max_id = &(int64_t){2}};
  EXPECT_OK(dk_client_create(client(), &definition, false, nullptr, &dk_test_error));
  EXPECT_TEXT(ASSIGN("scarce", "t"), "1");
  ASSIGN("scarce", "u v");
  EXPECT_EQUAL(dk_test_error.status, DK_EXHAUSTED);
  EXPECT_TEXT(LOOKUP("scarce", "u v"), "- -");
  EXPECT_TEXT(ASSIGN("scarce", "u"), "2");
  EXPECT_OK(dk_client_alter(client(), "scarce", 3, &dk_test_error));
  EXPECT_TEXT(ASSIGN("scarce", "u v"), "2 3");
}

static void a_miss_is_not_the_unknown_member(void) {
  DK_AUTO_ARENA arena = {};
  dk_test_create(client(), "tree");
  EXPECT_TEXT(ASSIGN("tree", "oak"), "1");
  const dk_column keys = DK_TEXTS(&arena, "oak", "yew", nullptr);
  dk_result *result = nullptr;
  EXPECT_OK(dk_client_lookup(client(), &(dk_keys){"tree", 1, &keys}, 1, nullptr, &result,
                             &dk_test_error));
  const dk_ids *item = &result->items[0];
  EXPECT_EQUAL(item->ids.present[0] & 7, 5);
  EXPECT_EQUAL(dk_column_integer(&item->ids, 0), 1);
  EXPECT_EQUAL(dk_column_integer(&item->ids, 2), 0);
  EXPECT(item->found == 1 && item->missing == 1 && item->null_keys == 1 && item->created == 0);
  dk_release(result);
}

static void an_empty_batch_still_names_a_dimension(void) {
  dk_test_create(client(), "empty");
  const dk_column nothing = {};
  dk_result *result = nullptr;
  EXPECT_OK(dk_client_assign(client(), &(dk_keys){"empty", 1, &nothing}, 1, nullptr, &result,
                             &dk_test_error));
  EXPECT_EQUAL(result->rows, 0);
  dk_release(result);
  EXPECT_ERROR(dk_client_assign(client(), &(dk_keys){"absent", 1, &nothing}, 1, nullptr, &result,
                                &dk_test_error),
               DK_NOT_FOUND, "absent");
}

static void a_batch_far_past_a_message_keeps_its_order(void) {
  enum {
    ROWS = 300000
  };
  dk_test_create(client(), "large");
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t row = 0; row < ROWS; row++) {
    dk_test_add_number(&builder, row, 40);
  }
  const dk_column keys = dk_column_builder_view(&builder);
  dk_result *result = nullptr;
  EXPECT_OK(dk_client_assign(client(), &(dk_keys){"large", 1, &keys}, 1, nullptr, &result,
                             &dk_test_error));
  EXPECT_EQUAL(result->items[0].created, ROWS);
  dk_reverse_result *back = nullptr;
  EXPECT_OK(
      dk_client_reverse(client(), "large", result->items[0].ids.data, ROWS, &back, &dk_test_error));
  for (size_t row = 0; row < ROWS; row++) {
    EXPECT_EQUAL(dk_column_integer(&result->items[0].ids, row), row + 1);
    EXPECT_EQUAL(back->states[row], DK_REVERSE_MEMBER);
    EXPECT(dk_bytes_equal(dk_column_bytes(&back->parts[0], row), dk_column_bytes(&keys, row)));
  }
  dk_release(back);
  dk_release(result);
}

enum {
  SPLIT_ROWS = 100000,
  BAD_EVERY = 30011
};

/* Text for an integer part: a NULL in every seventh row, and now and then a bad value. */
static dk_column split_input(const char *dimension, dk_arena *arena) {
  const dk_definition definition = {dimension, 1, &(dk_key_part){"number", DK_INT64}};
  EXPECT_OK(dk_client_create(client(), &definition, false, nullptr, &dk_test_error));
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t row = 1; row <= SPLIT_ROWS; row++) {
    if (row % BAD_EVERY == 0 && row > BAD_EVERY) {
      dk_column_add_bytes(&builder, dk_bytes_of_string("many"));
    } else if (row % 7 == 0) {
      dk_column_add_null(&builder);
    } else {
      dk_test_add_number(&builder, row, 33);
    }
  }
  return dk_column_builder_copy(&builder, arena);
}

static void a_failed_large_call_gives_its_committed_prefix(void) {
  DK_AUTO_ARENA arena = {};
  const dk_column keys = split_input("prefix", &arena);
  dk_result *result = nullptr;
  EXPECT_ERROR(dk_client_assign(client(), &(dk_keys){"prefix", 1, &keys}, 1, nullptr, &result,
                                &dk_test_error),
               DK_INVALID, "many");
  EXPECT_EQUAL(dk_test_error.row, 2 * BAD_EVERY);
  EXPECT(result->rows > 0 && result->rows < 2 * BAD_EVERY);
  DK_AUTO_FREE char *prefix = dk_format("first %zu of %d rows", result->rows, SPLIT_ROWS);
  EXPECT(strstr(dk_test_error.message, prefix) != nullptr);
  EXPECT_EQUAL(members_of("prefix"), result->rows - result->rows / 7);
  dk_release(result);
}

static void nulls_and_rejects_keep_their_rows_across_requests(void) {
  DK_AUTO_ARENA arena = {};
  const dk_column keys = split_input("rejecting", &arena);
  dk_result *result = nullptr;
  EXPECT_OK(dk_client_assign(client(), &(dk_keys){"rejecting", 1, &keys}, 1,
                             &(dk_key_options){.rejects = true}, &result, &dk_test_error));
  size_t rejected = 0;
  int64_t last_id = 0;
  for (size_t row = 1; row <= SPLIT_ROWS; row++) {
    const bool bad = row % BAD_EVERY == 0 && row > BAD_EVERY;
    EXPECT_EQUAL(dk_column_is_null(&result->items[0].ids, row - 1), bad);
    if (bad) {
      EXPECT_EQUAL(result->rejects[rejected].row, row);
      EXPECT(strstr(result->rejects[rejected++].message, "many") != nullptr);
    } else {
      EXPECT_EQUAL(dk_column_integer(&result->items[0].ids, row - 1), row % 7 ? ++last_id : 0);
    }
  }
  EXPECT_EQUAL(result->reject_count, 2);
  dk_release(result);
}

static dk_status assign_columns(const dk_column *parts, size_t count) {
  dk_result *result = nullptr;
  const dk_status status = dk_client_assign(client(), &(dk_keys){"bad", count, parts}, 1, nullptr,
                                            &result, &dk_test_error);
  dk_release(result);
  return status;
}

static void columns_that_cannot_be_sent_are_refused(void) {
  dk_test_create(client(), "bad");
  const dk_column lying = {DK_TEXT, 2, "abcd", (uint32_t[]){0, 4000000000, 4}};
  EXPECT_ERROR(assign_columns(&lying, 1), DK_INVALID, "dimension bad: column 1: the offsets");
  EXPECT_EQUAL(dk_test_error.row, 2);
  const dk_column uneven[] = {{DK_TEXT, 1, "a", (uint32_t[]){0, 1}}, {DK_TEXT, 0}};
  EXPECT_ERROR(assign_columns(uneven, 2), DK_INVALID, "column 2 has 0 rows");
  EXPECT_ERROR(assign_columns(uneven, 0), DK_INVALID, "at least one column");
  EXPECT_ERROR(assign_columns(&(dk_column){DK_INT32, 1, (int32_t[]){7}}, 1), DK_INVALID, "int32");
  EXPECT_ERROR(assign_columns(&(dk_column){DK_TEXT, 1, "a"}, 1), DK_INVALID, "needs offsets");
  DK_AUTO_FREE char *huge = dk_allocate(20, DK_MIB);
  const dk_column oversized = {DK_BYTES, 3, huge, (uint32_t[]){0, 1, 20 * DK_MIB, 20 * DK_MIB}};
  EXPECT_ERROR(assign_columns(&oversized, 1), DK_TOO_LARGE, "no request can hold");
  EXPECT_EQUAL(dk_test_error.row, 2);
  EXPECT_EQUAL(members_of("bad"), 0);

  EXPECT_OK(assign_columns(&(dk_column){DK_TEXT, 1, "skipfern", (uint32_t[]){4, 8}}, 1));
  EXPECT_TEXT(LOOKUP("bad", "fern"), "1");
}

static void ids_without_a_key_say_why(void) {
  dk_test_create(client(), "back");
  EXPECT_TEXT(ASSIGN("back", "oak"), "1");
  dk_reverse_result *back = nullptr;
  EXPECT_OK(dk_client_reverse(client(), "back", (int64_t[]){0, 1, 2}, 3, &back, &dk_test_error));
  EXPECT(back->states[0] == DK_REVERSE_UNKNOWN && back->states[2] == DK_REVERSE_ABSENT);
  EXPECT_EQUAL(back->parts[0].present[0] & 7, 2);
  dk_release(back);
  EXPECT_OK(dk_client_reverse(client(), "back", nullptr, 0, &back, &dk_test_error));
  EXPECT(back->rows == 0 && back->part_count == 1);
  dk_release(back);
}

static void a_sequence_gives_ranges(void) {
  int64_t first = 0;
  EXPECT_ERROR(dk_client_next(client(), "invoice", 1, nullptr, &first, &dk_test_error),
               DK_NOT_FOUND, "invoice");
  const dk_sequence_options options = {.create = true, .start = &(int64_t){50}};
  EXPECT_OK(dk_client_next(client(), "invoice", 10, &options, &first, &dk_test_error));
  EXPECT_EQUAL(first, 50);
  EXPECT_OK(dk_client_next(client(), "invoice", 1, nullptr, &first, &dk_test_error));
  EXPECT_EQUAL(first, 60);
  EXPECT_ERROR(dk_client_next(client(), "invoice", 0, nullptr, &first, &dk_test_error), DK_INVALID,
               "at least 1");
}

static void a_pipeline_fails_after_the_batches_before_the_bad_one(void) {
  DK_AUTO_ARENA arena = {};
  dk_test_create(client(), "piped");
  dk_pipeline *pipeline = dk_pipeline_open(client(), DK_PIPELINE_ASSIGN, nullptr);
  const dk_column batches[] = {DK_TEXTS(&arena, "a"), DK_TEXTS(&arena, "b"),
                               DK_TEXTS(&arena, "c", "\xff"), DK_TEXTS(&arena, "d")};
  for (size_t i = 0; i < DK_LENGTH(batches); i++) {
    EXPECT_OK(dk_pipeline_submit(pipeline, &(dk_keys){"piped", 1, &batches[i]}, 1, &dk_test_error));
  }
  EXPECT_EQUAL(dk_pipeline_pending(pipeline), 4);
  dk_result *result = nullptr;
  for (int64_t id = 1; id <= 2; id++) {
    EXPECT_OK(dk_pipeline_receive(pipeline, &result, &dk_test_error));
    EXPECT_EQUAL(dk_column_integer(&result->items[0].ids, 0), id);
    dk_release(result);
  }
  for (int i = 0; i < 3; i++) {
    EXPECT_ERROR(dk_pipeline_receive(pipeline, &result, &dk_test_error), DK_INVALID, "UTF-8");
    EXPECT(dk_test_error.row == 2 && result == nullptr);
  }
  dk_pipeline_close(pipeline);
  EXPECT_TEXT(LOOKUP("piped", "a b c d"), "1 2 - -");
}

static void an_abandoned_pipeline_leaks_no_reply_to_the_next_call(void) {
  DK_AUTO_ARENA arena = {};
  dk_test_create(client(), "left");
  EXPECT_TEXT(ASSIGN("left", "a b"), "1 2");
  const dk_column keys = DK_TEXTS(&arena, "a");
  dk_pipeline *pipeline = dk_pipeline_open(client(), DK_PIPELINE_LOOKUP, nullptr);
  EXPECT_OK(dk_pipeline_submit(pipeline, &(dk_keys){"left", 1, &keys}, 1, &dk_test_error));
  dk_pipeline_close(pipeline);
  EXPECT_TEXT(LOOKUP("left", "b"), "2");
}

DK_TEST_MAIN(DK_TEST(a_definition_comes_back), DK_TEST(a_batch_past_the_last_id_writes_nothing),
             DK_TEST(a_miss_is_not_the_unknown_member),
             DK_TEST(an_empty_batch_still_names_a_dimension),
             DK_TEST(a_batch_far_past_a_message_keeps_its_order),
             DK_TEST(a_failed_large_call_gives_its_committed_prefix),
             DK_TEST(nulls_and_rejects_keep_their_rows_across_requests),
             DK_TEST(columns_that_cannot_be_sent_are_refused), DK_TEST(ids_without_a_key_say_why),
             DK_TEST(a_sequence_gives_ranges),
             DK_TEST(a_pipeline_fails_after_the_batches_before_the_bad_one),
             DK_TEST(an_abandoned_pipeline_leaks_no_reply_to_the_next_call))
