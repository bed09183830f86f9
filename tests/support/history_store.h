/* A real dimension that takes the loads of history_model.h. Its key and attributes are integers. */
#pragma once

#include "keystore/dimension/export.h"
#include "keystore/history/load.h"
#include "tests/support/history_model.h"
#include "tests/support/store.h"

/* A member's later keys are its first plus multiples of this. */
constexpr int DK_TEST_RENAME_STEP = 100;
/* For each key, a fact before the first tick and one at each. */
constexpr size_t DK_TEST_FACTS = (size_t)DK_MODEL_KEYS * (DK_MODEL_TICKS + 1);

/* Set the first three fields. */
typedef struct {
  dk_keystore *keystore;
  const char *name;
  unsigned kept;
  bool irregular; /* whether the ticks are not a day apart */
  dk_entry *dimension;
  int renames[DK_MODEL_KEYS];
} dk_test_history;

/* Makes or finds the dimension. */
void dk_test_history_open(dk_test_history *store);
/* DK_FOREVER for DK_MODEL_OPEN. */
int64_t dk_test_time(const dk_test_history *store, int tick);

/* These two may run in any thread. */
dk_status dk_test_load(const dk_test_history *store, const dk_model_load *rows, bool dry_run,
                       dk_load_counts *counts);
/* Looks up all facts, by key and then by time. */
dk_status dk_test_key_facts(const dk_test_history *store, int64_t ids[DK_TEST_FACTS]);

/* The columns of an export with history. Without it, they end after DK_TEST_DELETED. */
enum {
  DK_TEST_ID,
  DK_TEST_KEY,
  DK_TEST_VALUES,
  DK_TEST_INFERRED = DK_TEST_VALUES + DK_MODEL_ATTRIBUTES,
  DK_TEST_DELETED,
  DK_TEST_MEMBER,
  DK_TEST_FROM,
  DK_TEST_TO,
  DK_TEST_CURRENT,
  DK_TEST_COLUMNS,
};

typedef struct {
  dk_arena *arena;
  size_t rows;
  dk_column columns[DK_TEST_COLUMNS];
  const char *cursor;
} dk_test_table;

dk_test_table dk_test_export(const dk_test_history *store, dk_export_form form, const char *since,
                             dk_arena *arena);
int64_t dk_test_cell_or(const dk_test_table *table, size_t column, size_t row, int64_t if_null);
void dk_test_import(const dk_test_history *store, const dk_test_table *history);

/* Expects the model's members and versions, the right one for each fact, and a sound store. */
void dk_test_expect_model(const dk_test_history *store, const dk_model *model);
