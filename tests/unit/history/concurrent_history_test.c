/* Threads send the same loads, each in an order of its own, while another keys facts. */
#include "tests/support/history_store.h"

constexpr int THREADS = 4;
constexpr int LOADS = 48;

typedef struct {
  dk_test_history store;
  dk_model_load loads[LOADS];
  _Atomic uint64_t seeds;
  atomic_size_t faults;
  atomic_bool done;
  int *keys; /* by id: the key of the facts that got it, counted from 1 */
} trial;

static void *load_all(void *argument) {
  trial *shared = argument;
  uint64_t seed = ++shared->seeds;
  size_t order[LOADS];
  for (size_t i = 0; i < LOADS; i++) {
    const size_t other = dk_test_random_below(&seed, i + 1);
    order[i] = i;
    order[i] = order[other];
    order[other] = i;
  }
  for (size_t i = 0; i < LOADS; i++) {
    shared->faults +=
        dk_test_load(&shared->store, &shared->loads[order[i]], false, &(dk_load_counts){}) != DK_OK;
  }
  return nullptr;
}

static void *key_facts(void *argument) {
  trial *shared = argument;
  while (!shared->done) {
    int64_t ids[DK_TEST_FACTS];
    if (dk_test_key_facts(&shared->store, ids) != DK_OK) {
      shared->faults++;
      return nullptr;
    }
    for (size_t i = 0; i < DK_TEST_FACTS; i++) {
      if (ids[i] != DK_NO_ID) {
        const int key = (int)(i / (DK_MODEL_TICKS + 1)) + 1;
        shared->faults += shared->keys[ids[i]] != 0 && shared->keys[ids[i]] != key;
        shared->keys[ids[i]] = key;
      }
    }
  }
  return nullptr;
}

static void run_threads(trial *shared) {
  const pthread_t reader = dk_thread_start("facts", key_facts, shared);
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) {
    threads[i] = dk_thread_start("load", load_all, shared);
  }
  for (size_t i = 0; i < THREADS; i++) {
    pthread_join(threads[i], nullptr);
  }
  shared->done = true;
  pthread_join(reader, nullptr);
}

static void expect_ids_to_have_kept_their_keys(const trial *shared) {
  DK_AUTO_ARENA arena = {};
  const dk_test_table table = dk_test_export(&shared->store, DK_EXPORT_HISTORY, "", &arena);
  for (size_t row = 1; row < table.rows; row++) {
    const int key = shared->keys[dk_test_cell_or(&table, DK_TEST_ID, row, 0)];
    EXPECT(key == 0 || key == dk_test_cell_or(&table, DK_TEST_KEY, row, -1) + 1);
  }
}

static void run_trial(uint64_t seed) {
  DK_AUTO_FREE trial *shared = dk_allocate(1, sizeof *shared);
  DK_AUTO_FREE dk_model *model = dk_allocate(1, sizeof *model);
  /* An id is anchored to an observation, and none has two. */
  DK_AUTO_FREE int *keys = shared->keys = dk_allocate(DK_TEST_FACTS, sizeof *keys);
  shared->store = (dk_test_history){dk_test_open(dk_test_folder(), 0), "item", 0xb, seed % 2};
  dk_test_history_open(&shared->store);
  model->kept = shared->store.kept;
  shared->seeds = seed * THREADS;
  for (size_t i = 0; i < LOADS; i++) {
    shared->loads[i] = dk_model_make_load(0, &seed);
    EXPECT(dk_model_apply(model, &shared->loads[i]));
  }
  run_threads(shared);
  EXPECT_EQUAL(shared->faults, 0);
  dk_test_expect_model(&shared->store, model);
  expect_ids_to_have_kept_their_keys(shared);
  dk_test_close(shared->store.keystore);
}

static void every_order_gives_one_timeline(void) {
  for (uint64_t seed = 1; seed <= 6; seed++) {
    run_trial(seed);
  }
}

DK_TEST_MAIN(DK_TEST(every_order_gives_one_timeline))
