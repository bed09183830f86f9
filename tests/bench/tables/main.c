/* dimkey-table-load BACKEND ADDRESS put|get|range|scan ROWS SECONDS prints rows a second. `put`
 * writes that many rows. The others read them: `get` and `range` for that long. */
#include "base/thread.h"
#include "tests/bench/driver/driver.h"
#include "tests/bench/tables/tables.h"

#include <err.h>
#include <stdio.h>

enum {
  CLIENTS = 4,
  BATCH = 1000,
  HEX_DIGITS = 16,
  KEY_BYTES = 20,
  TEXT_BYTES = 30
};

typedef struct {
  size_t number;
  void *connection;
  dk_rows_builder batch;
  dk_arena arena;
  tally read;
  pthread_t thread;
} client;

static const table_backend *side;
static uint64_t row_count;
static int64_t deadline;

static void write_hex(uint8_t out[TEXT_BYTES], uint64_t bits) {
  for (size_t i = 0; i < HEX_DIGITS; i++) {
    out[i] = "0123456789abcdef"[bits >> (60 - i * 4) & 0xf];
  }
  memcpy(out + HEX_DIGITS, out, TEXT_BYTES - HEX_DIGITS);
}

void tally_row(tally *read, dk_bytes key, int64_t number, dk_bytes text) {
  uint8_t expected[TEXT_BYTES];
  write_hex(expected, scramble((uint64_t)number));
  if (!dk_bytes_equal(key, dk_bytes_of(expected, KEY_BYTES)) ||
      !dk_bytes_equal(text, dk_bytes_of(expected, TEXT_BYTES))) {
    errx(1, "%s gave a wrong row", side->name);
  }
  read->rows++;
  read->number_sum += (uint64_t)number;
}

static void add_row(client *self, uint64_t number) {
  dk_column_builder *columns = self->batch.columns;
  uint8_t text[TEXT_BYTES];
  write_hex(text, scramble(number));
  dk_column_add_bytes(&columns[KEY], dk_bytes_of(text, KEY_BYTES));
  dk_column_add_integer(&columns[NUMBER], (int64_t)number);
  dk_column_add_bytes(&columns[TEXT], dk_bytes_of(text, TEXT_BYTES));
}

/* The rows added since the last call, until the next is added. */
static const dk_column *take_batch(client *self) {
  dk_arena_reset(&self->arena);
  const dk_column *columns = dk_rows_builder_view(&self->batch, &self->arena);
  dk_rows_builder_clear(&self->batch);
  return columns;
}

static void *put(void *argument) {
  client *self = argument;
  for (uint64_t first = self->number * BATCH; first < row_count; first += CLIENTS * BATCH) {
    for (uint64_t number = first; number < DK_MIN(first + BATCH, row_count); number++) {
      add_row(self, number);
      self->read.rows++;
    }
    side->put(self->connection, take_batch(self));
  }
  return nullptr;
}

static void *get(void *argument) {
  client *self = argument;
  tally expected = {};
  for (uint64_t draw = (uint64_t)deadline + (self->number << 56); dk_steady_micros() < deadline;) {
    for (size_t i = 0; i < BATCH; i++, expected.rows++) {
      const uint64_t number = scramble(draw++) % row_count;
      add_row(self, number);
      expected.number_sum += number;
    }
    side->get(self->connection, take_batch(self), &self->read);
  }
  if (self->read.rows != expected.rows || self->read.number_sum != expected.number_sum) {
    errx(1, "%s did not give the rows that were asked for", side->name);
  }
  return nullptr;
}

static void *range(void *argument) {
  client *self = argument;
  for (uint64_t draw = (uint64_t)deadline + (self->number << 56); dk_steady_micros() < deadline;) {
    const uint64_t number = scramble(draw++) % row_count;
    const uint64_t before = self->read.rows;
    add_row(self, number);
    side->scan_from(self->connection, take_batch(self), BATCH, &self->read);
    const uint64_t rows = self->read.rows - before;
    const bool near_the_end =
        (UINT64_MAX - scramble(number)) / (UINT64_MAX / row_count) < 2 * BATCH;
    if (rows == 0 || rows > BATCH || (rows < BATCH && !near_the_end)) {
      errx(1, "%s gave a range of the wrong length", side->name);
    }
  }
  return nullptr;
}

static void *scan(void *argument) {
  client *self = argument;
  side->scan_part(self->connection, self->number, CLIENTS, &self->read);
  return nullptr;
}

static tally run_clients(client *clients, void *(*work)(void *)) {
  for (size_t i = 0; i < CLIENTS; i++) {
    clients[i].thread = dk_thread_start("load", work, &clients[i]);
  }
  tally total = {};
  for (size_t i = 0; i < CLIENTS; i++) {
    pthread_join(clients[i].thread, nullptr);
    total.rows += clients[i].read.rows;
    total.number_sum += clients[i].read.number_sum;
  }
  if (work == scan &&
      (total.rows != row_count || total.number_sum != row_count * (row_count - 1) / 2)) {
    errx(1, "%s did not give each row once", side->name);
  }
  return total;
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void *(*run)(void *);
  } works[] = {{"put", put}, {"get", get}, {"range", range}, {"scan", scan}};
  size_t work = 0;
  while (argc == 6 && work < DK_LENGTH(works) && strcmp(works[work].name, argv[3]) != 0) {
    work++;
  }
  if (argc != 6 || work == DK_LENGTH(works)) {
    errx(2, "wrong usage: tests/bench/rows/tables.py shows the right one");
  }
  side = strcmp(argv[1], dimkey_tables.name) == 0 ? &dimkey_tables : &postgres_tables;
  row_count = strtoull(argv[4], nullptr, 10);
  static client clients[CLIENTS];
  for (size_t i = 0; i < CLIENTS; i++) {
    clients[i] = (client){i, side->open(argv[2])};
    for (size_t field = 0; field < FIELDS; field++) {
      dk_rows_builder_add_column(&clients[i].batch, field == NUMBER ? DK_INT64 : DK_TEXT);
    }
  }
  const int64_t started = dk_steady_micros();
  deadline = started + (int64_t)(strtod(argv[5], nullptr) * DK_SECOND);
  const tally total = run_clients(clients, works[work].run);
  printf("%f\n", (double)total.rows * DK_SECOND / (double)(dk_steady_micros() - started));
  return 0;
}
