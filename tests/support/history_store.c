#include "tests/support/history_store.h"

#include "keystore/dimension/import.h"
#include "keystore/history/verify.h"

static const dk_field key_part = {.name = "key", .type = DK_INT64};
static const dk_field fields[] = {
    {"a", DK_INT64}, {"b", DK_INT64}, {"c", DK_INT64}, {"d", DK_INT64}};
static const char *const names[] = {"a", "b", "c", "d"};

static dk_dimension_spec spec_of(const dk_test_history *store) {
  dk_dimension_spec spec = {
      store->name, {{1, &key_part}, 1, .attributes.fields = fields}, INT64_MAX};
  for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
    dk_attributes_count_next(&spec.definition.attributes, store->kept >> i & 1);
  }
  return spec;
}

void dk_test_history_open(dk_test_history *store) {
  const dk_dimension_spec spec = spec_of(store);
  EXPECT_OK(dk_dimension_create(store->keystore, &spec, false, &store->dimension, &dk_test_error));
}

int64_t dk_test_time(const dk_test_history *store, int tick) {
  const int64_t jitter = store->irregular ? (int64_t)tick * tick * 1234567 : 0;
  return tick == DK_MODEL_OPEN ? DK_FOREVER : (20000 + tick) * DK_DAY + jitter;
}

static void add_unless(dk_column_builder *builder, int64_t number, int64_t null) {
  if (number == null) {
    dk_column_add_null(builder);
  } else {
    dk_column_add_integer(builder, number);
  }
}

enum {
  KEYS,
  TIMES,
  ENDS,
  DELETED,
  VALUES
};

static void build_rows(const dk_test_history *store, const dk_model_load *load,
                       dk_rows_builder *rows) {
  const dk_type types[] = {DK_INT64, DK_TIMESTAMP, DK_TIMESTAMP, DK_BOOL};
  for (size_t i = 0; i < VALUES + DK_MODEL_ATTRIBUTES; i++) {
    dk_rows_builder_add_column(rows, i < VALUES ? types[i] : DK_INT64);
  }
  for (const dk_model_row *row = load->rows; row < load->rows + load->count; row++) {
    const int any_key = row->tick % (store->renames[row->key] + 1) * DK_TEST_RENAME_STEP + row->key;
    dk_column_add_integer(&rows->columns[KEYS], any_key);
    dk_column_add_integer(&rows->columns[TIMES], dk_test_time(store, row->tick));
    add_unless(&rows->columns[ENDS], dk_test_time(store, row->end), DK_FOREVER);
    dk_column_add_integer(&rows->columns[DELETED], row->deleted);
    for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
      add_unless(&rows->columns[VALUES + i], row->values[i], 0);
    }
  }
}

dk_status dk_test_load(const dk_test_history *store, const dk_model_load *rows, bool dry_run,
                       dk_load_counts *counts) {
  DK_AUTO_ARENA arena = {};
  DK_AUTO_ROWS_BUILDER builder = {};
  build_rows(store, rows, &builder);
  const dk_column *all = dk_rows_builder_view(&builder, &arena);
  const char *named[DK_MODEL_ATTRIBUTES];
  dk_column values[DK_MODEL_ATTRIBUTES];
  dk_observation_columns columns = {values, 0, rows->tick < 0 ? &all[TIMES] : nullptr,
                                    rows->has_ends ? &all[ENDS] : nullptr, &all[DELETED]};
  for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
    named[columns.attribute_count] = names[i];
    values[columns.attribute_count] = all[VALUES + i];
    columns.attribute_count += rows->names >> i & 1;
  }
  DK_AUTO_BUFFER at = {};
  if (rows->tick >= 0) {
    dk_timestamp_format(dk_test_time(store, rows->tick), &at);
  }
  DK_AUTO_LOAD load = {
      {store->keystore},           store->dimension,   spec_of(store),
      .at = dk_buffer_string(&at), .full = rows->full, .allow_shrink = true,
      .correct = rows->correct,    .dry_run = dry_run, .input = {named, columns.attribute_count}};
  DK_TRY(dk_load_open(&load, &dk_test_error));
  DK_TRY(dk_load_add(&load, &all[KEYS], 1, &columns, &dk_test_error));
  DK_TRY(dk_load_finish(&load, &dk_test_error));
  *counts = load.counts;
  return DK_OK;
}

