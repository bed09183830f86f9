/* The keys of stored records; docs/format.md gives their values.
 *
 * A key starts with a byte for its space. In an upper-case space the number of a catalog entry
 * follows, and the record is dropped with that entry. Lower-case spaces are the whole store's. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

typedef enum {
  DK_SPACE_AMENDMENT = 'A', /* + commit number: keys bound or unbound below the counter */
  DK_SPACE_BLOCK = 'B',     /* + last id: slots */
  DK_SPACE_CELL = 'C',      /* the multi-map */
  DK_SPACE_ENTRY = 'E',     /* a name and its definition */
  DK_SPACE_HISTORY = 'H',   /* a dimension's revision and clock */
  DK_SPACE_INDEX = 'I',     /* a table's secondary indexes */
  DK_SPACE_COUNTER = 'N',
  DK_SPACE_COLUMN_NAME = 'Q',  /* of a table */
  DK_SPACE_SNAPSHOTS = 'S',    /* the times of a dimension's larger loads */
  DK_SPACE_WATERMARK = 'W',    /* in the rows database */
  DK_SPACE_GRANT = 'g',        /* who may call the server */
  DK_SPACE_LOG_POSITION = 'l', /* how far a node has applied its group's log */
  DK_SPACE_HEAD = 'h',         /* + commit number: exactly one, unless a commit was lost */
  DK_SPACE_ANSWER = 'r',       /* + request id */
  DK_SPACE_STATE = 's',
  DK_SPACE_UNFINISHED = 'u', /* a mutation of which some steps are written */
} dk_space;

constexpr int DK_RECORD_PREFIX_BYTES = 5;

typedef struct {
  uint8_t data[DK_RECORD_PREFIX_BYTES + sizeof(int64_t)];
  size_t size;
} dk_record_key;

static inline dk_bytes dk_record_bytes(const dk_record_key *key) {
  return dk_bytes_of(key->data, key->size);
}

/* The key, or the prefix, of an entry's records in a space. */
static inline dk_record_key dk_record_of(dk_space space, uint32_t entry_number) {
  dk_record_key key = {.data = {(uint8_t)space}, .size = DK_RECORD_PREFIX_BYTES};
  const uint32_t big = htobe32(entry_number);
  memcpy(key.data + 1, &big, sizeof big);
  return key;
}

static inline dk_record_key dk_record_at(dk_space space, uint32_t entry_number, int64_t position) {
  dk_record_key key = dk_record_of(space, entry_number);
  const uint64_t big = htobe64((uint64_t)position ^ ((uint64_t)1 << 63));
  memcpy(key.data + key.size, &big, sizeof big);
  key.size += sizeof big;
  return key;
}

/* The position in a key made by dk_record_at. */
static inline int64_t dk_record_position(dk_bytes key) {
  dk_reader reader = dk_reader_of(key);
  dk_read_bytes(&reader, DK_RECORD_PREFIX_BYTES);
  return dk_read_int64(&reader);
}

/* The number of the entry that a record belongs to, or 0 for one of the whole store. */
static inline uint32_t dk_record_owner(dk_bytes key) {
  dk_reader reader = dk_reader_of(key);
  const uint8_t space = dk_read_byte(&reader);
  return space >= 'A' && space <= 'Z' ? dk_read_uint32(&reader) : 0;
}
