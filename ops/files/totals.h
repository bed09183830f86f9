/* The row of totals that a spreadsheet or a report puts under its data. */
#pragma once

#include "base/bytes.h"

typedef enum {
  DK_TOTALS_FAIL,
  DK_TOTALS_SKIP,
  DK_TOTALS_KEEP,
} dk_totals_rule;

#define DK_TOTALS_RULE_NAMES "fail|skip|keep"

/* Whether a record's first value is "Total" or the like, and only figures follow. */
bool dk_record_looks_like_totals(uint8_t delimiter, dk_bytes record);
