#include "keystore/codec/key.h"
#include "keystore/codec/text.h"
#include "tests/support/unit.h"
#include "tests/support/values.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>
#include <xxhash.h>

constexpr int MAX_ROWS = 8;

static dk_arena arena;
static dk_bytes keys[MAX_ROWS];

static dk_key_schema schema_of(const char *first, const char *second) {
  dk_field *parts = DK_ARENA_NEW(&arena, dk_field, 2);
  parts[0] = dk_test_field("a", first);
  if (second != nullptr) {
    parts[1] = dk_test_field("b", second);
  }
  return (dk_key_schema){.part_count = second != nullptr ? 2 : 1, .parts = parts};
}

static dk_status make_keys(dk_key_schema schema, const dk_column *parts) {
  return dk_keys_canonicalize(&schema, parts, schema.part_count, nullptr, &arena, keys, nullptr,
                              &dk_test_error);
}

/* `ids` has a digit for each row: what a new dimension would give it. */
static void expect_ids(dk_key_schema schema, const dk_column *parts, const char *ids) {
  EXPECT_OK(make_keys(schema, parts));
  char given[MAX_ROWS + 1] = "";
  char last = '0';
  for (size_t row = 0; row < parts[0].rows; row++) {
    size_t first = 0;
    while (first < row &&
           (keys[first].data == nullptr || !dk_bytes_equal(keys[first], keys[row]))) {
      first++;
    }
    given[row] = (char)(keys[row].data == nullptr ? '0' : first < row ? given[first] : ++last);
  }
  EXPECT_TEXT(given, ids);
}

static void null_empty_and_the_word_null_stay_apart(void) {
  const dk_key_schema schema = schema_of("text", "text");
  const dk_column parts[] = {DK_TEXTS(&arena, "west", "west", "west", "west", nullptr),
                             DK_TEXTS(&arena, nullptr, "", "NULL", nullptr, nullptr)};
  expect_ids(schema, parts, "12310");
  DK_AUTO_BUFFER text = {};
  dk_column_builder builders[] = {{DK_TEXT}, {DK_TEXT}};
  for (size_t row = 0; row < 3; row++) {
    dk_key_format(&schema, keys[row], &text);
    EXPECT_OK(dk_key_to_columns(&schema, keys[row], builders, &dk_test_error));
  }
  EXPECT_TEXT(dk_buffer_string(&text), "(\"west\", NULL)(\"west\", \"\")(\"west\", \"NULL\")");
  const dk_column second = dk_column_builder_view(&builders[1]);
  EXPECT(dk_column_is_null(&second, 0) && !dk_column_is_null(&second, 1));
  EXPECT_ERROR(dk_key_to_columns(&schema, dk_bytes_of("\0we", 3), builders, &dk_test_error),
               DK_DAMAGED, "stored key");
  dk_column_builder_free(&builders[0]);
  dk_column_builder_free(&builders[1]);
  expect_ids(schema_of("text", nullptr), &parts[1], "01200");
}

static void parts_are_never_joined(void) {
  const dk_column parts[] = {{DK_TEXT, 4, "k4k45m\0m", (uint32_t[]){0, 2, 5, 7, 8}},
                             {DK_TEXT, 4, "566n\0n", (uint32_t[]){0, 2, 3, 4, 6}}};
  expect_ids(schema_of("text", "text"), parts, "1234");
}

static void padding_and_case_follow_the_type(void) {
  const dk_column column = DK_TEXTS(&arena, "Dock9", "Dock9  ", "DOCK9");
  expect_ids(schema_of("text", nullptr), &column, "112");
  EXPECT(keys[0].data == column.data);
  expect_ids(schema_of("nocase", nullptr), &column, "111");
  expect_ids(schema_of("bytes", nullptr), &column, "123");
  const dk_column mixed =
      DK_TEXTS(&arena, "Stra\u00dfe ", "STRASSE", "\u00c9", "e\u0301", "E\u0301");
  expect_ids(schema_of("text", nullptr), &mixed, "12343");
  expect_ids(schema_of("nocase", nullptr), &mixed, "11222");
}

