#include "keystore/history/columns.h"

#include "keystore/codec/packed.h"

#include <stdio.h>

dk_field dk_column_field(const char *dimension_name, const dk_attributes *attributes,
                         size_t source) {
  /* A name that starts with `_` follows the dimension's. */
  static const dk_field derived[] = {{"is_inferred", DK_BOOL},   {"is_deleted", DK_BOOL},
                                     {"_member_sk", DK_INT64},   {"valid_from", DK_TIMESTAMP},
                                     {"valid_to", DK_TIMESTAMP}, {"is_current", DK_BOOL},
                                     {"_sk", DK_INT64}};
  if (source < DK_MAX_ATTRIBUTES) {
    return attributes->fields[source];
  }
  const dk_field *pattern = &derived[source - DK_MAX_ATTRIBUTES];
  dk_field field = *pattern;
  if (pattern->name[0] == '_') {
    snprintf(field.name, sizeof field.name, "%.*s%s", (int)(DK_NAME_MAX - strlen(pattern->name)),
             dimension_name, pattern->name);
  }
  return field;
}

size_t dk_derived_column_named(const char *dimension_name, const char *name) {
  size_t source = DK_MAX_ATTRIBUTES;
  for (; source < DK_COLUMN_END; source++) {
    const dk_field field = dk_column_field(dimension_name, nullptr, source);
    if (dk_name_equal(field.name, name)) {
      break;
    }
  }
  return source;
}

void dk_column_add_instant(dk_column_builder *builder, int64_t time) {
  if (dk_instant_is_finite(time)) {
    dk_column_add_integer(builder, time);
  } else {
    dk_column_add_null(builder);
  }
}

static void add_derived(size_t source, const dk_version_row *row, dk_column_builder *builder) {
  switch (source) {
  case DK_COLUMN_IS_INFERRED:
    dk_column_add_integer(builder, row->inferred);
    break;
  case DK_COLUMN_IS_DELETED:
    dk_column_add_integer(builder, row->deleted);
    break;
  case DK_COLUMN_MEMBER_ID:
    dk_column_add_integer(builder, row->member_id);
    break;
  case DK_COLUMN_VALID_FROM:
    dk_column_add_instant(builder, row->from);
    break;
  case DK_COLUMN_VALID_TO:
    dk_column_add_instant(builder, row->to);
    break;
  case DK_COLUMN_IS_CURRENT:
    dk_column_add_integer(builder, row->to == DK_FOREVER && !row->deleted);
    break;
  default:
    dk_column_add_integer(builder, row->id);
    break;
  }
}

dk_status dk_columns_add_version(const dk_entry *dimension, const size_t *sources, size_t count,
                                 const dk_version_row *row, dk_column_builder *builders,
                                 dk_error *error) {
  if (row == nullptr) {
    for (size_t i = 0; i < count; i++) {
      dk_column_add_null(&builders[i]);
    }
    return DK_OK;
  }
  /* The latest, since the row may have been written after attributes were added. */
  const dk_attributes *attributes = &dk_dimension_of(dimension)->attributes;
  dk_value overwritten[DK_MAX_ATTRIBUTES];
  dk_value kept[DK_MAX_ATTRIBUTES];
  if (!dk_packed_read(row->overwritten, attributes->fields, overwritten, attributes->count) ||
      !dk_packed_read(row->kept, attributes->fields, kept, attributes->count)) {
    return dk_fail(error, DK_DAMAGED, "a member's attributes cannot be read: run `dimkey verify`");
  }
  for (size_t i = 0; i < count; i++) {
    const size_t source = sources[i];
    if (source >= DK_MAX_ATTRIBUTES) {
      add_derived(source, row, &builders[i]);
    } else {
      const dk_value *values = dk_set_has(&attributes->kept, source) ? kept : overwritten;
      dk_value_add_to_column(&attributes->fields[source], &values[source], &builders[i]);
    }
  }
  return DK_OK;
}
