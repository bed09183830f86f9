/* Some of a row's columns as the bytes of a cell or of a row key. `row` is always the whole row. */
#pragma once

#include "keystore/codec/value.h"

constexpr int DK_TABLE_MAX_COLUMNS = 512;

/* The numbers are those of Encoding in table.proto, and are stored. */
typedef enum {
  DK_PACKING_BINARY = 0,
  DK_PACKING_DELIMITED = 1,
  DK_PACKING_JSON = 2,
} dk_packing_encoding;

typedef struct {
  dk_packing_encoding encoding;
  uint8_t delimiter;
  size_t count;
  const size_t *columns;  /* where each lies in a row */
  const dk_field *fields; /* of those columns */
} dk_packing;

void dk_packing_put_cell(const dk_packing *packing, const dk_value *row, dk_buffer *out);
/* Returns false for bytes that it did not write. Values borrow from `bytes` or `arena`. */
[[nodiscard]] bool dk_packing_read_cell(const dk_packing *packing, dk_bytes bytes, dk_arena *arena,
                                        dk_value *row);

/* What the row keys that start with these `count` parts start with: all of the key if that is
 * every part. Here `parts` holds the parts alone. */
void dk_packing_put_key(const dk_packing *packing, const dk_value *parts, size_t count,
                        dk_buffer *out);
/* Leaves unread what follows the last part. */
[[nodiscard]] bool dk_packing_read_key(const dk_packing *packing, dk_bytes key, dk_arena *arena,
                                       dk_value *row);
