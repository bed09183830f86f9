/* Random loads, corrections, renames and erasures against a model, while a warehouse follows along
 * with nothing but exports since its cursors. */
#include "keystore/dimension/rejects.h"
#include "keystore/history/identity.h"
#include "tests/support/history_store.h"

constexpr int STEPS = 120;
constexpr int MAX_IDS = 4000;
constexpr int SOME_KEPT = 0x6;

typedef struct {
  int64_t member; /* 0 until the id has been seen */
  int64_t time;   /* of the observation that drew it; DK_BEGINNING while it is inferred */
} anchor;

typedef struct {
  uint64_t seed;
  const char *path;
  dk_test_history store;
  dk_model model;
  dk_arena arena;
  anchor anchors[MAX_IDS];

  /* The warehouse. */
  int64_t copy[MAX_IDS][DK_TEST_COLUMNS];
  const char *copy_cursor;
  struct {
    size_t fact;
    int64_t id;
  } facts[STEPS * 20];
  size_t fact_count;
  const char *moved_cursor;
} trial;

static size_t below(trial *run, size_t bound) {
  return dk_test_random_below(&run->seed, bound);
}

static void load_twice(trial *run, const dk_model_load *load) {
  dk_load_counts foreseen;
  dk_load_counts counts;
  if (!dk_model_apply(&run->model, load)) {
    EXPECT_ERROR(dk_test_load(&run->store, load, true, &counts), DK_CONFLICT, "--correct");
    EXPECT_ERROR(dk_test_load(&run->store, load, false, &counts), DK_CONFLICT, "--correct");
    return;
  }
  const int64_t last_id = dk_counter_get(run->store.dimension).last_id;
  EXPECT_OK(dk_test_load(&run->store, load, true, &foreseen));
  EXPECT_OK(dk_test_load(&run->store, load, false, &counts));
  EXPECT_EQUAL(counts.created, foreseen.created);
  EXPECT_EQUAL(counts.changed, foreseen.changed);
  EXPECT_EQUAL(counts.closed, foreseen.closed);
  EXPECT_EQUAL(counts.versions, foreseen.versions);
  EXPECT(counts.created + counts.changed <= load->count);
  EXPECT_EQUAL(counts.created + counts.versions,
               dk_counter_get(run->store.dimension).last_id - last_id);
  EXPECT_OK(dk_test_load(&run->store, load, false, &counts));
  EXPECT_EQUAL(counts.created + counts.changed + counts.closed + counts.versions, 0);
}

static dk_column column_of(const int64_t *key) {
  return (dk_column){.type = DK_INT64, .rows = 1, .data = key};
}

static const dk_bytes *canonical(trial *run, int64_t key) {
  const dk_column column = column_of(&key);
  dk_checked_keys keys;
  EXPECT_OK(dk_keys_check(&dk_dimension_of(run->store.dimension)->key, &column, 1,
                          &(dk_text_options){}, &run->arena, &keys, &dk_test_error));
  return keys.keys;
}

static void change_identity(trial *run, int key) {
  dk_test_history *store = &run->store;
  if (!run->model.known[key]) {
    int64_t number = key;
    const dk_column column = column_of(&number);
    EXPECT_OK(dk_test_key_column(store->keystore, store->dimension, &column, true, &number));
    run->model.known[key] = true;
  } else if (below(run, 2) == 0) {
    const dk_bytes *next = canonical(run, ++store->renames[key] * DK_TEST_RENAME_STEP + key);
    EXPECT_OK(dk_rename(store->keystore, store->dimension, canonical(run, key), next, 1,
                        DK_NO_REQUEST_ID, &(uint64_t){}, &dk_test_error));
  } else {
    EXPECT_OK(dk_erase(store->keystore, store->dimension, canonical(run, key), 1, DK_NO_REQUEST_ID,
                       &(dk_erasure){}, &dk_test_error));
    dk_model_erase(&run->model, key);
    store->renames[key] = 0;
  }
}

static void take_step(trial *run) {
  if (below(run, 6) == 0) {
    change_identity(run, (int)below(run, DK_MODEL_KEYS));
    return;
  }
  dk_model_load load = dk_model_make_load(below(run, 4) == 0, &run->seed);
  load.correct = below(run, 3) == 0;
  load_twice(run, &load);
}

/* No id changes its member, and each version has the smallest id that is anchored within it. */
static void expect_anchored(trial *run, const dk_test_table *table) {
  EXPECT(table->rows < MAX_IDS);
  for (size_t row = 1; row < table->rows; row++) {
    const int64_t id = dk_test_cell_or(table, DK_TEST_ID, row, 0);
    const int64_t member = dk_test_cell_or(table, DK_TEST_MEMBER, row, 0);
    const int64_t from = dk_test_cell_or(table, DK_TEST_FROM, row, DK_BEGINNING);
    const int64_t to = dk_test_cell_or(table, DK_TEST_TO, row, DK_FOREVER);
    anchor *own = &run->anchors[id];
    EXPECT(own->member == 0 || own->member == member);
    if (own->member == 0 || own->time == DK_BEGINNING) {
      *own = (anchor){member, from};
    }
    if (from == DK_BEGINNING || from == to) {
      continue;
    }
    EXPECT(from <= own->time && own->time < to);
    for (const anchor *other = &run->anchors[member]; other < own; other++) {
      EXPECT(other->member != member || other->time < from || other->time >= to);
    }
  }
}

static void read_row(const dk_test_table *table, size_t row, int64_t *cells) {
  for (size_t column = 0; column < DK_TEST_COLUMNS; column++) {
    cells[column] = dk_test_cell_or(table, column, row, DK_NO_ID);
  }
}

