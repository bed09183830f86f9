#include "keystore/table/filter.h"

#include "keystore/codec/text.h"

static dk_status check_spec(const dk_filter_spec *spec, const dk_field *field, dk_error *error) {
  const size_t wanted =
      spec->kind == DK_FILTER_IS_NULL || spec->kind == DK_FILTER_IS_NOT_NULL ? 0 : 1;
  if (spec->kind != DK_FILTER_IN && spec->values.rows != wanted) {
    return dk_fail(error, DK_INVALID, "the comparison takes %s value, not %zu",
                   wanted == 0 ? "no" : "one", spec->values.rows);
  }
  if (spec->kind == DK_FILTER_STARTS_WITH && !dk_type_is_string(field->type)) {
    return dk_fail(error, DK_INVALID, "only text and bytes have a prefix, not %s",
                   dk_type_name(field->type));
  }
  return DK_OK;
}

static int compare_values(const void *a, const void *b, void *type) {
  return dk_value_compare(*(const dk_type *)type, a, b);
}

/* Returns how many are left. NULL sorts last. */
static size_t sort_distinct(dk_type type, dk_value *values, size_t count) {
  qsort_r(values, count, sizeof *values, compare_values, &type);
  size_t kept = 0;
  for (size_t i = 0; i < count && values[i].present; i++) {
    if (kept == 0 || dk_value_compare(type, &values[kept - 1], &values[i]) != 0) {
      values[kept++] = values[i];
    }
  }
  return kept;
}

static dk_status read_values(const dk_filter_spec *spec, const dk_field *field, dk_parser *parser,
                             bool canonical, dk_value *values, dk_error *error) {
  DK_TRY(check_spec(spec, field, error));
  parser->for_keys = false;
  DK_TRY(dk_parser_check_column(parser, field, &spec->values, error));
  parser->for_keys = true; /* a time that was cut short would match other rows */
  for (size_t i = 0; i < spec->values.rows; i++) {
    DK_TRY(dk_parse_cell(parser, field, &spec->values, i, &values[i], error));
    if (canonical && values[i].present) {
      DK_TRY(dk_text_canonicalize(values[i].bytes, field->type == DK_NOCASE, parser->arena,
                                  &values[i].bytes, error));
    }
  }
  return DK_OK;
}

static bool is_stored_canonical(const dk_relation *relation, size_t position) {
  const dk_type type = relation->fields[position].type;
  return relation->kind == DK_RELATION_DIMENSION
             ? dk_type_is_text(type) && position <= relation->key.count
             : type == DK_NOCASE;
}

dk_status dk_filter_make(const dk_relation *relation, const dk_filter_spec *spec, dk_parser *parser,
                         bool exact_text, dk_filter *filter, dk_error *error) {
  size_t position = 0;
  DK_TRY(dk_fields_find(relation->fields, relation->field_count, spec->field, &position, error));
  const dk_field *field = &relation->fields[position];
  dk_value *values = DK_ARENA_NEW(parser->arena, dk_value, spec->values.rows);
  if (read_values(spec, field, parser, !exact_text && is_stored_canonical(relation, position),
                  values, error) != DK_OK) {
    return dk_error_wrap(error, "the predicate on %s", field->name);
  }
  const size_t count = sort_distinct(field->type, values, spec->values.rows);
  const bool is_list = spec->kind == DK_FILTER_EQUAL || count < spec->values.rows;
  *filter = (dk_filter){position, field->type, is_list ? DK_FILTER_IN : spec->kind, count, values};
  return DK_OK;
}

static bool is_among(const dk_filter *filter, const dk_value *value) {
  for (size_t low = 0, high = filter->count; low < high;) {
    const size_t middle = (low + high) / 2;
    const int order = dk_value_compare(filter->type, value, &filter->values[middle]);
    if (order == 0) {
      return true;
    }
    low = order > 0 ? middle + 1 : low;
    high = order > 0 ? high : middle;
  }
  return false;
}

bool dk_filter_passes(const dk_filter *filter, const dk_value *row) {
  const dk_value *value = &row[filter->field];
  if (!value->present) {
    return filter->kind == DK_FILTER_IS_NULL;
  }
  switch (filter->kind) {
  case DK_FILTER_IS_NULL:
    return false;
  case DK_FILTER_IS_NOT_NULL:
    return true;
  case DK_FILTER_STARTS_WITH:
    return dk_bytes_start_with(value->bytes, filter->values->bytes);
  case DK_FILTER_LESS:
    return dk_value_compare(filter->type, value, filter->values) < 0;
  case DK_FILTER_LESS_OR_EQUAL:
    return dk_value_compare(filter->type, value, filter->values) <= 0;
  case DK_FILTER_GREATER:
    return dk_value_compare(filter->type, value, filter->values) > 0;
  case DK_FILTER_GREATER_OR_EQUAL:
    return dk_value_compare(filter->type, value, filter->values) >= 0;
  default:
    return is_among(filter, value) == (filter->kind == DK_FILTER_IN);
  }
}
