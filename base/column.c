#include "base/column.h"

void dk_column_add_null(dk_column_builder *builder) {
  *DK_BUFFER_PUSH(&builder->nulls, size_t) = builder->rows;
  if (dk_type_has_offsets(builder->type)) {
    dk_column_end_row(builder);
  } else {
    dk_column_add_integer(builder, 0);
  }
}

static const uint8_t *presence(dk_column_builder *builder) {
  if (builder->nulls.size == 0) {
    return nullptr;
  }
  const size_t size = dk_bitmap_bytes(builder->rows);
  uint8_t *bitmap = memset(dk_buffer_reserve(&builder->present, size), 0xff, size);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&builder->nulls, size_t); i++) {
    dk_bit_clear(bitmap, DK_BUFFER_ITEMS(&builder->nulls, size_t)[i]);
  }
  return bitmap;
}

dk_column dk_column_builder_view(dk_column_builder *builder) {
  static const uint32_t no_rows[1] = {};
  DK_ASSERT(builder->data.size <= UINT32_MAX);
  dk_buffer_reserve(&builder->data, 0); /* so that `data` is never NULL */
  dk_column column = {.type = dk_column_type(builder->type),
                      .rows = builder->rows,
                      .data = builder->data.data,
                      .present = presence(builder)};
  if (dk_type_has_offsets(builder->type)) {
    column.offsets = builder->rows == 0 ? no_rows : DK_BUFFER_ITEMS(&builder->offsets, uint32_t);
  }
  return column;
}

static const void *copy_or_null(dk_arena *arena, const void *data, size_t size) {
  return data == nullptr ? nullptr : dk_arena_copy(arena, dk_bytes_of(data, size)).data;
}

dk_column dk_column_builder_copy(dk_column_builder *builder, dk_arena *arena) {
  dk_column column = dk_column_builder_view(builder);
  column.data = copy_or_null(arena, column.data, builder->data.size);
  column.offsets = copy_or_null(arena, column.offsets, (column.rows + 1) * sizeof(uint32_t));
  column.present = copy_or_null(arena, column.present, dk_bitmap_bytes(column.rows));
  return column;
}

size_t dk_column_builder_bytes(const dk_column_builder *builder) {
  return builder->data.size + builder->offsets.size;
}

void dk_column_builder_clear(dk_column_builder *builder) {
  builder->rows = builder->data.size = builder->offsets.size = builder->nulls.size = 0;
}

void dk_column_builder_free(dk_column_builder *builder) {
  dk_buffer_free(&builder->data);
  dk_buffer_free(&builder->offsets);
  dk_buffer_free(&builder->nulls);
  dk_buffer_free(&builder->present);
  builder->rows = 0;
}

void dk_rows_builder_add_column(dk_rows_builder *builder, dk_type type) {
  builder->columns =
      dk_reallocate(builder->columns, (builder->count + 1) * sizeof(dk_column_builder));
  builder->columns[builder->count++] = (dk_column_builder){.type = type};
}

dk_column *dk_rows_builder_view(dk_rows_builder *builder, dk_arena *arena) {
  dk_column *columns = DK_ARENA_NEW(arena, dk_column, builder->count);
  for (size_t i = 0; i < builder->count; i++) {
    columns[i] = dk_column_builder_view(&builder->columns[i]);
  }
  return columns;
}

size_t dk_rows_builder_bytes(const dk_rows_builder *builder) {
  size_t size = 0;
  for (size_t i = 0; i < builder->count; i++) {
    size += dk_column_builder_bytes(&builder->columns[i]);
  }
  return size;
}

void dk_rows_builder_clear(dk_rows_builder *builder) {
  for (size_t i = 0; i < builder->count; i++) {
    dk_column_builder_clear(&builder->columns[i]);
  }
}

void dk_rows_builder_free(dk_rows_builder *builder) {
  for (size_t i = 0; i < builder->count; i++) {
    dk_column_builder_free(&builder->columns[i]);
  }
  free(builder->columns);
  *builder = (dk_rows_builder){};
}
