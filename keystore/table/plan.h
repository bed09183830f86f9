/* Which records a scan reads: ranges of row keys, or of one index. They may hold more rows than
 * pass the filters. */
#pragma once

#include "keystore/table/ranges.h"
#include "keystore/table/spans.h"

constexpr int DK_PLAN_MAX_RANGES = 65536;
constexpr int DK_PLAN_DESCRIBED_RANGES = 100;

typedef struct {
  size_t count;
  dk_record_range *ranges;   /* in order, and apart */
  const char **descriptions; /* of the first ones */
  const dk_field *index;     /* NULL for ranges of row keys */
  size_t settled_parts;      /* of the row key: all rows in the ranges pass the filters on these */
} dk_plan;

/* It lives in `arena`. Sizes in `db` tell whether an index is worth its seeks. */
dk_plan dk_plan_make(const dk_relation *relation, const dk_filter *filters, size_t count,
                     bool use_indexes, dk_db *db, dk_arena *arena);

/* About how much disk its ranges take. */
uint64_t dk_plan_bytes(const dk_plan *plan, dk_db *db);