static void leading_zeros_count_only_in_text(void) {
  dk_column column = DK_TEXTS(&arena, "0042", "42", "42.5");
  expect_ids(schema_of("text", nullptr), &column, "123");
  EXPECT_ERROR(make_keys(schema_of("int64", nullptr), &column), DK_INVALID,
               "key part a: \"42.5\" is not an integer");
  EXPECT_EQUAL(dk_test_error.row, 3);
  column.rows = 2;
  expect_ids(schema_of("int64", nullptr), &column, "11");
  EXPECT_ERROR(make_keys(schema_of("text", nullptr), &(dk_column){DK_INT64, 1, (int64_t[]){42}}),
               DK_INVALID, "leading zeros");
  EXPECT_ERROR(make_keys(schema_of("int64", nullptr), &(dk_column){DK_FLOAT64, 1, (double[]){42}}),
               DK_INVALID, "a float is never a key");
}

static void spellings_of_null_hold_however_a_value_is_sent(void) {
  static const char *const types[] = {"text", "nocase", "int32"};
  static const char *const ids[] = {"0102", "0001", "0001"};
  for (size_t i = 0; i < DK_LENGTH(types); i++) {
    dk_key_schema schema = schema_of(types[i], nullptr);
    schema.nulls = (const char *[]){"NA", "-1"};
    schema.null_count = 2;
    const dk_column column = DK_TEXTS(&arena, " NA", i < 2 ? "na" : "-01", "-1", "7");
    expect_ids(schema, &column, ids[i]);
    if (i == 2) {
      expect_ids(schema, &(dk_column){DK_INT64, 2, (int64_t[]){-1, 1}}, "01");
    }
  }
}

static void bad_rows_can_be_set_aside(void) {
  char *longest =
      memset(dk_arena_allocate(&arena, DK_KEY_MAX_BYTES + 2, 1), 'a', DK_KEY_MAX_BYTES + 1);
  const dk_key_schema schema = schema_of("text", nullptr);
  /* Each half of a character is bad, although the column as a whole is UTF-8. */
  dk_column column = DK_TEXTS(&arena, longest + 1, longest, "\xc3", "\xa9", "oak");
  DK_AUTO_BUFFER rejects = {};
  EXPECT_OK(
      dk_keys_canonicalize(&schema, &column, 1, nullptr, &arena, keys, &rejects, &dk_test_error));
  EXPECT_EQUAL(DK_BUFFER_COUNT(&rejects, dk_reject), 3);
  EXPECT_EQUAL(DK_BUFFER_ITEMS(&rejects, dk_reject)[2].row, 3);
  EXPECT(keys[0].size == DK_KEY_MAX_BYTES && keys[2].data == nullptr && keys[4].size == 3);
  column.rows = 2;
  EXPECT_ERROR(make_keys(schema, &column), DK_TOO_LARGE, "the limit is 16384");
  EXPECT_ERROR(
      dk_keys_canonicalize(&schema, &column, 2, nullptr, &arena, keys, nullptr, &dk_test_error),
      DK_INVALID, "1 part (a), but 2 were given");
  column = DK_TEXTS(&arena, "2024-01-01 00:00:00.0000001");
  EXPECT_ERROR(make_keys(schema_of("timestamp", nullptr), &column), DK_INVALID, "finer");
}

static void near_keys_loosen_alike(void) {
  const dk_key_schema schema = schema_of("text", nullptr);
  const char *const pairs[][2] = {{"CUS-0042", "cus-42"}, {"000", "0"}, {"1002", "12"}};
  for (size_t i = 0; i < DK_LENGTH(pairs); i++) {
    DK_AUTO_BUFFER a = {};
    DK_AUTO_BUFFER b = {};
    dk_key_loosen(&schema, dk_bytes_of_string(pairs[i][0]), &a);
    dk_key_loosen(&schema, dk_bytes_of_string(pairs[i][1]), &b);
    EXPECT_EQUAL(dk_bytes_equal(dk_buffer_bytes(&a), dk_buffer_bytes(&b)), i < 2);
  }
}

static void put_character(dk_buffer *text, UChar32 character) {
  dk_buffer_reserve(text, U8_MAX_LENGTH);
  U8_APPEND_UNSAFE(text->data, text->size, character);
}

static dk_bytes canonical(dk_bytes text, bool fold) {
  dk_bytes result;
  EXPECT(dk_text_canonicalize(text, fold, &arena, &result, &dk_test_error) == DK_OK);
  return result;
}

