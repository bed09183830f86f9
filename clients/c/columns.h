/* Cutting a caller's columns into requests, and joining the columns of replies. */
#pragma once

#include "base/column.h"

/* Refuses a column that could not be sliced safely. */
DK_MUST_CHECK dk_status dk_column_check(const dk_column *column, dk_error *error);
/* About how many bytes those rows take in a message. */
size_t dk_column_wire_bytes(const dk_column *column, size_t first, size_t rows);
/* Those rows, with offsets from 0. It borrows the data, and what it cannot borrow is in `arena`. */
dk_column dk_column_slice(const dk_column *column, size_t first, size_t rows, dk_arena *arena);
/* Refuses another type than the builder's, and more than 4 GiB of text. */
DK_MUST_CHECK dk_status dk_column_append(dk_column_builder *builder, const dk_column *column,
                                         dk_error *error);
