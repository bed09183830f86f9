#include "base/column.h"
#include "base/field.h"
#include "tests/support/unit.h"

static void numbers_read_back(void) {
  uint64_t seed = 1;
  for (int round = 0; round < 2000; round++) {
    const int64_t number = (int64_t)dk_test_random(&seed) >> dk_test_random_below(&seed, 64);
    DK_AUTO_BUFFER buffer = {};
    dk_buffer_put_signed(&buffer, number);
    dk_buffer_put_int64(&buffer, number);
    dk_reader reader = dk_reader_of(dk_buffer_bytes(&buffer));
    EXPECT_EQUAL(dk_read_signed(&reader), number);
    EXPECT_EQUAL(dk_read_int64(&reader), number);
    EXPECT(dk_reader_finished(&reader));
    EXPECT_EQUAL(dk_read_byte(&reader), 0);
    EXPECT(reader.failed);
  }
}

static void quoted_bytes_stay_one_line_of_text(void) {
  EXPECT_TEXT(dk_quote(dk_bytes_of("é\n\xff\0", 5)).text, "\"é\\x0a\\xff\\x00\"");
  char long_key[1000];
  memset(long_key, 'k', sizeof long_key);
  EXPECT(strstr(dk_quote(dk_bytes_of(long_key, sizeof long_key)).text, "k\"...") != nullptr);
}

static void builder_keeps_null_apart_from_empty(void) {
  DK_AUTO_COLUMN_BUILDER builder = {.type = DK_NOCASE};
  dk_column_add_null(&builder);
  dk_column_add_bytes(&builder, dk_bytes_of_string(""));
  dk_column_add_bytes(&builder, dk_bytes_of_string("oak"));
  const dk_column column = dk_column_builder_view(&builder);
  EXPECT(column.type == DK_TEXT && column.rows == 3);
  EXPECT(dk_column_is_null(&column, 0) && !dk_column_is_null(&column, 1));
  EXPECT(dk_bytes_equal(dk_column_bytes(&column, 2), dk_bytes_of_string("oak")));
}

static void types_parse(void) {
  dk_field field = {};
  EXPECT_OK(dk_field_parse_type(&field, "DECIMAL(10, 2)", &dk_test_error));
  EXPECT(field.type == DK_DECIMAL && field.precision == 10 && field.scale == 2);
  EXPECT_ERROR(dk_field_parse_type(&field, "decimal(39,0)", &dk_test_error), DK_INVALID, "1 to 38");
  EXPECT_ERROR(dk_field_parse_type(&field, "varchar", &dk_test_error), DK_INVALID, "not a type");
}

static void typos_are_near(void) {
  EXPECT(dk_name_is_near("custmoer", "customer") && dk_name_is_near("Customers", "customer"));
  EXPECT(dk_name_is_near("customer", "dim_customer") && !dk_name_is_near("plane", "customer"));
}

DK_TEST_MAIN(DK_TEST(numbers_read_back), DK_TEST(quoted_bytes_stay_one_line_of_text),
             DK_TEST(builder_keeps_null_apart_from_empty), DK_TEST(types_parse),
             DK_TEST(typos_are_near))
