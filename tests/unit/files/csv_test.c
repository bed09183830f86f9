#include "ops/files/csv.h"
#include "ops/files/digits.h"
#include "ops/files/output.h"
#include "tests/support/unit.h"

#include <inttypes.h>
#include <stdio.h>

static void put(dk_buffer *out, const char *text) {
  dk_buffer_put(out, dk_bytes_of_string(text));
}

static const char *pick(uint64_t *seed, const char *const *choices, size_t count) {
  return choices[dk_test_random_below(seed, count)];
}

#define PICK(seed, ...)                                                                            \
  pick(seed, (const char *[]){__VA_ARGS__}, DK_LENGTH(((const char *[]){__VA_ARGS__})))

/* The scanner's rules, a byte at a time. Gives the offset after the field at `at`, or SIZE_MAX. */
static size_t model_field(const char *text, size_t at) {
  size_t end = at + strspn(text + at, " ");
  if (text[end] != '"') {
    return at + strcspn(text + at, ",\r\n");
  }
  while (text[end] == '"') {
    const char *close = strchr(text + end + 1, '"');
    if (close == nullptr) {
      return SIZE_MAX;
    }
    end = (size_t)(close + 1 - text);
  }
  end += strspn(text + end, " ");
  return strchr(",\r\n", text[end]) != nullptr ? end : SIZE_MAX;
}

/* Says whether the whole text is sound. */
static bool model_scan(const char *text, dk_scan *scan) {
  size_t whole_bytes = 0;
  for (size_t at = 0; text[at] != '\0';) {
    const size_t end = model_field(text, at);
    if (end == SIZE_MAX) {
      scan->ends.size = whole_bytes;
      return false;
    }
    *DK_BUFFER_PUSH(&scan->ends, uint32_t) = (uint32_t)end;
    if (text[end] != ',') {
      whole_bytes = scan->ends.size;
      *DK_BUFFER_PUSH(&scan->records, uint32_t) = (uint32_t)DK_BUFFER_COUNT(&scan->ends, uint32_t);
    }
    at = end + 1 + (strncmp(text + end, "\r\n", 2) == 0);
  }
  return true;
}

static void scanner_agrees_with_a_model(void) {
  uint64_t seed = 1;
  size_t sound = 0;
  for (int round = 0; round < 20000; round++) {
    DK_AUTO_BUFFER text = {};
    for (size_t pieces = dk_test_random_below(&seed, 70); pieces > 0; pieces--) {
      put(&text, PICK(&seed, "a", "abcdefgh", ",", ",", "\n", "\r\n", "\r", " ", "a\"", ",\"\",",
                      ",\"a,\n\"\"\r\" ,", round % 2 == 0 ? "\"" : "b"));
    }
    put(&text, "\n");
    memset(dk_buffer_reserve(&text, DK_SCAN_PADDING), '"', DK_SCAN_PADDING);
    DK_CLEANUP(dk_scan_free) dk_scan actual = {};
    DK_CLEANUP(dk_scan_free) dk_scan expected = {};
    dk_scan_records(&actual, (dk_dialect){','}, dk_buffer_bytes(&text), 0, SIZE_MAX);
    const bool is_sound = model_scan(dk_buffer_string(&text), &expected);
    EXPECT_EQUAL(actual.stop == DK_SCAN_CLEAN, is_sound);
    EXPECT(dk_bytes_equal(dk_buffer_bytes(&actual.ends), dk_buffer_bytes(&expected.ends)));
    EXPECT(dk_bytes_equal(dk_buffer_bytes(&actual.records), dk_buffer_bytes(&expected.records)));
    sound += is_sound;
  }
  EXPECT(sound > 5000 && sound < 19000);
}

typedef struct {
  dk_buffer text;
  dk_column_builder values;
  dk_buffer lines; /* uint64_t */
} sample;

