/* Reading a table or a dimension. table.proto says what each option means. */
#pragma once

#include "keystore/table/input.h"
#include "keystore/table/plan.h"

constexpr int DK_SCAN_MAX_SPLITS = 4096;

typedef struct {
  size_t select_count;
  const char *const *select;
  bool count_only;
  uint32_t versions;
  const int64_t *as_of_micros; /* or NULL */
  const char *as_of_text;      /* if not NULL, it takes the place of that */
  bool cells;
  dk_text_options text;
} dk_read_spec;

/* Of row keys. An end that is empty is open. */
typedef struct {
  dk_bytes from;
  dk_bytes to;
} dk_row_range;

typedef struct {
  dk_read_spec read;
  size_t filter_count;
  const dk_filter_spec *filters;
  uint64_t limit;
  dk_row_range split;
  bool explain;
  bool no_pushdown;
  bool exact_text;
} dk_scan_spec;

typedef struct {
  size_t field_count;
  dk_field *fields;
  dk_rows_builder rows;
  size_t row_count;
  dk_buffer key_positions; /* uint32_t, for a get */
  bool is_first;
  bool is_last;
  /* Only in the last batch of a scan that explains: */
  const dk_plan *plan;
  uint64_t rows_read;
  uint64_t rows_returned;
} dk_row_batch;

/* It gets at least one batch, of about a megabyte at most unless one row is more. A failure ends
 * the read. */
typedef struct {
  dk_status (*take)(void *context, dk_row_batch *batch, dk_error *error);
  void *context;
} dk_row_sink;

dk_status dk_table_scan(dk_keystore *keystore, dk_entry *entry, const dk_scan_spec *spec,
                        dk_row_sink sink, dk_error *error);

/* Each row is consistent in itself. Not for dimensions. */
dk_status dk_table_get(dk_keystore *keystore, dk_entry *entry, const dk_table_input *keys,
                       const dk_read_spec *spec, dk_row_sink sink, dk_error *error);

/* Appends up to `count` dk_row_range, or with 0 as many as suit the size. They live in `arena`. */
dk_status dk_table_split(dk_keystore *keystore, dk_entry *entry, const dk_scan_spec *spec,
                         size_t count, dk_arena *arena, dk_buffer *splits, dk_error *error);
