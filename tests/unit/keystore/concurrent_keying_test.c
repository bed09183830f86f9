/* Threads assign overlapping keys while the index grows, and while it is moved to disk. */
#include "keystore/dimension/members.h"
#include "keystore/dimension/rows.h"
#include "tests/support/store.h"

constexpr int THREADS = 4;
constexpr int BATCH = 500;

typedef struct {
  dk_keystore *keystore;
  dk_entry *dimension;
  size_t key_count;
  size_t key_width;
  _Atomic int64_t *ids; /* by the key's number */
  atomic_size_t faults;
  _Atomic uint64_t seeds;
} trial;

static void key_numbers(trial *shared, const size_t *numbers, bool create) {
  DK_AUTO_COLUMN_BUILDER builder = {DK_TEXT};
  for (size_t i = 0; i < BATCH; i++) {
    dk_buffer_printf(&builder.data, "%0*zu", (int)shared->key_width, numbers[i] * 7919 % 1000003);
    dk_column_end_row(&builder);
  }
  const dk_column keys = dk_column_builder_view(&builder);
  int64_t ids[BATCH];
  if (dk_test_key_column(shared->keystore, shared->dimension, &keys, create, ids) != DK_OK) {
    shared->faults++;
    return;
  }
  for (size_t i = 0; i < BATCH; i++) {
    int64_t known = 0;
    if (!atomic_compare_exchange_strong(&shared->ids[numbers[i]], &known, ids[i])) {
      shared->faults += known != ids[i];
    }
  }
}

/* Half of each batch is the next keys, which the other threads want too; half is earlier ones. */
static void *assign_all(void *argument) {
  trial *shared = argument;
  uint64_t seed = ++shared->seeds;
  for (size_t done = 0; done < shared->key_count; done += BATCH / 2) {
    size_t numbers[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
      numbers[i] = i % 2 == 0 ? done + i / 2 : dk_test_random_below(&seed, done + 1);
    }
    key_numbers(shared, numbers, true);
  }
  return nullptr;
}

static void expect_known_and_dense(trial *shared) {
  for (size_t first = 0; first < shared->key_count; first += BATCH) {
    size_t numbers[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
      numbers[i] = first + i;
    }
    key_numbers(shared, numbers, false);
  }
  EXPECT_EQUAL(shared->faults, 0);
  DK_AUTO_FREE bool *taken = dk_allocate(shared->key_count + 1, sizeof *taken);
  for (size_t i = 0; i < shared->key_count; i++) {
    const int64_t id = shared->ids[i];
    EXPECT(id >= 1 && id <= (int64_t)shared->key_count && !taken[id]);
    taken[id] = true;
  }
  EXPECT_EQUAL(dk_counter_get(shared->dimension).last_id, shared->key_count);
}

static void run_trial(size_t memory_bytes, size_t key_count, size_t key_width, bool spills) {
  const char *path = dk_test_folder();
  DK_AUTO_FREE _Atomic int64_t *ids = dk_allocate(key_count, sizeof *ids);
  trial shared = {dk_test_open(path, memory_bytes), nullptr, key_count, key_width, ids};
  shared.dimension = dk_test_dimension(shared.keystore, "item");
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) {
    threads[i] = dk_thread_start("assign", assign_all, &shared);
  }
  for (size_t i = 0; i < THREADS; i++) {
    pthread_join(threads[i], nullptr);
  }
  for (int opening = 0; opening < 2; opening++) {
    expect_known_and_dense(&shared);
    EXPECT_EQUAL(dk_members_of(shared.dimension)->row_reads > 0, spills);
    EXPECT(dk_members_bytes(shared.dimension) < memory_bytes / 2 + DK_MIB);
    dk_test_close(shared.keystore);
    shared.keystore = dk_test_open(path, memory_bytes);
    shared.dimension = dk_test_dimension(shared.keystore, "item");
  }
  dk_test_close(shared.keystore);
}

static void in_memory(void) {
  run_trial(256 * DK_MIB, 100000, 12, false);
}

static void past_the_memory_budget(void) {
  run_trial(DK_MEMORY_MIN_BYTES, 40000, 1000, true);
}

DK_TEST_MAIN(DK_TEST(in_memory), DK_TEST(past_the_memory_budget))
