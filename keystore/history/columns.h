/* The columns that show a version: attributes, and those that are derived, such as `is_inferred`.
 */
#pragma once

#include "keystore/dimension/dimension.h"
#include "keystore/history/member.h"

typedef enum {
  DK_COLUMN_IS_INFERRED = DK_MAX_ATTRIBUTES,
  DK_COLUMN_IS_DELETED,
  DK_COLUMN_MEMBER_ID,
  DK_COLUMN_VALID_FROM,
  DK_COLUMN_VALID_TO,
  DK_COLUMN_IS_CURRENT,
  DK_COLUMN_ID,
  DK_COLUMN_END,
} dk_derived_column;

/* A column's source is an attribute's position, or a dk_derived_column. */
dk_field dk_column_field(const char *dimension_name, const dk_attributes *attributes,
                         size_t source);
/* DK_COLUMN_END unless `name` is that of a derived column. */
size_t dk_derived_column_named(const char *dimension_name, const char *name);

/* Adds a row to a builder for each source. With a NULL `row`, all are NULL. */
dk_status dk_columns_add_version(const dk_entry *dimension, const size_t *sources, size_t count,
                                 const dk_version_row *row, dk_column_builder *builders,
                                 dk_error *error);

/* NULL for an infinite time. */
void dk_column_add_instant(dk_column_builder *builder, int64_t time);
