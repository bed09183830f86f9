/* Cutting a caller's columns into requests, and joining the columns of replies. */
#pragma once

#include "proto/wire.h"

typedef struct {
  size_t first;
  size_t rows;
} dk_row_span;

/* For a failed request of those rows: counts the error's row through the whole input. `done`, such
 * as "rows were written", is what became of the rows before, or null if they changed nothing. */
dk_status dk_span_blame(dk_row_span span, const char *done, dk_error *error);

/* Refuses a column that could not be sliced safely. */
dk_status dk_column_check(const dk_column *column, dk_error *error);
/* About how many bytes those rows take in a message. */
size_t dk_column_wire_bytes(const dk_column *column, size_t first, size_t rows);
/* Those rows of a column as a message that borrows its data, or NULL for no column. */
Dimkey__V1__Column *dk_slice_to_wire(const dk_column *column, dk_row_span span, dk_arena *arena);
Dimkey__V1__Column **dk_slices_to_wire(const dk_column *columns, size_t count, dk_row_span span,
                                       dk_arena *arena);

/* Adds a reply's rows. The first call sets the columns' count and types; a later one that differs
 * is refused, and so is a column of more than 4 GiB. */
dk_status dk_rows_append(dk_rows_builder *rows, const dk_column *columns, size_t count,
                         dk_error *error);
/* Frees the builder, and gives its columns in `arena`, or NULL if it had none. */
const dk_column *dk_rows_finish(dk_rows_builder *rows, dk_arena *arena);
