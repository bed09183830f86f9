#include "clients/c/columns.h"

dk_status dk_span_blame(dk_row_span span, const char *done, dk_error *error) {
  if (error->row > 0) {
    error->row += span.first;
  }
  if (done != nullptr && span.first > 0) {
    return dk_error_wrap(error, "after the first %zu %s", span.first, done);
  }
  return error->status;
}

static dk_status check_offsets(const dk_column *column, dk_error *error) {
  /* No early exit, so that the compiler vectorises the usual case. */
  uint32_t decreases = 0;
  for (size_t row = 0; row < column->rows; row++) {
    decreases |= column->offsets[row] > column->offsets[row + 1];
  }
  if (!decreases) {
    return DK_OK;
  }
  dk_error_set(error, DK_INVALID, "the offsets decrease");
  for (error->row = 1; column->offsets[error->row - 1] <= column->offsets[error->row];) {
    error->row++;
  }
  return DK_INVALID;
}

dk_status dk_column_check(const dk_column *column, dk_error *error) {
  if ((unsigned)column->type > DK_BOOL || dk_column_type(column->type) != column->type) {
    return dk_fail(error, DK_INVALID,
                   "%d is not the type of a column: nocase is sent as DK_TEXT, int32 as DK_INT64",
                   (int)column->type);
  }
  if (column->rows == 0) {
    return DK_OK;
  }
  bool has_data = true;
  if (dk_type_has_offsets(column->type)) {
    if (column->offsets == nullptr) {
      return dk_fail(error, DK_INVALID, "a column of text or bytes needs offsets");
    }
    DK_TRY(check_offsets(column, error));
    has_data = column->offsets[column->rows] > 0;
  }
  return has_data && column->data == nullptr ? dk_fail(error, DK_INVALID, "the column has no data")
                                             : DK_OK;
}

size_t dk_column_wire_bytes(const dk_column *column, size_t first, size_t rows) {
  if (rows == 0 || !dk_type_has_offsets(column->type)) {
    return rows * sizeof(int64_t);
  }
  return column->offsets[first + rows] - column->offsets[first] + rows * sizeof(uint32_t);
}

static const uint8_t *slice_bitmap(const uint8_t *bitmap, size_t first, size_t rows,
                                   dk_arena *arena) {
  if (first % 8 == 0) {
    return bitmap + first / 8;
  }
  uint8_t *shifted = DK_ARENA_NEW(arena, uint8_t, dk_bitmap_bytes(rows));
  for (size_t row = 0; row < rows; row++) {
    shifted[row / 8] |= (uint8_t)(dk_bit_get(bitmap, first + row) << (row % 8));
  }
  return shifted;
}

static const uint32_t *rebase_offsets(const uint32_t *offsets, size_t rows, dk_arena *arena) {
  const uint32_t base = offsets[0];
  if (base == 0) {
    return offsets;
  }
  uint32_t *rebased = dk_arena_take(arena, (rows + 1) * sizeof *rebased);
  for (size_t i = 0; i <= rows; i++) {
    rebased[i] = offsets[i] - base;
  }
  return rebased;
}

static dk_column slice_column(const dk_column *column, size_t first, size_t rows, dk_arena *arena) {
  static const uint32_t no_offsets[1];
  dk_column slice = {.type = column->type, .rows = rows, .data = "", .offsets = no_offsets};
  if (rows == 0) {
    return slice;
  }
  if (column->present != nullptr) {
    slice.present = slice_bitmap(column->present, first, rows, arena);
  }
  size_t skipped = first * sizeof(int64_t);
  if (dk_type_has_offsets(column->type)) {
    skipped = column->offsets[first];
    slice.offsets = rebase_offsets(column->offsets + first, rows, arena);
  }
  if (column->data != nullptr) {
    slice.data = (const uint8_t *)column->data + skipped;
  }
  return slice;
}

Dimkey__V1__Column *dk_slice_to_wire(const dk_column *column, dk_row_span span, dk_arena *arena) {
  if (column == nullptr) {
    return nullptr;
  }
  const dk_column slice = slice_column(column, span.first, span.rows, arena);
  return dk_column_to_wire(&slice, false, arena);
}

Dimkey__V1__Column **dk_slices_to_wire(const dk_column *columns, size_t count, dk_row_span span,
                                       dk_arena *arena) {
  Dimkey__V1__Column **messages = DK_ARENA_NEW(arena, Dimkey__V1__Column *, count);
  for (size_t i = 0; i < count; i++) {
    messages[i] = dk_slice_to_wire(&columns[i], span, arena);
  }
  return messages;
}

static dk_status append_column(dk_column_builder *builder, const dk_column *column,
                               dk_error *error) {
  if (column->type != builder->type) {
    return dk_fail(error, DK_IO, "a column changed its type between the server's replies");
  }
  const bool has_offsets = dk_type_has_offsets(column->type);
  if (has_offsets && builder->data.size + column->offsets[column->rows] > UINT32_MAX) {
    return dk_fail(error, DK_TOO_LARGE, "a column of the result passes 4 GiB: ask for fewer rows");
  }
  for (size_t row = 0; row < column->rows; row++) {
    if (dk_column_is_null(column, row)) {
      dk_column_add_null(builder);
    } else if (has_offsets) {
      dk_column_add_bytes(builder, dk_column_bytes(column, row));
    } else {
      dk_column_add_integer(builder, dk_column_integer(column, row));
    }
  }
  return DK_OK;
}

dk_status dk_rows_append(dk_rows_builder *rows, const dk_column *columns, size_t count,
                         dk_error *error) {
  if (count == 0 || (rows->count > 0 && rows->count != count)) {
    return dk_fail(error, DK_IO, "the server's reply has the wrong number of columns");
  }
  while (rows->count < count) {
    dk_rows_builder_add_column(rows, columns[rows->count].type);
  }
  for (size_t i = 0; i < count; i++) {
    DK_TRY(append_column(&rows->columns[i], &columns[i], error));
  }
  return DK_OK;
}

const dk_column *dk_rows_finish(dk_rows_builder *rows, dk_arena *arena) {
  dk_column *columns = rows->count > 0 ? DK_ARENA_NEW(arena, dk_column, rows->count) : nullptr;
  for (size_t i = 0; i < rows->count; i++) {
    columns[i] = dk_column_builder_copy(&rows->columns[i], arena);
  }
  dk_rows_builder_free(rows);
  return columns;
}
