/* How the memory budget is shared out: half for indexes and the catalog, a quarter for requests, an
 * eighth for sorting rows, and the rest for LevelDB and the program. */
#pragma once

#include "base/error.h"
#include "base/thread.h"
#include "keystore/keystore.h"

#include <stdatomic.h>

constexpr size_t DK_MEMORY_MIN_BYTES = 32 * DK_MIB;

typedef struct {
  size_t total_bytes;
  atomic_size_t index_bytes;   /* in use */
  atomic_size_t catalog_bytes; /* in use */
  pthread_mutex_t mutex;
  pthread_cond_t released;
  size_t claimed_bytes;
} dk_budget;

void dk_budget_init(dk_budget *budget, size_t total_bytes);

/* The catalog may take a quarter of the budget, out of the indexes' half. */
constexpr size_t DK_BUDGET_PER_CATALOG_BYTE = 4;

static inline size_t dk_budget_catalog_bytes(const dk_budget *budget) {
  return budget->total_bytes / DK_BUDGET_PER_CATALOG_BYTE;
}

/* What the indexes would hold with `more_bytes` added, in hundredths of their share. */
static inline size_t dk_budget_index_percent(dk_budget *budget, size_t more_bytes) {
  const size_t catalog_bytes =
      DK_MIN(atomic_load(&budget->catalog_bytes), dk_budget_catalog_bytes(budget));
  /* One index can address 32 GiB of keys. */
  const size_t share = DK_MIN(budget->total_bytes / 2 - catalog_bytes, 30720 * DK_MIB);
  return (atomic_load(&budget->index_bytes) + more_bytes) / (share / 100);
}

static inline size_t dk_budget_sort_bytes(const dk_budget *budget) {
  return DK_MIN(budget->total_bytes / 8, 2048 * DK_MIB);
}

/* Of the records that one commit of a large mutation rewrites. They are copied about four times. */
static inline size_t dk_budget_step_bytes(const dk_budget *budget) {
  return budget->total_bytes / 32;
}

/* LevelDB holds up to two for each database. */
static inline size_t dk_budget_write_buffer_bytes(const dk_budget *budget, size_t wanted) {
  return DK_MIN(budget->total_bytes / 64, wanted);
}

/* The memory that a call claims as its input grows. Set `keystore`, and leave the rest zero. */
typedef struct {
  dk_keystore *keystore;
  size_t bytes;
  size_t refused_bytes; /* what the call would hold in all, once that is more than it may */
} dk_claim;

/* Raises the claim to `bytes` in all. */
dk_status dk_claim_raise(dk_claim *claim, size_t bytes, dk_error *error);
/* The same for an input that is still arriving. One that is too large does not fail yet, since only
 * its end shows how much it needs: the claim `is_refused`, and the caller drops what it collected,
 * goes on counting, and calls dk_claim_check at the end. */
dk_status dk_claim_raise_or_count(dk_claim *claim, size_t bytes, dk_error *error);
/* Fails if the claim was refused, and names a budget that would have held it. */
dk_status dk_claim_check(const dk_claim *claim, dk_error *error);

static inline bool dk_claim_is_refused(const dk_claim *claim) {
  return claim->refused_bytes > 0;
}

void dk_claim_release(dk_claim *claim);
