#include "keystore/codec/calendar.h"
#include "keystore/codec/ordered.h"
#include "keystore/codec/packed.h"
#include "keystore/codec/parser.h"
#include "tests/support/unit.h"
#include "tests/support/values.h"

#include <math.h>

static const char *const types[] = {"text",         "bytes",         "int32",         "int64",
                                    "date",         "timestamp",     "bool",          "float64",
                                    "decimal(5,2)", "decimal(38,0)", "decimal(38,38)"};

typedef struct {
  const char *type;
  const char *text;
  const char *expected; /* the value as text, or ! and a part of the error */
  dk_text_options options;
} spelling;

static void expect_outcome(dk_status status, const dk_field *field, const dk_value *value,
                           const char *expected) {
  if (expected[0] == '!') {
    EXPECT_ERROR(status, DK_INVALID, expected + 1);
    return;
  }
  EXPECT_OK(status);
  DK_AUTO_BUFFER text = {};
  dk_value_describe(field, value, &text);
  EXPECT_TEXT(dk_buffer_string(&text), expected);
}

static void expect_spellings(const spelling *cases, size_t count) {
  for (const spelling *item = cases; item < cases + count; item++) {
    const dk_field field = dk_test_field("f", item->type);
    DK_AUTO_ARENA arena = {};
    dk_parser parser;
    dk_value value = {};
    dk_status status = dk_parser_open(&parser, &item->options, &arena, &dk_test_error);
    if (status == DK_OK) {
      status =
          dk_parse_text(&parser, &field, dk_bytes_of_string(item->text), &value, &dk_test_error);
    }
    expect_outcome(status, &field, &value, item->expected);
  }
}

static void numbers_are_read_exactly_or_refused(void) {
  static const spelling cases[] = {
      {"int64", " +0042 ", "42"},
      {"int64", "-0", "0"},
      {"int64", "42.0", "42"},
      {"int64", "0000000000000000000000042", "42"},
      {"int64", "-9223372036854775808", "-9223372036854775808"},
      {"int64", "9223372036854775808", "!outside the range of int64"},
      {"int32", "2147483648", "!outside the range of int32"},
      {"int64", "42.5", "!\"42.5\" is not an integer"},
      {"int64", "1.23457E+11", "!digits may be lost"},
      {"int64", "1.000", "!--decimal-comma"},
      {"int64", "1,000", "!--decimal-comma"},
      {"int64", "1,000,000", "1000000"},
      {"int64", "1.000", "1000", {.decimal_comma = true}},
      {"int64", "4 2", "!not an integer"},
      {"int64", "-", "!not an integer"},
      {"int64", "0x10", "!not an integer"},
      {"decimal(6,2)", "-1,234.5", "-1234.50"},
      {"decimal(6,2)", "1.234,5", "1234.50", {.decimal_comma = true}},
      {"decimal(6,2)", "12.5", "!with --decimal-comma", {.decimal_comma = true}},
      {"decimal(6,2)", "0.125", "!with --decimal-comma", {.decimal_comma = true}},
      {"decimal(6,2)", "12,5", "!give --decimal-comma"},
      {"decimal(6,2)", ".5000", "0.50"},
      {"decimal(6,2)", "0E-10", "0.00"},
      {"decimal(6,2)", "1.2e3", "1200.00"},
      {"decimal(6,2)", "0.005", "!more decimal places"},
      {"decimal(6,2)", "10000", "!outside the range of decimal(6,2)"},
      {"decimal(38,0)", "1e38", "!outside the range"},
      {"float64", "0.1", "0.1"},
      {"float64", "-inf", "-Infinity"},
      {"float64", "nan", "NaN"},
      {"float64", "2,5e3", "2500", {.decimal_comma = true}},
      {"float64", "1e999", "!outside the range"},
      {"float64", "1e-999", "!outside the range"},
      {"float64", "1e", "!not a number"},
      {"bool", "Yes", "true"},
      {"bool", "F", "false"},
      {"bool", "2", "!not a bool"},
  };
  expect_spellings(cases, DK_LENGTH(cases));
}

