/* What is counted for each method. Threads add to a tally without a lock. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

constexpr int DK_LATENCY_BUCKETS = 19;
#define DK_STATUS_COUNT (DK_UNSUPPORTED + 1)

/* The upper bound of each bucket but the last, which has none. */
extern const int64_t dk_latency_bounds_micros[DK_LATENCY_BUCKETS - 1];

typedef struct {
  _Atomic uint64_t calls[DK_STATUS_COUNT]; /* by how they ended */
  _Atomic uint64_t received_bytes;
  _Atomic uint64_t latencies[DK_LATENCY_BUCKETS];
  _Atomic uint64_t latency_sum_micros;
} dk_tally;

void dk_tally_add_latency(dk_tally *tally, int64_t micros);

/* "ok", "not_found" and so on: ErrorCode's names, in lower case. */
typedef struct {
  char text[32];
} dk_status_word;
dk_status_word dk_status_word_of(dk_status status);
