/* One checked row of a load or an import, as it waits in memory and travels in a mutation. */
#pragma once

#include "keystore/history/member.h"
#include "keystore/history/observations.h"

typedef enum {
  DK_ROW_PRESENT,
  DK_ROW_DELETED,
  /* The next two come from imports only, and are not observations. */
  DK_ROW_INFERRED,
  DK_ROW_EMPTY, /* a version that ends as it begins */
} dk_row_kind;

typedef struct {
  dk_bytes key;
  uint64_t number; /* in the input, from 1 */
  dk_row_kind kind;
  int64_t time; /* DK_BEGINNING for that of the whole load */
  int64_t end;
  int64_t id; /* of an imported version, else DK_NO_ID */
  dk_bytes overwritten;
  dk_bytes kept;
  bool never_lived; /* of an import: its member is inferred, and yet deleted */
} dk_load_row;

static inline void dk_load_row_put(dk_buffer *out, const dk_load_row *row) {
  dk_buffer_put_sized(out, row->key);
  dk_buffer_put_varint(out, (row->number * 2 + row->never_lived) * 4 + row->kind);
  dk_instant_put(out, row->time, 0);
  dk_instant_put(out, row->end, 0);
  dk_buffer_put_varint(out, (uint64_t)row->id - (uint64_t)DK_NO_ID);
  dk_buffer_put_sized(out, row->overwritten);
  dk_buffer_put_sized(out, row->kept);
}

static inline void dk_load_row_read(dk_reader *reader, dk_load_row *row) {
  row->key = dk_read_sized(reader);
  const uint64_t header = dk_read_varint(reader);
  row->number = header / 8;
  row->never_lived = header / 4 % 2;
  row->kind = (dk_row_kind)(header % 4);
  row->time = dk_instant_read(reader, 0);
  row->end = dk_instant_read(reader, 0);
  row->id = (int64_t)(dk_read_varint(reader) + (uint64_t)DK_NO_ID);
  row->overwritten = dk_read_sized(reader);
  row->kept = dk_read_sized(reader);
}