static void expect_copy_of(const trial *run, const dk_test_table *table) {
  for (size_t row = 0; row < table->rows; row++) {
    int64_t cells[DK_TEST_COLUMNS];
    read_row(table, row, cells);
    const bool is_erased = cells[DK_TEST_KEY] == DK_NO_ID;
    for (size_t column = 0; column < DK_TEST_COLUMNS && !(is_erased && table->cursor == nullptr);
         column++) {
      EXPECT_EQUAL(cells[column], run->copy[cells[DK_TEST_ID]][column]);
    }
  }
}

static void update_copy(trial *run) {
  const dk_test_table changes =
      dk_test_export(&run->store, DK_EXPORT_HISTORY, run->copy_cursor, &run->arena);
  for (size_t row = 0; row < changes.rows; row++) {
    read_row(&changes, row, run->copy[dk_test_cell_or(&changes, DK_TEST_ID, row, 0)]);
  }
  run->copy_cursor = changes.cursor;
  EXPECT_EQUAL(dk_test_export(&run->store, DK_EXPORT_HISTORY, changes.cursor, &run->arena).rows, 0);
}

static int64_t moved_id(const trial *run, const dk_test_table *moves, size_t fact, int64_t id) {
  const int64_t time = dk_test_time(&run->store, (int)(fact % (DK_MODEL_TICKS + 1)) - 1);
  int64_t new_id = id;
  for (size_t row = 0; row < moves->rows; row++) {
    if (dk_test_cell_or(moves, 1, row, 0) == id &&
        dk_test_cell_or(moves, 3, row, DK_BEGINNING) <= time &&
        time < dk_test_cell_or(moves, 4, row, DK_FOREVER)) {
      EXPECT_EQUAL(new_id, id);
      new_id = dk_test_cell_or(moves, 2, row, 0);
    }
  }
  return new_id;
}

/* One pass over the moves gives each fact the id that it would get now. */
static void mend_facts(trial *run, const int64_t *ids) {
  const dk_test_table moves =
      dk_test_export(&run->store, DK_EXPORT_MOVED, run->moved_cursor, &run->arena);
  run->moved_cursor = moves.cursor;
  for (size_t i = 0; i < run->fact_count; i++) {
    int64_t *id = &run->facts[i].id;
    *id = moved_id(run, &moves, run->facts[i].fact, *id);
    const bool is_erased = run->copy[*id][DK_TEST_KEY] == DK_NO_ID;
    EXPECT(is_erased || *id == ids[run->facts[i].fact]);
  }
}

static void follow(trial *run, bool catch_up) {
  DK_AUTO_ARENA arena = {};
  const dk_test_table table = dk_test_export(&run->store, DK_EXPORT_HISTORY, "", &arena);
  expect_anchored(run, &table);
  int64_t ids[DK_TEST_FACTS];
  EXPECT_OK(dk_test_key_facts(&run->store, ids));
  for (size_t i = 0; i < DK_LENGTH(run->facts) / STEPS; i++) {
    const size_t fact = run->facts[run->fact_count].fact = below(run, DK_TEST_FACTS);
    run->facts[run->fact_count].id = ids[fact];
    run->fact_count += ids[fact] != DK_NO_ID;
  }
  if (catch_up) {
    update_copy(run);
    expect_copy_of(run, &table);
    mend_facts(run, ids);
  }
}

static void expect_import_to_give_the_same(trial *run) {
  const dk_test_table table = dk_test_export(&run->store, DK_EXPORT_HISTORY, "", &run->arena);
  dk_test_history twin = {run->store.keystore, "twin", run->store.kept};
  dk_test_history_open(&twin);
  for (int round = 0; round < 2; round++) {
    dk_test_import(&twin, &table);
    dk_test_table again = dk_test_export(&twin, DK_EXPORT_HISTORY, "", &run->arena);
    EXPECT_EQUAL(again.rows, table.rows);
    again.cursor = nullptr; /* erased ids come back as special rows */
    expect_copy_of(run, &again);
  }
}

static void reopen(trial *run) {
  if (run->store.keystore != nullptr) {
    dk_test_close(run->store.keystore);
  }
  run->store.keystore = dk_test_open(run->path, 0);
  dk_test_history_open(&run->store);
}

static void run_trial(uint64_t seed, unsigned kept) {
  DK_AUTO_FREE trial *run = dk_allocate(1, sizeof *run);
  run->seed = seed;
  run->path = dk_test_folder();
  run->store = (dk_test_history){nullptr, "item", kept, .irregular = seed % 2};
  run->model.kept = kept;
  run->copy_cursor = run->moved_cursor = "";
  for (size_t step = 0; step < STEPS; step++) {
    if (step % 50 == 0) {
      reopen(run);
    }
    take_step(run);
    dk_test_expect_model(&run->store, &run->model);
    if (kept != 0) {
      follow(run, step == STEPS - 1 || below(run, 8) == 0);
    }
  }
  if (kept != 0) {
    expect_import_to_give_the_same(run);
  }
  dk_test_close(run->store.keystore);
  dk_arena_free(&run->arena);
}

/* $DIMKEY_HISTORY_SEEDS asks for a longer run. */
static void run_trials(unsigned kept) {
  const char *seeds = getenv("DIMKEY_HISTORY_SEEDS");
  for (uint64_t seed = 1; seed <= (seeds != nullptr ? strtoull(seeds, nullptr, 10) : 4); seed++) {
    run_trial(seed, kept);
  }
}

static void some_attributes_keep_history(void) {
  run_trials(SOME_KEPT);
}

static void no_attribute_keeps_history(void) {
  run_trials(0);
}

DK_TEST_MAIN(DK_TEST(some_attributes_keep_history), DK_TEST(no_attribute_keeps_history))
