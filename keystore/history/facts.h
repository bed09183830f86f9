/* What a batch of keys asks beyond its members' ids: versions by time, attributes to return, and
 * attributes for the members that it creates. KeyBatch in keys.proto says what each means. */
#pragma once

#include "keystore/dimension/dimension.h"
#include "keystore/history/timelines.h"

/* The caller sets the fields up to `new_column_count`. */
typedef struct {
  const dk_column *time_column; /* or NULL */
  const char *at;               /* empty for none */
  int64_t now;                  /* the store's, if `at` says so */
  bool member;
  const char *const *wanted;
  size_t wanted_count;
  const char *const *new_names;
  size_t new_count;
  const dk_column *new_columns;
  size_t new_column_count;

  uint64_t begun_at_commit; /* the last that was on disk before the keys were looked up */
  size_t *sources;          /* of the wanted columns, as in columns.h */
  int64_t *times;           /* for each row; NULL if the batch is not keyed by time */
  dk_bytes *seeds;          /* for each row, the entry of a member that it creates; or NULL */
  size_t fits[DK_FIT_COUNT];
} dk_facts;

/* Checks and parses all that the rows have beside their keys. Bad rows are dealt with as by
 * dk_keys_canonicalize. */
dk_status dk_facts_read(dk_facts *facts, const char *dimension_name, const dk_dimension *definition,
                        const dk_bytes *keys, size_t rows, const dk_text_options *options,
                        dk_arena *arena, dk_buffer *rejects, dk_error *error);

/* Some rows of a batch, which are resolved together. */
typedef struct {
  size_t first;
  size_t count;
  /* NULL, or a place for each row's version. Its id is DK_NO_ID if the row has no member. */
  dk_version_row *versions;
  size_t most_bytes; /* about what the versions may take, unless there is only one */
  dk_arena arena;    /* holds their values, until the next are resolved */
} dk_fact_slice;

/* Replaces members' ids by versions' where that was asked, and fills in the slice's versions. If
 * those are too large, it lowers the slice's count. `keys` and `ids` are those of all rows. */
dk_status dk_facts_resolve(dk_facts *facts, dk_keystore *keystore, dk_entry *dimension,
                           const dk_bytes *keys, int64_t *ids, dk_fact_slice *slice,
                           dk_error *error);

/* For the mutation that creates members: writes their entries. */
void dk_facts_put_seeds(dk_mutation *mutation, dk_entry *dimension, const dk_page_entry *seeds,
                        size_t count);