dk_status dk_test_key_facts(const dk_test_history *store, int64_t ids[DK_TEST_FACTS]) {
  int64_t keys[DK_TEST_FACTS];
  int64_t times[DK_TEST_FACTS];
  for (int i = 0; i < (int)DK_TEST_FACTS; i++) {
    keys[i] = i / (DK_MODEL_TICKS + 1);
    times[i] = dk_test_time(store, i % (DK_MODEL_TICKS + 1) - 1);
  }
  DK_AUTO_ARENA arena = {};
  const dk_column key_column = {.type = DK_INT64, .rows = DK_TEST_FACTS, .data = keys};
  const dk_column time_column = {.type = DK_TIMESTAMP, .rows = DK_TEST_FACTS, .data = times};
  dk_facts facts = {&time_column, ""};
  dk_key_batch batch = {store->dimension, nullptr, &key_column, 1, &facts};
  dk_key_request request = {&batch, 1, DK_TEST_FACTS};
  DK_TRY(dk_keying_look_up(store->keystore, &request, &arena, &dk_test_error));
  dk_fact_slice slice = {.count = DK_TEST_FACTS};
  const dk_status status = dk_facts_resolve(&facts, store->keystore, store->dimension, batch.keys,
                                            batch.ids, &slice, &dk_test_error);
  dk_arena_free(&slice.arena);
  DK_TRY(status);
  memcpy(ids, batch.ids, DK_TEST_FACTS * sizeof *ids);
  return DK_OK;
}

static dk_status take_table(void *context, const dk_export_part *part, dk_error *error) {
  (void)error;
  dk_test_table *table = context;
  for (size_t i = 0; i < part->rows->count; i++) {
    table->columns[i] = dk_column_builder_copy(&part->rows->columns[i], table->arena);
  }
  table->rows = table->columns[0].rows;
  table->cursor = dk_arena_copy_string(table->arena, part->cursor);
  return DK_OK;
}

dk_test_table dk_test_export(const dk_test_history *store, dk_export_form form, const char *since,
                             dk_arena *arena) {
  dk_test_table table = {arena};
  const dk_export_request request = {form, since, SIZE_MAX, take_table, &table};
  EXPECT_OK(dk_export(store->keystore, store->dimension, &request, &dk_test_error));
  return table;
}

int64_t dk_test_cell_or(const dk_test_table *table, size_t column, size_t row, int64_t if_null) {
  const dk_column *cells = &table->columns[column];
  return dk_column_is_null(cells, row) ? if_null : dk_column_integer(cells, row);
}

void dk_test_import(const dk_test_history *store, const dk_test_table *history) {
  const dk_column *all = history->columns;
  const dk_observation_columns columns = {
      all + DK_TEST_VALUES,  DK_MODEL_ATTRIBUTES,    all + DK_TEST_FROM,  all + DK_TEST_TO,
      all + DK_TEST_DELETED, all + DK_TEST_INFERRED, all + DK_TEST_MEMBER};
  DK_CLEANUP(dk_import_free)
  dk_import import = {{store->keystore}, spec_of(store), .input = {names, DK_MODEL_ATTRIBUTES}};
  EXPECT_OK(dk_import_open(&import, &dk_test_error));
  EXPECT_OK(dk_import_add(&import, all + DK_TEST_KEY, 1, all, &columns, &dk_test_error));
  EXPECT_OK(dk_import_finish(&import, store->dimension, false, &dk_test_error));
}

/* One member of the store against the model. */
typedef struct {
  const dk_test_history *store;
  const dk_test_table *table;
  size_t row; /* its first; its live versions come in order of time */
  dk_model_version versions[DK_MODEL_TICKS];
  size_t count;
} comparison;

