#include "keystore/history/instant.h"
#include "keystore/history/load_times.h"
#include "keystore/maintenance/drop.h"
#include "keystore/maintenance/repair.h"
#include "keystore/maintenance/verify.h"
#include "tests/support/store.h"

/* Loads are at 1, 2, 3 and so on up to this. */
constexpr int64_t LAST_TIME = 3000;

static bool is_full[LAST_TIME + 1];
static bool is_broad[LAST_TIME + 1];

/* As a load does, but without waiting for the disk. */
static void add_time(dk_keystore *keystore, uint32_t number, int64_t time, bool full) {
  EXPECT_OK(dk_load_times_archive_if_needed(keystore, number, &dk_test_error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  DK_AUTO_LOAD_TIMES times = {};
  EXPECT_OK(dk_load_times_read_recent(&times, &cursor, number, &dk_test_error));
  dk_mutation mutation = {};
  (full ? dk_load_times_add_full : dk_load_times_add_broad)(&times, &mutation, number, time);
  EXPECT_OK(dk_load_times_check(&times, &dk_test_error));
  DK_AUTO_BATCH batch = mutation.transaction.batch;
  if (batch.bytes > 0) {
    EXPECT_OK(dk_db_write(keystore->db, &batch, false, &dk_test_error));
  }
  (full ? is_full : is_broad)[time] = true;
}

/* Some full loads come late, and some twice. */
static uint32_t fill(dk_keystore *keystore) {
  memset(is_full, 0, sizeof is_full);
  memset(is_broad, 0, sizeof is_broad);
  const uint32_t number = dk_test_dimension(keystore, "shop")->number;
  uint64_t seed = 1;
  for (int64_t time = 1; time <= LAST_TIME; time++) {
    if (dk_test_random_below(&seed, 3) > 0) {
      add_time(keystore, number, time, false);
    }
    const size_t choice = dk_test_random_below(&seed, 8);
    if (choice < 3) {
      add_time(keystore, number, time, true);
    } else if (choice == 3) {
      add_time(keystore, number, 1 + (int64_t)dk_test_random_below(&seed, (size_t)time), true);
    }
  }
  return number;
}

/* The first load that is met on the way from `time`, which is left out. */
static int64_t next_load(const bool *is_load, int64_t time, int step, int64_t if_none) {
  for (time += step; time > 0 && time <= LAST_TIME; time += step) {
    if (is_load[time]) {
      return time;
    }
  }
  return if_none;
}

static size_t count_records(dk_db *db, uint32_t number) {
  const dk_record_key first = dk_record_of(DK_SPACE_SNAPSHOTS, number);
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  size_t count = 0;
  for (dk_cursor_seek(&cursor, dk_record_bytes(&first), first.size); cursor.valid;
       dk_cursor_next(&cursor)) {
    count++;
  }
  return count;
}

static void archived_times_answer_as_recent_ones_do(void) {
  dk_keystore *keystore = dk_test_open(dk_test_folder(), 0);
  const uint32_t number = fill(keystore);
  EXPECT(count_records(keystore->db, number) > 3);
  for (int64_t time = 0; time <= LAST_TIME + 1; time++) {
    DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
    DK_AUTO_LOAD_TIMES times = {};
    EXPECT_OK(dk_load_times_read_recent(&times, &cursor, number, &dk_test_error));
    EXPECT_EQUAL(dk_full_load_after(&times, time), next_load(is_full, time, 1, DK_FOREVER));
    const bool is_settled = next_load(is_broad, time - 1, 1, DK_FOREVER) != DK_FOREVER;
    EXPECT_EQUAL(dk_broad_load_before(&times, time),
                 is_settled ? next_load(is_broad, time, -1, DK_BEGINNING) : DK_BEGINNING);
    EXPECT_OK(dk_load_times_check(&times, &dk_test_error));
  }
  const dk_kind *kind = nullptr;
  EXPECT_OK(dk_drop(keystore, "shop", DK_NO_REQUEST_ID, &kind, &dk_test_error));
  EXPECT_EQUAL(count_records(keystore->db, number), 0);
  dk_test_close(keystore);
}

static uint64_t count_problems(dk_keystore *keystore) {
  DK_AUTO_FINDINGS findings = {};
  EXPECT_OK(dk_verify(keystore, &findings, &dk_test_error));
  return findings.problems;
}

static void expect_only_old_times_to_fail(dk_db *db, uint32_t number) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_AUTO_LOAD_TIMES times = {};
  EXPECT_OK(dk_load_times_read_recent(&times, &cursor, number, &dk_test_error));
  dk_full_load_after(&times, LAST_TIME - 10);
  dk_broad_load_before(&times, LAST_TIME - 10);
  EXPECT_OK(dk_load_times_check(&times, &dk_test_error));
  dk_full_load_after(&times, 10);
  EXPECT_ERROR(dk_load_times_check(&times, &dk_test_error), DK_DAMAGED, "times of some loads");
}

static void a_lost_page_is_named_and_can_be_repaired(void) {
  const char *path = dk_test_folder();
  dk_keystore *keystore = dk_test_open(path, 0);
  const uint32_t number = fill(keystore);
  EXPECT_EQUAL(count_problems(keystore), 0);
  DK_AUTO_BATCH batch = {};
  const dk_record_key page = dk_record_at(DK_SPACE_SNAPSHOTS, number, 1);
  dk_batch_delete(&batch, dk_record_bytes(&page));
  EXPECT_OK(dk_db_write(keystore->db, &batch, true, &dk_test_error));
  expect_only_old_times_to_fail(keystore->db, number);
  EXPECT_EQUAL(count_problems(keystore), 1);
  dk_test_close(keystore);

  const char *repaired = dk_test_folder();
  DK_AUTO_FINDINGS findings = {};
  EXPECT_OK(dk_repair(&(dk_keystore_options){.path = path}, nullptr, repaired, &findings,
                      &dk_test_error));
  EXPECT_TEXT(dk_findings_next(&findings, nullptr),
              "dimension shop: the times of its older loads are lost");
  keystore = dk_test_open(repaired, 0);
  EXPECT_EQUAL(count_problems(keystore), 0);
  dk_test_close(keystore);
}

DK_TEST_MAIN(DK_TEST(archived_times_answer_as_recent_ones_do),
             DK_TEST(a_lost_page_is_named_and_can_be_repaired))
