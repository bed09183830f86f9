/* Reading a dk_column, and building one row by row. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

static inline bool dk_type_has_offsets(dk_type type) {
  return type == DK_TEXT || type == DK_NOCASE || type == DK_BYTES || type == DK_DECIMAL;
}

/* The type of a column that holds a field's values. */
static inline dk_type dk_column_type(dk_type field_type) {
  if (field_type == DK_NOCASE) {
    return DK_TEXT;
  }
  return field_type == DK_INT32 ? DK_INT64 : field_type;
}

static inline size_t dk_bitmap_bytes(size_t bits) {
  return (bits + 7) / 8;
}

static inline bool dk_bit_get(const uint8_t *bitmap, size_t index) {
  return (bitmap[index / 8] >> (index % 8)) & 1;
}

static inline void dk_bit_set(uint8_t *bitmap, size_t index) {
  bitmap[index / 8] |= (uint8_t)(1 << (index % 8));
}

static inline void dk_bit_clear(uint8_t *bitmap, size_t index) {
  bitmap[index / 8] &= (uint8_t)~(1 << (index % 8));
}

static inline bool dk_column_is_null(const dk_column *column, size_t row) {
  return column->present != nullptr && !dk_bit_get(column->present, row);
}

static inline dk_bytes dk_column_bytes(const dk_column *column, size_t row) {
  return dk_bytes_of((const uint8_t *)column->data + column->offsets[row],
                     column->offsets[row + 1] - column->offsets[row]);
}

static inline int64_t dk_column_integer(const dk_column *column, size_t row) {
  return ((const int64_t *)column->data)[row];
}

static inline double dk_column_real(const dk_column *column, size_t row) {
  return ((const double *)column->data)[row];
}

/* Zeroed but for `type`, which may be a field's, it is empty. It holds less than 4 GiB. */
typedef struct {
  dk_type type;
  size_t rows;
  dk_buffer data;
  dk_buffer offsets;
  dk_buffer nulls; /* the rows that are NULL, as size_t */
  dk_buffer present;
} dk_column_builder;

#define DK_AUTO_COLUMN_BUILDER DK_CLEANUP(dk_column_builder_free) dk_column_builder

/* Ends a row whose bytes the caller has appended to `data`. */
static inline void dk_column_end_row(dk_column_builder *builder) {
  if (builder->offsets.size == 0) {
    *DK_BUFFER_PUSH(&builder->offsets, uint32_t) = 0;
  }
  *DK_BUFFER_PUSH(&builder->offsets, uint32_t) = (uint32_t)builder->data.size;
  builder->rows++;
}

static inline void dk_column_add_bytes(dk_column_builder *builder, dk_bytes bytes) {
  dk_buffer_put(&builder->data, bytes);
  dk_column_end_row(builder);
}

static inline void dk_column_add_integer(dk_column_builder *builder, int64_t number) {
  *DK_BUFFER_PUSH(&builder->data, int64_t) = number;
  builder->rows++;
}

static inline void dk_column_add_real(dk_column_builder *builder, double number) {
  *DK_BUFFER_PUSH(&builder->data, double) = number;
  builder->rows++;
}

void dk_column_add_null(dk_column_builder *builder);

/* The rows so far, until the builder next changes. */
dk_column dk_column_builder_view(dk_column_builder *builder);
/* A copy of the rows so far that lives in `arena`. */
dk_column dk_column_builder_copy(dk_column_builder *builder, dk_arena *arena);
size_t dk_column_builder_bytes(const dk_column_builder *builder);
/* Empties it, and keeps its memory. */
void dk_column_builder_clear(dk_column_builder *builder);
void dk_column_builder_free(dk_column_builder *builder);

/* A builder for each column of some rows. */
typedef struct {
  size_t count;
  dk_column_builder *columns;
} dk_rows_builder;

#define DK_AUTO_ROWS_BUILDER DK_CLEANUP(dk_rows_builder_free) dk_rows_builder

/* Before any row is added. It moves `columns`. */
void dk_rows_builder_add_column(dk_rows_builder *builder, dk_type type);
/* An array of views, in `arena`, that hold until the builder next changes. */
dk_column *dk_rows_builder_view(dk_rows_builder *builder, dk_arena *arena);
size_t dk_rows_builder_bytes(const dk_rows_builder *builder);
void dk_rows_builder_clear(dk_rows_builder *builder);
void dk_rows_builder_free(dk_rows_builder *builder);
