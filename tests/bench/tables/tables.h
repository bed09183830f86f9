/* The load driver for tables. Row n has a key of 20 hexadecimal digits that scatter n, the number
 * n, and a text of 30 bytes. Every row that comes back is checked. Any failure ends the program. */
#pragma once

#include "base/column.h"

enum {
  KEY,
  NUMBER,
  TEXT,
  FIELDS
};

/* What one client has read. */
typedef struct {
  uint64_t rows;
  uint64_t number_sum;
} tally;

void tally_row(tally *read, dk_bytes key, int64_t number, dk_bytes text);

/* Each client has its own connection, and one request in flight. */
typedef struct {
  const char *name;
  void *(*open)(const char *address);
  void (*put)(void *connection, const dk_column *rows);
  void (*get)(void *connection, const dk_column *keys, tally *read);
  /* The first `count` rows from that key on. */
  void (*scan_from)(void *connection, const dk_column *key, size_t count, tally *read);
  /* One of `parts` parts of the table, in any order. */
  void (*scan_part)(void *connection, size_t part, size_t parts, tally *read);
} table_backend;

extern const table_backend dimkey_tables, postgres_tables;