/* The whole definition, with no shortcut. */
static dk_bytes by_icu(dk_bytes text, bool fold) {
  enum {
    CAPACITY = 256
  };
  UChar a[CAPACITY];
  UChar b[CAPACITY];
  char *result = dk_arena_take(&arena, CAPACITY);
  int32_t size = 0;
  UErrorCode code = U_ZERO_ERROR;
  u_strFromUTF8(a, CAPACITY, &size, (const char *)text.data, (int32_t)text.size, &code);
  if (fold) {
    size = unorm2_normalize(unorm2_getNFDInstance(&code), a, size, b, CAPACITY, &code);
    size = u_strFoldCase(a, CAPACITY, b, size, U_FOLD_CASE_DEFAULT, &code);
  }
  size = unorm2_normalize(unorm2_getNFCInstance(&code), a, size, b, CAPACITY, &code);
  u_strToUTF8(result, CAPACITY, &size, b, size, &code);
  EXPECT(U_SUCCESS(code));
  return dk_bytes_of(result, (size_t)size);
}

static void shortcuts_agree_with_icu_and_change_nothing_twice(void) {
  static const UChar32 blocks[][2] = {
      {'A', 'z'},       {0xc0, 0x17f},    {0x300, 0x34e},   {0x345, 0x345},   {0x386, 0x3f5},
      {0xb47, 0xb57},   {0xf71, 0xf81},   {0x1100, 0x1112}, {0x1161, 0x1175}, {0x11a8, 0x11c2},
      {0xac00, 0xac1d}, {0x1e96, 0x1e9e}, {0x1f80, 0x1ffc}, {0x2126, 0x212b}, {0x1d15e, 0x1d172}};
  uint64_t seed = 4;
  for (size_t round = 0; round < 100000; round++) {
    DK_AUTO_BUFFER text = {};
    for (size_t count = 1 + dk_test_random_below(&seed, 4); count > 0; count--) {
      const UChar32 *block = blocks[dk_test_random_below(&seed, DK_LENGTH(blocks))];
      put_character(&text,
                    block[0] + (UChar32)dk_test_random_below(&seed, block[1] - block[0] + 1));
    }
    const bool fold = round % 2;
    const dk_bytes once = canonical(dk_buffer_bytes(&text), fold);
    EXPECT(dk_bytes_equal(once, by_icu(dk_buffer_bytes(&text), fold)));
    EXPECT(dk_bytes_equal(once, canonical(once, fold)));
    dk_arena_reset(&arena);
  }
}

/* The digest is from ICU 72, which has Unicode 15.0. If another ICU fails it, keys would change
 * their ids: mend the code, not the digest. */
static void no_code_point_ever_changes_its_form(void) {
  uint64_t digest = 0;
  DK_AUTO_BUFFER text = {};
  for (UChar32 character = 0; character < 0x32400; character++) {
    for (int fold = 0; fold < 2 && !U_IS_SURROGATE(character); fold++) {
      text.size = 0;
      put_character(&text, character);
      const size_t size = text.size;
      put_character(&text, 0x334); /* sorts before most marks */
      const dk_bytes alone = canonical(dk_bytes_of(text.data, size), fold);
      const dk_bytes marked = canonical(dk_buffer_bytes(&text), fold);
      EXPECT(dk_bytes_equal(alone, canonical(alone, fold)));
      digest = XXH64(marked.data, marked.size, XXH64(alone.data, alone.size, digest));
    }
    dk_arena_reset(&arena);
  }
  EXPECT_EQUAL(digest >> 1, 4150791727965391379);
  /* Unicode 16 gave this capital a lower case. */
  EXPECT(dk_bytes_equal(canonical(dk_bytes_of_string("\ua7cb"), true), dk_bytes_of("\ua7cb", 3)));
}

static void endless_marks_are_refused(void) {
  DK_AUTO_BUFFER text = {};
  for (size_t i = 0; i <= DK_TEXT_MAX_MARKS; i++) {
    put_character(&text, i % 2 ? 0x301 : 0x316);
  }
  dk_bytes result;
  EXPECT_ERROR(dk_text_canonicalize(dk_buffer_bytes(&text), false, &arena, &result, &dk_test_error),
               DK_TOO_LARGE, "combining marks");
}

DK_TEST_MAIN(DK_TEST(null_empty_and_the_word_null_stay_apart), DK_TEST(parts_are_never_joined),
             DK_TEST(padding_and_case_follow_the_type), DK_TEST(leading_zeros_count_only_in_text),
             DK_TEST(spellings_of_null_hold_however_a_value_is_sent),
             DK_TEST(bad_rows_can_be_set_aside), DK_TEST(near_keys_loosen_alike),
             DK_TEST(shortcuts_agree_with_icu_and_change_nothing_twice),
             DK_TEST(no_code_point_ever_changes_its_form), DK_TEST(endless_marks_are_refused))