static void dates_are_never_guessed(void) {
  static const spelling cases[] = {
      {"date", "2024-02-29", "2024-02-29"},
      {"date", "2024/3/4", "2024-03-04"},
      {"date", "20240304", "2024-03-04"},
      {"date", "04031012", "!in doubt"},
      {"date", "04032024", "2024-03-04", {.date_format = "dmy"}},
      {"date", "20120304", "!by --date-format", {.date_format = "dmy"}},
      {"date", "4 March 2024", "2024-03-04"},
      {"date", "Mon, Mar. 4, 2024", "2024-03-04"},
      {"date", "04MAR2024", "2024-03-04"},
      {"date", "04-MAR-24", "!in doubt"},
      {"date", "04-MAR-24", "2024-03-04", {.date_format = "dmy"}},
      {"date", "04/03/2024", "!give --date-format"},
      {"date", "04.03.2024", "!give --date-format"},
      {"date", "13/03/2024", "2024-03-13"},
      {"date", "3/13/2024", "2024-03-13"},
      {"date", "3/13/2024", "!by --date-format", {.date_format = "dmy"}},
      {"date", "4/3/69", "1969-04-03", {.date_format = "mdy"}},
      {"date", "24-03-04", "2024-03-04", {.date_format = "ymd"}},
      {"date", "2024-03-04", "2024-03-04", {.date_format = "dmy"}},
      {"date", "2023-02-29", "!not a day of the calendar"},
      {"date", "0000-00-00", "!not a day of the calendar"},
      {"date", "2024-03-04 00:00:00.000", "2024-03-04"},
      {"date", "2024-03-04 00:01", "!time of day"},
      {"date", "45355", "!not a date"},
      {"date", "4|3|2024", "2024-03-04", {.date_format = "%d|%m|%Y"}},
      {"date", "2024-03-04", "2024-03-04", {.date_format = "%d|%m|%Y"}},
      {"date", "4|3|24", "!by --date-format", {.date_format = "%d|%m|%Y"}},
      {"date", "30|2|2024", "!by --date-format", {.date_format = "%d|%m|%Y"}},
      {"date", "2024-064", "2024-03-04", {.date_format = "%Y-%j"}},
      {"date", "x", "!not a date format", {.date_format = "dd/MM/yyyy"}},
  };
  expect_spellings(cases, DK_LENGTH(cases));
}

static void times_follow_their_zone(void) {
  static const char *const york = "America/New_York";
  setenv("TZ", "Asia/Tokyo", 1);
  const spelling cases[] = {
      {"timestamp", "2024-03-04", "2024-03-04T00:00:00Z"},
      {"timestamp", "2024-03-04T09:00+09:00", "2024-03-04T00:00:00Z"},
      {"timestamp", "2024-03-04 09:00:00.25-03", "2024-03-04T12:00:00.25Z"},
      {"timestamp", "2024-03-04 09:00:00.1234567 +0530", "2024-03-04T03:30:00.123456Z"},
      {"timestamp", "20240304T090000Z", "2024-03-04T09:00:00Z"},
      {"timestamp", "20240304090000", "2024-03-04T09:00:00Z"},
      {"timestamp", "Mon, 04 Mar 2024 09:00:00 GMT", "2024-03-04T09:00:00Z"},
      {"timestamp", "3/14/2024 12:05 AM", "2024-03-14T00:05:00Z"},
      {"timestamp", "Mar 14, 2024, 1:05:00\u202fPM", "2024-03-14T13:05:00Z"},
      {"timestamp", "1969-12-31 23:59:59.999999", "1969-12-31T23:59:59.999999Z"},
      {"timestamp", "2024-03-04 24:00", "!not a date or time"},
      {"timestamp", "2024-03-04 09:00 EST", "!not a date or time"},
      {"timestamp", "9999-12-31 23:00-05:00", "!outside the years"},
      {"timestamp", "2024-07-01 12:00", "2024-07-01T16:00:00Z", {.timezone = york}},
      {"timestamp", "2024-01-01 12:00", "2024-01-01T17:00:00Z", {.timezone = york}},
      {"timestamp", "2024-01-01 12:00Z", "2024-01-01T12:00:00Z", {.timezone = york}},
      {"timestamp", "2024-03-10 02:30", "!skip this time", {.timezone = york}},
      {"timestamp", "2024-11-03 01:30", "!repeat this time", {.timezone = york}},
      {"timestamp", "2017-10-15", "2017-10-15T03:00:00Z", {.timezone = "America/Sao_Paulo"}},
      {"timestamp", "2024-01-01", "2024-01-01T03:30:00Z", {.timezone = "-03:30"}},
      {"timestamp", "2024-01-01", "!not a time zone", {.timezone = "Europe/Pariss"}},
      {"timestamp", "2024-01-01", "!not a time zone", {.timezone = "BST"}},
      {"timestamp", "4.3.2024 9:30", "2024-03-04T09:30:00Z", {.date_format = "%d.%m.%Y"}},
      {"timestamp",
       "4.3.24 09h30m01.5 +0100",
       "2024-03-04T08:30:01.5Z",
       {.date_format = "%d.%m.%y %Hh%Mm%S.%f %z"}},
      {"timestamp", "1700000000", "2023-11-14T22:13:20Z", {.date_format = "%s", .timezone = york}},
  };
  expect_spellings(cases, DK_LENGTH(cases));
  EXPECT_TEXT(getenv("TZ"), "Asia/Tokyo");
}

