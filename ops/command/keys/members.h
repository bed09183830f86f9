/* Some members as rows, in the columns that an export has: DIM_sk, the key's parts, then others. */
#pragma once

#include "dimkey/v1/catalog.pb-c.h"
#include "ops/files/rows_writer.h"

typedef struct {
  const Dimkey__V1__DimensionSpec *spec;
  dk_column ids;
  const dk_column *parts;
  size_t other_count;
  const char *const *other_names;
  const dk_column *others;
} dk_members;

/* `is_first` begins `writer`. */
dk_status dk_members_add(const dk_members *members, bool is_first, dk_rows_writer *writer,
                         dk_error *error);
/* Begins, fills and commits `writer`. */
dk_status dk_members_write(const dk_members *members, dk_rows_writer *writer, dk_error *error);
