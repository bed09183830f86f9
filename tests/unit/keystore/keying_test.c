#include "keystore/dimension/members.h"
#include "keystore/sequence/sequence.h"
#include "tests/support/store.h"

#include <unistd.h>

/* Looks up a request of one or two columns of words, and creates nothing yet. */
static dk_key_request look_up(dk_keystore *keystore, dk_arena *arena, dk_entry *first,
                              const char *first_words, dk_entry *second, const char *second_words) {
  dk_key_request request = {DK_ARENA_NEW(arena, dk_key_batch, 2), second == nullptr ? 1 : 2};
  for (size_t i = 0; i < request.batch_count; i++) {
    DK_AUTO_COLUMN_BUILDER builder = {DK_TEXT};
    dk_test_add_words(&builder, i == 0 ? first_words : second_words);
    dk_column *column = DK_ARENA_NEW(arena, dk_column, 1);
    *column = dk_column_builder_copy(&builder, arena);
    request.batches[i] =
        (dk_key_batch){.dimension = i == 0 ? first : second, .parts = column, .part_count = 1};
    request.rows = column->rows;
  }
  EXPECT_OK(dk_keying_look_up(keystore, &request, arena, &dk_test_error));
  return request;
}

static void ids_are_dense_and_survive_reopening(void) {
  const char *path = dk_test_folder();
  dk_keystore *keystore = dk_test_open(path, 0);
  dk_entry *tree = dk_test_dimension(keystore, "tree");
  EXPECT_TEXT(dk_test_assign(keystore, tree, "oak elm oak"), "1 2 1");
  EXPECT_TEXT(dk_test_lookup(keystore, tree, "elm yew"), "2 -");
  dk_test_close(keystore);
  keystore = dk_test_open(path, 0);
  tree = dk_test_dimension(keystore, "TREE");
  EXPECT_TEXT(dk_test_assign(keystore, tree, "yew elm"), "3 2");
  EXPECT_EQUAL(dk_counter_get(tree).members, 3);
  dk_test_close(keystore);
}

static void two_callers_that_miss_one_key_get_one_id(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  dk_entry *tree = dk_test_dimension(keystore, "tree");
  DK_AUTO_ARENA arena = {};
  dk_key_request winner = look_up(keystore, &arena, tree, "oak", nullptr, nullptr);
  dk_key_request loser = look_up(keystore, &arena, tree, "oak elm oak", nullptr, nullptr);
  size_t completed = 0;
  EXPECT_OK(dk_keying_create(keystore, &winner, 1, &completed, &dk_test_error));
  EXPECT_OK(dk_keying_create(keystore, &loser, 1, &completed, &dk_test_error));
  EXPECT(winner.batches->ids[0] == 1 && loser.batches->ids[0] == 1 && loser.batches->ids[1] == 2);
  EXPECT(loser.batches->created == 1 && loser.batches->found == 2);
  EXPECT_EQUAL(dk_members_of(tree)->races, 1);
  EXPECT_EQUAL(dk_counter_get(tree).last_id, 2);
  dk_test_close(keystore);
}

static void first_sight_goes_by_row_then_by_column(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  dk_entry *airport = dk_test_dimension(keystore, "airport");
  DK_AUTO_ARENA arena = {};
  dk_key_request request = look_up(keystore, &arena, airport, "a c b", airport, "b d e");
  size_t completed = 0;
  EXPECT_OK(dk_keying_create(keystore, &request, 1, &completed, &dk_test_error));
  EXPECT_TEXT(dk_test_lookup(keystore, airport, "a b c d e"), "1 2 3 4 5");
  dk_test_close(keystore);
}

static void a_refused_request_writes_nothing_and_stops_those_after_it(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  dk_entry *wide = dk_test_dimension(keystore, "wide");
  dk_entry *narrow = dk_test_dimension(keystore, "narrow");
  EXPECT_OK(dk_counter_set_max_id(keystore, narrow, 2, &dk_test_error));
  DK_AUTO_ARENA arena = {};
  dk_key_request requests[] = {look_up(keystore, &arena, wide, "a a a", narrow, "t t t"),
                               look_up(keystore, &arena, wide, "b c", narrow, "u v"),
                               look_up(keystore, &arena, wide, "d", nullptr, nullptr)};
  size_t completed = 0;
  EXPECT_ERROR(dk_keying_create(keystore, requests, 3, &completed, &dk_test_error), DK_EXHAUSTED,
               "dimension narrow needs 2 more ids and has 1 left");
  EXPECT_EQUAL(completed, 1);
  EXPECT_TEXT(dk_test_lookup(keystore, wide, "a b c d"), "1 - - -");
  EXPECT_TEXT(dk_test_assign(keystore, narrow, "u t u"), "2 1 2");
  EXPECT_ERROR(dk_counter_set_max_id(keystore, narrow, 1, &dk_test_error), DK_INVALID,
               "reached id 2");
  EXPECT_OK(dk_counter_set_max_id(keystore, narrow, 3, &dk_test_error));
  EXPECT_TEXT(dk_test_assign(keystore, narrow, "v"), "3");
  dk_test_close(keystore);
}