static void blank_is_null_except_for_strings(void) {
  static const char *const nulls[] = {"n/a "};
  static const spelling cases[] = {
      {"int32", "  ", "NULL"},
      {"date", "", "NULL"},
      {"text", "", "\"\""},
      {"text", " NA ", "\" NA \""},
      {"text", " n/a", "NULL", {1, nulls}},
      {"float64", "n/a", "NULL", {1, nulls}},
      {"text", "a\xc0\xaf", "!not valid UTF-8"},
      {"text", "\xed\xa0\x80", "!not valid UTF-8"},
      {"bytes", "\\x41ff", "\"A\\xff\""},
      {"bytes", "\\xyz", "\"\\xyz\""},
  };
  expect_spellings(cases, DK_LENGTH(cases));
}

static void expect_converted(dk_type from, dk_value given, const char *to, const char *expected) {
  DK_AUTO_COLUMN_BUILDER builder = {.type = from};
  dk_value_add_to_column(&(dk_field){.type = from, .scale = 3}, &given, &builder);
  const dk_column column = dk_column_builder_view(&builder);
  const dk_field field = dk_test_field("f", to);
  dk_parser parser;
  EXPECT_OK(
      dk_parser_open(&parser, &(dk_text_options){.decimal_comma = true}, nullptr, &dk_test_error));
  dk_value value;
  expect_outcome(dk_test_parse_column(&parser, &field, &column, &value, 1, &dk_test_error), &field,
                 &value, expected);
}

static void columns_convert_only_without_loss(void) {
  expect_converted(DK_INT64, dk_value_of_integer(7), "decimal(3,2)", "7.00");
  expect_converted(DK_INT64, dk_value_of_integer(7), "text", "!leading zeros");
  expect_converted(DK_INT64, dk_value_of_integer(20240101), "date", "!cannot be read as date");
  expect_converted(DK_INT64, dk_value_of_integer(2), "bool", "!outside the range");
  expect_converted(DK_DECIMAL, (dk_value){.units = 1000, .present = true}, "int32", "1");
  expect_converted(DK_FLOAT64, (dk_value){.real = 0.1, .present = true}, "decimal(3,2)", "0.10");
  expect_converted(DK_FLOAT64, (dk_value){.real = 1e15, .present = true}, "int64",
                   "1000000000000000");
  expect_converted(DK_FLOAT64, (dk_value){.real = 1e17, .present = true}, "int64", "!exact");
  expect_converted(DK_FLOAT64, (dk_value){.real = NAN, .present = true}, "int64", "NULL");
  expect_converted(DK_TIMESTAMP, dk_value_of_integer(-DK_DAY), "date", "1969-12-31");
  expect_converted(DK_TIMESTAMP, dk_value_of_integer(1), "date", "!midnight");
  expect_converted(DK_DATE, dk_value_of_integer(1), "timestamp", "1970-01-02T00:00:00Z");
  expect_converted(DK_DATE, dk_value_of_integer(INT64_MAX), "timestamp", "!outside the years");
}

static void every_day_agrees_with_the_c_library(void) {
  DK_AUTO_BUFFER text = {};
  for (int64_t days = DK_FIRST_DATE; days <= DK_LAST_DATE; days++) {
    struct tm fields;
    gmtime_r(&(time_t){days * 86400}, &fields);
    int64_t computed = 0;
    EXPECT(dk_date_of(fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday, &computed));
    text.size = 0;
    dk_date_format(days, &text);
    dk_moment moment;
    EXPECT(dk_moment_parse(dk_buffer_bytes(&text), "", &moment, &dk_test_error) == DK_OK);
    EXPECT(computed == days && moment.days == days);
  }
}

static void expect_same(dk_type type, const dk_value *a, const dk_value *b) {
  EXPECT_EQUAL(dk_value_compare(type, a, b), 0);
  EXPECT(type != DK_FLOAT64 || !a->present || a->integer == b->integer);
}

static void values_read_back_from_text_and_columns(void) {
  uint64_t seed = 1;
  DK_AUTO_ARENA arena = {};
  dk_parser parser;
  EXPECT_OK(dk_parser_open(&parser, nullptr, &arena, &dk_test_error));
  for (size_t round = 0; round < 50000; round++) {
    const dk_field field = dk_test_field("f", types[round % DK_LENGTH(types)]);
    const dk_value value = dk_test_value(&field, &seed, &arena);
    DK_AUTO_COLUMN_BUILDER builder = {.type = field.type};
    dk_value_add_to_column(&field, &value, &builder);
    const dk_column column = dk_column_builder_view(&builder);
    dk_value read;
    EXPECT_OK(dk_test_parse_column(&parser, &field, &column, &read, 1, &dk_test_error));
    expect_same(field.type, &value, &read);
    DK_AUTO_BUFFER text = {};
    dk_column_format(&column, 0, &text);
    if (value.present) {
      EXPECT_OK(dk_parse_text(&parser, &field, dk_buffer_bytes(&text), &read, &dk_test_error));
      expect_same(field.type, &value, &read);
    }
  }
}

