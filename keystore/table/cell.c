#include "keystore/table/cell.h"

constexpr int PLACE_BYTES = 4; /* the family and the column */

dk_bytes dk_cell_key(uint32_t entry_number, const dk_cell *cell, dk_cell_depth depth,
                     dk_buffer *key) {
  const dk_record_key prefix = dk_record_of(DK_SPACE_CELL, entry_number);
  key->size = 0;
  dk_buffer_put(key, dk_record_bytes(&prefix));
  dk_buffer_put(key, cell->row);
  if (depth == DK_CELL_FAMILY) {
    dk_buffer_put_byte(key, cell->family);
  } else if (depth >= DK_CELL_COLUMN) {
    dk_buffer_put_uint32(key, (uint32_t)cell->family << 24 | cell->column);
  }
  if (depth == DK_CELL_VERSION) {
    if (cell->versioned) {
      dk_buffer_put_int64(key, ~cell->time_micros);
    }
    dk_buffer_put_byte(key, cell->versioned);
  }
  return dk_buffer_bytes(key);
}

void dk_cell_put(dk_batch *batch, uint32_t entry_number, const dk_cell *cell, dk_buffer *scratch) {
  const size_t key_size = dk_cell_key(entry_number, cell, DK_CELL_VERSION, scratch).size;
  if (!cell->versioned) {
    dk_buffer_put_signed(scratch, cell->time_micros);
  }
  dk_buffer_put(scratch, cell->value);
  dk_batch_put(batch, dk_bytes_of(scratch->data, key_size),
               dk_bytes_after(dk_buffer_bytes(scratch), key_size));
}

void dk_cell_delete(dk_batch *batch, uint32_t entry_number, const dk_cell *cell,
                    dk_buffer *scratch) {
  dk_batch_delete(batch, dk_cell_key(entry_number, cell, DK_CELL_VERSION, scratch));
}

void dk_cell_seek(dk_cursor *cursor, uint32_t entry_number, const dk_cell *cell,
                  dk_cell_depth depth, dk_buffer *scratch) {
  const dk_bytes from = dk_cell_key(entry_number, cell, depth, scratch);
  dk_cursor_seek(cursor, from,
                 DK_MIN(from.size, DK_RECORD_PREFIX_BYTES + cell->row.size + PLACE_BYTES));
}

dk_status dk_cell_decode(const dk_db *db, dk_bytes key, dk_bytes value, dk_cell *cell,
                         dk_error *error) {
  const uint8_t form = key.size > 0 ? key.data[key.size - 1] : 0;
  const size_t suffix_size = PLACE_BYTES + (form == 0 ? 0 : sizeof(int64_t)) + 1;
  dk_reader place = dk_reader_of(key);
  dk_reader contents = dk_reader_of(value);
  dk_read_bytes(&place, DK_RECORD_PREFIX_BYTES);
  cell->row = dk_read_bytes(&place, place.rest.size - suffix_size);
  const uint32_t family_and_column = dk_read_uint32(&place);
  cell->family = (uint8_t)(family_and_column >> 24);
  cell->column = family_and_column & DK_CELL_MAX_COLUMN;
  cell->versioned = form != 0;
  cell->time_micros = cell->versioned ? ~dk_read_int64(&place) : dk_read_signed(&contents);
  cell->value = contents.rest;
  return place.failed || contents.failed || form > 1
             ? dk_db_damaged(db, "a cell cannot be read", error)
             : DK_OK;
}

size_t dk_version_rank(dk_version_counter *counter, const dk_cell *cell) {
  if (!cell->versioned) {
    return 0;
  }
  const uint32_t place = (uint32_t)cell->family << 24 | cell->column;
  dk_buffer *last = &counter->column;
  if (last->size == sizeof place + cell->row.size &&
      memcmp(last->data, &place, sizeof place) == 0 &&
      dk_bytes_equal(dk_bytes_after(dk_buffer_bytes(last), sizeof place), cell->row)) {
    return ++counter->rank;
  }
  last->size = 0;
  dk_buffer_put(last, dk_bytes_of(&place, sizeof place));
  dk_buffer_put(last, cell->row);
  return counter->rank = 0;
}
