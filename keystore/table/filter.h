/* The predicates of a scan: as they are sent, and as they are applied to rows. */
#pragma once

#include "keystore/codec/parser.h"
#include "keystore/table/relation.h"

constexpr int DK_SCAN_MAX_PREDICATES = 1024;

/* The numbers are those of Comparison in table.proto. */
typedef enum {
  DK_FILTER_EQUAL = 0,
  DK_FILTER_NOT_EQUAL = 1,
  DK_FILTER_LESS = 2,
  DK_FILTER_LESS_OR_EQUAL = 3,
  DK_FILTER_GREATER = 4,
  DK_FILTER_GREATER_OR_EQUAL = 5,
  DK_FILTER_IN = 6,
  DK_FILTER_STARTS_WITH = 7,
  DK_FILTER_IS_NULL = 8,
  DK_FILTER_IS_NOT_NULL = 9,
} dk_filter_kind;

typedef struct {
  const char *field;
  dk_filter_kind kind;
  dk_column values;
} dk_filter_spec;

typedef struct {
  size_t field;
  dk_type type;
  dk_filter_kind kind; /* never DK_FILTER_EQUAL, which is DK_FILTER_IN with one value */
  size_t count;
  const dk_value *values; /* sorted, distinct, and not NULL */
} dk_filter;

/* The filter lives in the spec and the parser's arena. `exact_text` is as in ScanRequest. */
dk_status dk_filter_make(const dk_relation *relation, const dk_filter_spec *spec, dk_parser *parser,
                         bool exact_text, dk_filter *filter, dk_error *error);

bool dk_filter_passes(const dk_filter *filter, const dk_value *row);
