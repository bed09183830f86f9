/* What scans, gets and splits share: a checked request, and the way from a row to the sink. */
#pragma once

#include "keystore/budget.h"
#include "keystore/table/reads.h"

typedef struct {
  const dk_scan_spec *spec;
  dk_arena arena;
  dk_claim claim; /* for the values of the filters */
  dk_relation relation;
  dk_filter *filters;
  size_t applied_count;      /* of the filters, from the first, that rows must still pass */
  size_t *selected;          /* for each field of the batch, its place in a row */
  dk_relation_reader reader; /* ready to be opened */
  dk_row_sink sink;
  dk_row_batch batch;
  size_t batch_bytes;
  uint64_t reads;
  bool done; /* it has reached its limit */
} dk_query;

#define DK_AUTO_QUERY DK_CLEANUP(dk_query_close) dk_query

/* The query must not be moved afterwards. */
dk_status dk_query_open(dk_query *query, dk_keystore *keystore, dk_entry *entry,
                        const dk_scan_spec *spec, dk_row_sink sink, dk_error *error);
void dk_query_close(dk_query *query);

dk_plan dk_query_plan(dk_query *query, dk_db *db);

/* Stops applying the filters that the ranges of the plan answer. */
void dk_query_trust(dk_query *query, const dk_plan *plan);

/* Call it after every read. A row that was found and passes the filters joins the batch, with
 * `key_position` unless that is NULL. */
dk_status dk_query_offer(dk_query *query, const uint32_t *key_position, dk_error *error);
/* Reads and offers rows until the cursor's walk ends, or reaches `end` unless that is empty. */
dk_status dk_query_walk(dk_query *query, dk_bytes end, const uint32_t *key_position,
                        dk_error *error);
/* Sends the last batch. */
dk_status dk_query_finish(dk_query *query, dk_error *error);