static void the_largest_id_is_issued_and_no_more(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  const dk_dimension_spec spec = {
      "edge", {.key = {1, &(dk_field){"key", DK_TEXT}}, .start = INT64_MAX}, INT64_MAX};
  dk_entry *edge = nullptr;
  EXPECT_OK(dk_dimension_create(keystore, &spec, false, &edge, &dk_test_error));
  EXPECT_TEXT(dk_test_assign(keystore, edge, "z z"), "9223372036854775807 9223372036854775807");
  EXPECT(strstr(dk_test_assign(keystore, edge, "y"), "has 0 left") != nullptr);
  dk_test_close(keystore);
}

static void an_id_is_not_shown_before_it_is_on_disk(void) {
  DK_AUTO_INDEX *index = dk_index_new(0, nullptr);
  const dk_bytes key = dk_bytes_of_string("oak");
  int64_t last_id = 0;
  int64_t id = DK_NO_ID;
  dk_index_assign(index, &key, 1, &last_id, &id);
  EXPECT_EQUAL(dk_index_find(index, &key, 1, DK_VIEW_DURABLE, &id), 0);
  EXPECT_EQUAL(dk_index_find(index, &key, 1, DK_VIEW_PENDING, &id), 1);
  dk_index_publish(index, dk_index_position(index));
  EXPECT_EQUAL(dk_index_find(index, &key, 1, DK_VIEW_DURABLE, &id), 1);
}

static int64_t next(dk_keystore *keystore, uint64_t count, const dk_request_id *id,
                    dk_status expected) {
  const dk_entry_plan plan = {&dk_sequence_kind, "invoice", dk_uuid_new(), .start = 1,
                              .max_id = 20};
  dk_entry *sequence = nullptr;
  EXPECT_OK(dk_catalog_create(keystore, &plan, &sequence, &dk_test_error));
  int64_t first = 0;
  EXPECT_ERROR(dk_sequence_next(keystore, sequence, count, dk_bytes_of(id, id ? sizeof *id : 0),
                                &first, &dk_test_error),
               expected, "");
  return first;
}

static void a_repeated_next_gets_its_first_answer(void) {
  const char *path = dk_test_folder();
  dk_keystore *keystore = dk_test_open(path, 0);
  const dk_request_id id = dk_request_id_new();
  EXPECT_EQUAL(next(keystore, 10, &id, DK_OK), 1);
  EXPECT_EQUAL(next(keystore, 1, nullptr, DK_OK), 11);
  dk_test_close(keystore);
  keystore = dk_test_open(path, 0);
  EXPECT_EQUAL(next(keystore, 10, &id, DK_OK), 1);
  next(keystore, 3, &id, DK_INVALID);
  next(keystore, 10, nullptr, DK_EXHAUSTED);
  dk_request_id stale = dk_request_id_first_at(dk_wall_micros() - DK_SECOND * 25 * 3600);
  stale.bytes[6] = 0x70;
  next(keystore, 1, &stale, DK_OUTCOME_UNKNOWN);
  EXPECT_EQUAL(next(keystore, 9, nullptr, DK_OK), 12);
  dk_test_close(keystore);
}

static void a_store_is_made_only_when_asked_and_opened_once(void) {
  dk_keystore_options options = {dk_test_folder(), DK_OPEN_EXISTING};
  dk_keystore *other = nullptr;
  EXPECT_ERROR(dk_keystore_open(&options, &other, &dk_test_error), DK_NOT_FOUND, "no store");
  dk_keystore *keystore = dk_test_open(options.path, 0);
  EXPECT_ERROR(dk_keystore_open(&options, &other, &dk_test_error), DK_CONFLICT, "in use");
  dk_test_close(keystore);
  options.mode = DK_OPEN_NEW;
  EXPECT_ERROR(dk_keystore_open(&options, &other, &dk_test_error), DK_EXISTS, "already a store");
  DK_AUTO_FREE char *current = dk_format("%s/main/CURRENT", options.path);
  EXPECT_EQUAL(unlink(current), 0);
  options.mode = DK_OPEN_OR_CREATE;
  EXPECT_ERROR(dk_keystore_open(&options, &other, &dk_test_error), DK_DAMAGED, "dimkey repair");
}

DK_TEST_MAIN(DK_TEST(ids_are_dense_and_survive_reopening),
             DK_TEST(two_callers_that_miss_one_key_get_one_id),
             DK_TEST(first_sight_goes_by_row_then_by_column),
             DK_TEST(a_refused_request_writes_nothing_and_stops_those_after_it),
             DK_TEST(the_largest_id_is_issued_and_no_more),
             DK_TEST(an_id_is_not_shown_before_it_is_on_disk),
             DK_TEST(a_repeated_next_gets_its_first_answer),
             DK_TEST(a_store_is_made_only_when_asked_and_opened_once))
