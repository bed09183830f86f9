/* What operators see of a dimension or a sequence. */
#pragma once

#include "keystore/catalog.h"

/* Counter in catalog.proto says what each means. */
typedef struct {
  dk_counter_value counter;
  uint64_t lookups;
  uint64_t hits;
  uint64_t races;
  uint64_t memory_bytes;
  uint64_t backlog;
} dk_statistics;

/* For any entry that has a counter. */
dk_statistics dk_statistics_of(dk_keystore *keystore, dk_entry *entry);
