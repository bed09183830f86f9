#include "tests/bench/driver/driver.h"

#include <err.h>

#define TEN_TIMES(text) text text text text text text text text text text

uint64_t scramble(uint64_t number) {
  number = (number ^ (number >> 32)) * 0x9e3779b97f4a7c15;
  number = (number ^ (number >> 29)) * 0xd6e8feb86659fd93;
  return number ^ (number >> 32);
}

/* Sixteen digits in that base, between two texts. */
static void add_text(dk_column_builder *part, const char *before, uint64_t number, unsigned base,
                     const char *after) {
  dk_buffer_put(&part->data, dk_bytes_of_string(before));
  char *digits = dk_buffer_extend(&part->data, 16);
  for (int i = 15; i >= 0; i--, number /= base) {
    digits[i] = "0123456789abcdef"[number % base];
  }
  dk_column_add_bytes(part, dk_bytes_of_string(after));
}

static void add_random(uint64_t number, dk_column_builder *parts) {
  add_text(parts, "CUS-", scramble(number), 16, "");
}

static void add_sequential(uint64_t number, dk_column_builder *parts) {
  add_text(parts, "CUS-", number, 10, "");
}

static void add_prefixed(uint64_t number, dk_column_builder *parts) {
  add_text(parts, "erp/europe/finance/ledger/accounts-receivable/customers/current/", number, 10,
           "");
}

static void add_url(uint64_t number, dk_column_builder *parts) {
  add_text(parts, "https://shop.example/item/", scramble(number), 16,
           "/reviews" TEN_TIMES("&filter=blue,xl"));
}

static void add_non_ascii(uint64_t number, dk_column_builder *parts) {
  add_text(parts, "Zürich-東京-", scramble(number), 16, "");
}

static void add_integer(uint64_t number, dk_column_builder *parts) {
  dk_column_add_integer(parts, (int64_t)scramble(number));
}

static void add_composite(uint64_t number, dk_column_builder *parts) {
  add_text(&parts[0], "", scramble(number / 8), 16, "");
  dk_column_add_integer(&parts[1], (int64_t)(number % 8));
}

const key_shape *find_shape(const char *name) {
  static const key_shape shapes[] = {
      {"random", 1, {{"key", DK_TEXT}}, add_random},
      {"sequential", 1, {{"key", DK_TEXT}}, add_sequential},
      {"prefixed", 1, {{"key", DK_TEXT}}, add_prefixed},
      {"url", 1, {{"key", DK_TEXT}}, add_url},
      {"non-ascii", 1, {{"key", DK_TEXT}}, add_non_ascii},
      {"integer", 1, {{"key", DK_INT64}}, add_integer},
      {"composite", 2, {{"sku", DK_TEXT}, {"size", DK_INT32}}, add_composite},
  };
  for (size_t i = 0; i < DK_LENGTH(shapes); i++) {
    if (strcmp(shapes[i].name, name) == 0) {
      return &shapes[i];
    }
  }
  errx(2, "no shape of keys is called %s", name);
}