static void make_sample(uint64_t seed, bool has_quotes, sample *made) {
  DK_AUTO_BUFFER value = {};
  const char *ending = PICK(&seed, "\n", "\r\n", "\r");
  dk_buffer_printf(&made->text, "title%sn;k%s", ending, ending);
  for (uint64_t line = 3; made->text.size < 3 * DK_MIB;) {
    value.size = 0;
    const size_t most = dk_test_random_below(&seed, 20000) == 0 ? 400000 : 12;
    for (size_t pieces = dk_test_random_below(&seed, most) + 1; pieces > 0; pieces--) {
      put(&value,
          has_quotes ? PICK(&seed, "a", "é", ";", "\"", "\r\n", " ") : PICK(&seed, "a", "é"));
    }
    dk_column_add_bytes(&made->values, dk_buffer_bytes(&value));
    *DK_BUFFER_PUSH(&made->lines, uint64_t) = line;
    put(&made->text, "1;");
    dk_field_quote(';', dk_buffer_bytes(&value), &made->text);
    line += dk_count_lines(dk_buffer_bytes(&value));
    for (size_t breaks = 1 + dk_test_random_below(&seed, 2); breaks > 0; breaks--, line++) {
      put(&made->text, ending);
    }
  }
}

static void expect_sample(dk_csv *file, sample *made) {
  const dk_column expected = dk_column_builder_view(&made->values);
  DK_AUTO_CSV_BLOCK block = {};
  DK_AUTO_COLUMN_BUILDER builder = {};
  while (!block.is_last) {
    EXPECT_OK(dk_csv_read(file, &block, &dk_test_error));
    const dk_column actual = dk_csv_column(&block, 1, &builder);
    for (size_t row = 0; row < actual.rows; row++) {
      EXPECT(dk_bytes_equal(dk_column_bytes(&actual, row),
                            dk_column_bytes(&expected, block.rows_before + row)));
    }
    if (actual.rows > 0) {
      DK_AUTO_FREE char *place =
          dk_format("line %" PRIu64 ":",
                    DK_BUFFER_ITEMS(&made->lines, uint64_t)[block.rows_before + actual.rows - 1]);
      dk_test_error = (dk_error){.status = DK_INVALID, .message = "bad", .row = actual.rows};
      EXPECT_ERROR(dk_csv_blame_block(&block, &dk_test_error), DK_INVALID, place);
    }
  }
  EXPECT_EQUAL(block.rows_before + block.row_count, expected.rows);
}

static void values_and_lines_survive_the_edges_of_blocks(void) {
  DK_AUTO_FREE char *path = dk_format("%s/sample.csv", dk_test_folder());
  for (uint64_t seed = 1; seed <= 10; seed++) {
    sample made = {};
    make_sample(seed, seed % 2 == 0, &made);
    DK_AUTO_OUTPUT *output = nullptr;
    EXPECT_OK(dk_output_open(path, 0666, &output, &dk_test_error));
    EXPECT_OK(dk_output_write(output, dk_buffer_bytes(&made.text), &dk_test_error));
    EXPECT_OK(dk_output_commit(output, &dk_test_error));

    const dk_csv_options options = {.layout = {.wanted_count = 1, .wanted = (const char *[]){"k"}},
                                    .rewindable = true,
                                    .has_empty_text = true,
                                    .max_rows = seed * seed * 1000};
    DK_AUTO_CSV *file = nullptr;
    EXPECT_OK(dk_csv_open(path, &options, &file, &dk_test_error));
    expect_sample(file, &made);
    EXPECT_OK(dk_csv_rewind(file, &dk_test_error));
    expect_sample(file, &made);
    dk_buffer_free(&made.text);
    dk_buffer_free(&made.lines);
    dk_column_builder_free(&made.values);
  }
}

static void expect_digits(int64_t number) {
  char actual[DK_DIGITS_MAX_BYTES + 1];
  char expected[DK_DIGITS_MAX_BYTES];
  *dk_write_digits((uint8_t *)actual, number) = '\0';
  snprintf(expected, sizeof expected, "%" PRId64, number);
  EXPECT_TEXT(actual, expected);
}

static void digits_are_those_of_printf(void) {
  expect_digits(INT64_MIN);
  expect_digits(INT64_MAX);
  for (int64_t number = -10001; number <= 10001; number++) {
    expect_digits(number);
    expect_digits(number * 10000);
    expect_digits(number + 100000000);
    expect_digits(number + 10000000000000000);
  }
  uint64_t seed = 1;
  for (int round = 0; round < 200000; round++) {
    expect_digits((int64_t)dk_test_random(&seed) >> round % 64);
  }
}

DK_TEST_MAIN(DK_TEST(scanner_agrees_with_a_model),
             DK_TEST(values_and_lines_survive_the_edges_of_blocks),
             DK_TEST(digits_are_those_of_printf))
