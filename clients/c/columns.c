#include "clients/c/columns.h"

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
    if (column->offsets == NULL) {
      return dk_fail(error, DK_INVALID, "a column of text or bytes needs offsets");
    }
    DK_TRY(check_offsets(column, error));
    has_data = column->offsets[column->rows] > 0;
  }
  return has_data && column->data == NULL ? dk_fail(error, DK_INVALID, "the column has no data")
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

dk_column dk_column_slice(const dk_column *column, size_t first, size_t rows, dk_arena *arena) {
  static const uint32_t no_offsets[1];
  dk_column slice = {.type = column->type, .rows = rows, .data = "", .offsets = no_offsets};
  if (rows == 0) {
    return slice;
  }
  if (column->present != NULL) {
    slice.present = slice_bitmap(column->present, first, rows, arena);
  }
  size_t skipped = first * sizeof(int64_t);
  if (dk_type_has_offsets(column->type)) {
    skipped = column->offsets[first];
    slice.offsets = rebase_offsets(column->offsets + first, rows, arena);
  }
  if (column->data != NULL) {
    slice.data = (const uint8_t *)column->data + skipped;
  }
  return slice;
}

dk_status dk_column_append(dk_column_builder *builder, const dk_column *column, dk_error *error) {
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