static void expect_values(const comparison *member, size_t row, const dk_model_version *version) {
  for (size_t i = 0; i < DK_MODEL_ATTRIBUTES; i++) {
    EXPECT_EQUAL(dk_test_cell_or(member->table, DK_TEST_VALUES + i, row, 0), version->values[i]);
  }
}

static void expect_versions(const comparison *member) {
  const dk_test_table *table = member->table;
  size_t row = member->row;
  for (const dk_model_version *version = member->versions;
       version < member->versions + member->count; version++, row++) {
    EXPECT(row < table->rows);
    expect_values(member, row, version);
    EXPECT_EQUAL(dk_test_cell_or(table, DK_TEST_FROM, row, 0),
                 dk_test_time(member->store, version->from));
    EXPECT_EQUAL(dk_test_cell_or(table, DK_TEST_TO, row, DK_FOREVER),
                 dk_test_time(member->store, version->to));
    EXPECT_EQUAL(dk_test_cell_or(table, DK_TEST_CURRENT, row, 0), version->to == DK_MODEL_OPEN);
  }
  const int64_t key = dk_test_cell_or(table, DK_TEST_KEY, member->row, -1);
  for (; row < table->rows && dk_test_cell_or(table, DK_TEST_KEY, row, -1) == key; row++) {
    EXPECT_EQUAL(dk_test_cell_or(table, DK_TEST_FROM, row, 0),
                 dk_test_cell_or(table, DK_TEST_TO, row, 0));
  }
}

static void expect_facts(const comparison *member, const int64_t *ids) {
  const size_t own_column = member->count == 0 ? DK_TEST_MEMBER : DK_TEST_ID;
  size_t version = 0;
  for (int tick = -1; tick < DK_MODEL_TICKS; tick++) {
    version += version + 1 < member->count && member->versions[version + 1].from == tick;
    EXPECT_EQUAL(ids[tick + 1],
                 dk_test_cell_or(member->table, own_column, member->row + version, 0));
  }
}

static void expect_member(comparison *member, const dk_model *model, int key, const int64_t *ids) {
  const dk_test_table *table = member->table;
  const int latest_key = member->store->renames[key] * DK_TEST_RENAME_STEP + key;
  while (member->row < table->rows &&
         dk_test_cell_or(table, DK_TEST_KEY, member->row, -1) != latest_key) {
    member->row++;
  }
  EXPECT_EQUAL(member->row < table->rows, model->known[key]);
  if (!model->known[key]) {
    EXPECT_EQUAL(ids[0], DK_NO_ID);
    return;
  }
  member->count = dk_model_versions(model, key, member->versions);
  EXPECT_EQUAL(dk_test_cell_or(table, DK_TEST_INFERRED, member->row, 0), member->count == 0);
  EXPECT_EQUAL(dk_test_cell_or(table, DK_TEST_DELETED, member->row, 0),
               dk_model_is_deleted(model, key));
  if (model->kept != 0) {
    expect_versions(member);
    expect_facts(member, ids);
  } else if (member->count > 0) {
    expect_values(member, member->row, member->versions);
  }
}

void dk_test_expect_model(const dk_test_history *store, const dk_model *model) {
  DK_AUTO_ARENA arena = {};
  const dk_test_table table =
      dk_test_export(store, model->kept != 0 ? DK_EXPORT_HISTORY : DK_EXPORT_MEMBERS, "", &arena);
  EXPECT_EQUAL(table.rows, dk_counter_get(store->dimension).last_id + 1);
  int64_t ids[DK_TEST_FACTS];
  EXPECT_OK(dk_test_key_facts(store, ids));
  for (int key = 0; key < DK_MODEL_KEYS; key++) {
    expect_member(&(comparison){store, &table}, model, key, ids + key * (DK_MODEL_TICKS + 1));
  }
  DK_AUTO_CURSOR view = dk_cursor_open(store->keystore->db);
  EXPECT_OK(dk_history_verify(&view, store->dimension, &dk_test_error));
}
