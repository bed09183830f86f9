#include "keystore/table/spans.h"

#include "keystore/codec/ordered.h"

static const uint8_t markers[] = {DK_ORDERED_VALUE, DK_ORDERED_NULL, DK_ORDERED_NULL + 1};
static const dk_bound first = {{&markers[0], 1}};
static const dk_bound at_null = {{&markers[1], 1}};
static const dk_bound last = {{&markers[2], 1}};
static const dk_value null_value = {};

dk_bytes dk_bytes_past(dk_bytes prefix, dk_arena *arena) {
  while (prefix.data[prefix.size - 1] == UINT8_MAX) {
    prefix.size--;
  }
  const dk_bytes past = dk_arena_copy(arena, prefix);
  ((uint8_t *)past.data)[past.size - 1]++;
  return past;
}

/* The span of one of the filter's values, or of all that start with it. */
static dk_span span_at(const dk_filter *filter, size_t index, dk_arena *arena) {
  const dk_value *value = &filter->values[index];
  const bool is_prefix = filter->kind == DK_FILTER_STARTS_WITH;
  uint8_t *start = dk_arena_take(arena, dk_ordered_bound(filter->type, value));
  dk_bytes encoded = {start, (size_t)(dk_ordered_write(start, filter->type, value) - start)};
  encoded.size -= is_prefix ? DK_ORDERED_STRING_END_BYTES : 0;
  return (dk_span){{encoded, is_prefix ? "starts with" : ">=", value},
                   {dk_bytes_past(encoded, arena), is_prefix ? nullptr : "<=", value},
                   is_prefix ? nullptr : value};
}

/* Writes one or two spans for a filter of one value, and returns how many. */
static size_t spans_around(const dk_filter *filter, dk_span at, dk_span *spans) {
  const dk_span below = {first, {at.from.bytes, "<", at.point}};
  const dk_span above = {{at.to.bytes, ">", at.point}, at_null};
  switch (filter->kind) {
  case DK_FILTER_NOT_EQUAL:
    spans[0] = below;
    spans[1] = above;
    return 2;
  case DK_FILTER_LESS:
  case DK_FILTER_GREATER:
    spans[0] = filter->kind == DK_FILTER_LESS ? below : above;
    return 1;
  case DK_FILTER_LESS_OR_EQUAL:
    spans[0] = (dk_span){first, at.to};
    return 1;
  case DK_FILTER_GREATER_OR_EQUAL:
    spans[0] = (dk_span){at.from, at_null};
    return 1;
  default:
    spans[0] = at;
    return 1;
  }
}

static dk_spans spans_of_filter(const dk_filter *filter, dk_arena *arena) {
  dk_span *items = DK_ARENA_NEW(arena, dk_span, filter->count + 1);
  size_t count = 1;
  if (filter->kind == DK_FILTER_IS_NULL) {
    items[0] = (dk_span){at_null, last, &null_value};
  } else if (filter->kind == DK_FILTER_IS_NOT_NULL) {
    items[0] = (dk_span){first, {at_null.bytes, "is not null"}};
  } else if (filter->kind == DK_FILTER_IN) {
    for (count = 0; count < filter->count; count++) {
      items[count] = span_at(filter, count, arena);
    }
  } else {
    count = spans_around(filter, span_at(filter, 0, arena), items);
  }
  return (dk_spans){count, items,
                    .narrow = filter->kind != DK_FILTER_IS_NOT_NULL &&
                              filter->kind != DK_FILTER_NOT_EQUAL};
}

/* No bound lies inside a point, so a point is kept whole or not at all. `kept` holds
 * dk_spans, and is replaced. */
static void intersect(dk_buffer *kept, dk_spans b) {
  DK_AUTO_BUFFER before = *kept;
  *kept = (dk_buffer){};
  const dk_span *a = DK_BUFFER_ITEMS(&before, dk_span);
  for (size_t i = 0, j = 0; i < DK_BUFFER_COUNT(&before, dk_span) && j < b.count;) {
    const dk_span *other = &b.items[j];
    const bool ends_first = dk_bytes_compare(a[i].to.bytes, other->to.bytes) < 0;
    const dk_span both = {
        dk_bytes_compare(a[i].from.bytes, other->from.bytes) > 0 ? a[i].from : other->from,
        ends_first ? a[i].to : other->to, a[i].point != nullptr ? a[i].point : other->point};
    if (dk_bytes_compare(both.from.bytes, both.to.bytes) < 0) {
      *DK_BUFFER_PUSH(kept, dk_span) = both;
    }
    i += ends_first;
    j += !ends_first;
  }
}

dk_spans dk_spans_of(const dk_filter *filters, size_t count, size_t field, dk_arena *arena) {
  DK_AUTO_BUFFER kept = {};
  *DK_BUFFER_PUSH(&kept, dk_span) = (dk_span){first, last};
  dk_spans spans = {.all_points = true};
  for (size_t i = 0; i < count; i++) {
    if (filters[i].field == field) {
      const dk_spans passing = spans_of_filter(&filters[i], arena);
      spans.narrow |= passing.narrow;
      intersect(&kept, passing);
    }
  }
  spans.count = DK_BUFFER_COUNT(&kept, dk_span);
  spans.items = (const void *)dk_arena_copy(arena, dk_buffer_bytes(&kept)).data;
  for (size_t i = 0; i < spans.count; i++) {
    spans.all_points &= spans.items[i].point != nullptr;
  }
  return spans;
}

static void describe_bound(const dk_bound *bound, const dk_field *field, dk_buffer *out) {
  if (bound->sign != nullptr) {
    dk_buffer_printf(out, "%s%s %s", out->size > 0 ? " and " : "", field->name, bound->sign);
  }
  if (bound->sign != nullptr && bound->value != nullptr) {
    dk_buffer_put_byte(out, ' ');
    dk_value_describe(field, bound->value, out);
  }
}

void dk_span_describe(const dk_span *span, const dk_field *field, dk_buffer *out) {
  if (span->point != nullptr) {
    describe_bound(&(dk_bound){.sign = span->point->present ? "=" : "is", .value = span->point},
                   field, out);
  } else {
    describe_bound(&span->from, field, out);
    describe_bound(&span->to, field, out);
  }
}