static void ordered_form_is_as_documented(void) {
  DK_AUTO_BUFFER encoded = {};
  for (int64_t number = 1; number <= 3; number++) {
    dk_ordered_put(&encoded, DK_INT32, &(dk_value){.integer = number, .present = true});
  }
  dk_ordered_put(&encoded, DK_INT32, &(dk_value){});
  dk_ordered_put(&encoded, DK_TEXT, &(dk_value){.bytes = dk_bytes_of("m", 2), .present = true});
  static const char expected[] = "\0\x80\0\0\1\0\x80\0\0\2\0\x80\0\0\3\1\0m\0\xff\0";
  EXPECT(dk_bytes_equal(dk_buffer_bytes(&encoded), dk_bytes_of(expected, sizeof expected)));
}

static int sign(int order) {
  return (order > 0) - (order < 0);
}

static void ordered_bytes_sort_as_their_values(void) {
  uint64_t seed = 2;
  DK_AUTO_ARENA arena = {};
  for (size_t round = 0; round < 50000; round++) {
    const dk_field field = dk_test_field("f", types[round % DK_LENGTH(types)]);
    dk_value values[2][2];
    dk_buffer keys[2] = {};
    for (size_t i = 0; i < 4; i++) {
      values[i / 2][i % 2] = dk_test_value(&field, &seed, &arena);
      dk_ordered_put(&keys[i / 2], field.type, &values[i / 2][i % 2]);
    }
    int order = dk_value_compare(field.type, &values[0][0], &values[1][0]);
    order = order != 0 ? order : dk_value_compare(field.type, &values[0][1], &values[1][1]);
    EXPECT_EQUAL(sign(dk_bytes_compare(dk_buffer_bytes(&keys[0]), dk_buffer_bytes(&keys[1]))),
                 sign(order));
    dk_reader reader = dk_reader_of(dk_buffer_bytes(&keys[0]));
    dk_ordered_skip(&reader, field.type);
    dk_reader cut = dk_reader_of(dk_bytes_of(reader.rest.data, reader.rest.size - 1));
    const dk_value second = dk_ordered_read(&reader, field.type, &arena);
    EXPECT(dk_reader_finished(&reader));
    EXPECT_EQUAL(dk_value_compare(field.type, &second, &values[0][1]), 0);
    dk_ordered_read(&cut, field.type, &arena);
    EXPECT(cut.failed);
    dk_buffer_free(&keys[0]);
    dk_buffer_free(&keys[1]);
  }
}

static void packed_values_read_back_with_fields_added_later(void) {
  uint64_t seed = 3;
  DK_AUTO_ARENA arena = {};
  dk_field fields[2 * DK_LENGTH(types)];
  for (size_t i = 0; i < DK_LENGTH(fields); i++) {
    fields[i] = dk_test_field("f", types[i % DK_LENGTH(types)]);
  }
  for (size_t round = 0; round < 5000; round++) {
    dk_value values[DK_LENGTH(fields)] = {};
    dk_value read[DK_LENGTH(fields)];
    const size_t count = dk_test_random_below(&seed, DK_LENGTH(fields) + 1);
    for (size_t i = 0; i < count; i++) {
      values[i] = dk_test_value(&fields[i], &seed, &arena);
    }
    DK_AUTO_BUFFER packed = {};
    dk_packed_put(&packed, fields, values, count);
    EXPECT(dk_packed_read(dk_buffer_bytes(&packed), fields, read, DK_LENGTH(fields)));
    for (size_t i = 0; i < DK_LENGTH(fields); i++) {
      expect_same(fields[i].type, &values[i], &read[i]);
    }
    EXPECT(packed.size == 0 ||
           !dk_packed_read(dk_bytes_of(packed.data, packed.size - 1), fields, read, count));
  }
}

DK_TEST_MAIN(DK_TEST(numbers_are_read_exactly_or_refused), DK_TEST(dates_are_never_guessed),
             DK_TEST(times_follow_their_zone), DK_TEST(blank_is_null_except_for_strings),
             DK_TEST(columns_convert_only_without_loss),
             DK_TEST(every_day_agrees_with_the_c_library),
             DK_TEST(values_read_back_from_text_and_columns),
             DK_TEST(ordered_form_is_as_documented), DK_TEST(ordered_bytes_sort_as_their_values),
             DK_TEST(packed_values_read_back_with_fields_added_later))
