/* The values of one field that pass a scan's filters, as spans of their ordered encoding. */
#pragma once

#include "keystore/table/filter.h"

typedef struct {
  dk_bytes bytes;
  /* What it came from, for people: `sign` is ">=" or the like, and NULL at an open end. */
  const char *sign;
  const dk_value *value; /* or NULL */
} dk_bound;

typedef struct {
  dk_bound from;
  dk_bound to;           /* the first that is past it */
  const dk_value *point; /* the only value in it, or NULL */
} dk_span;

/* In order, and apart. */
typedef struct {
  size_t count;
  const dk_span *items;
  bool all_points;
  bool narrow; /* some filter does more than leave out NULL or one value */
} dk_spans;

/* They live in `arena` and the filters. */
dk_spans dk_spans_of(const dk_filter *filters, size_t count, size_t field, dk_arena *arena);

/* Appends the span as conditions, each after " and " unless `out` is empty. */
void dk_span_describe(const dk_span *span, const dk_field *field, dk_buffer *out);

/* The first bytes, in `arena`, that are past all that start with `prefix`, which is not all ff. */
dk_bytes dk_bytes_past(dk_bytes prefix, dk_arena *arena);
