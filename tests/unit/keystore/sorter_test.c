#include "base/reader.h"
#include "keystore/store/sorter.h"
#include "tests/support/unit.h"

#include <unistd.h>

constexpr int KEYS = 500;

typedef struct {
  size_t count;
  uint64_t key;
  uint64_t number;
  size_t per_key[KEYS];
} seen;

static dk_status check_order(void *context, dk_bytes key, dk_bytes value, dk_error *error) {
  (void)error;
  seen *last = context;
  dk_reader key_reader = dk_reader_of(key);
  dk_reader value_reader = dk_reader_of(value);
  const uint64_t this_key = dk_read_uint64(&key_reader);
  const uint64_t number = dk_read_varint(&value_reader);
  EXPECT(this_key < KEYS && dk_reader_finished(&value_reader));
  EXPECT(last->count == 0 || this_key > last->key ||
         (this_key == last->key && number > last->number));
  last->count++;
  last->key = this_key;
  last->number = number;
  last->per_key[this_key]++;
  return DK_OK;
}

static void sort_at_random(const dk_folder *folder, size_t count, size_t run_bytes) {
  DK_CLEANUP(dk_sorter_free) dk_sorter sorter = {run_bytes, {folder}};
  uint64_t seed = count + run_bytes;
  size_t per_key[KEYS] = {};
  DK_AUTO_BUFFER record = {};
  for (size_t number = 0; number < count; number++) {
    const size_t key = dk_test_random_below(&seed, KEYS);
    per_key[key]++;
    record.size = 0;
    dk_buffer_put_uint64(&record, key);
    dk_buffer_put_varint(&record, number);
    EXPECT_OK(dk_sorter_add(&sorter, dk_bytes_of(record.data, sizeof(uint64_t)),
                            dk_bytes_after(dk_buffer_bytes(&record), sizeof(uint64_t)),
                            &dk_test_error));
    EXPECT(sorter.records.size + 2 * sorter.items.size < run_bytes + 100);
  }
  seen walked = {};
  EXPECT_OK(dk_sorter_walk(&sorter, check_order, &walked, &dk_test_error));
  EXPECT(memcmp(walked.per_key, per_key, sizeof per_key) == 0);
}

static void any_memory_gives_one_stable_order(void) {
  dk_folder folder;
  EXPECT_OK(dk_folder_open(&folder, dk_test_folder(), true, &dk_test_error));
  const size_t counts[] = {0, 1, 2, 3, 1000, 60000};
  const size_t run_sizes[] = {40, 1000, 1500 * DK_KIB, 100 * DK_MIB};
  for (size_t i = 0; i < DK_LENGTH(counts); i++) {
    for (size_t j = 0; j < DK_LENGTH(run_sizes); j++) {
      sort_at_random(&folder, counts[i], run_sizes[j]);
    }
  }
  dk_folder_close(&folder);
}

static dk_status expect_key_as_value(void *context, dk_bytes key, dk_bytes value, dk_error *error) {
  (void)context;
  (void)error;
  EXPECT(key.size == 3 && dk_bytes_equal(key, value));
  return DK_OK;
}

static void a_changed_byte_on_disk_is_never_visited(void) {
  static const char *const words[] = {"oak", "elm", "ash", "yew"};
  dk_folder folder;
  EXPECT_OK(dk_folder_open(&folder, dk_test_folder(), true, &dk_test_error));
  for (off_t place = 0; place < 36; place++) {
    DK_CLEANUP(dk_sorter_free) dk_sorter sorter = {1, {&folder}};
    for (size_t i = 0; i < DK_LENGTH(words); i++) {
      const dk_bytes word = dk_bytes_of_string(words[i]);
      EXPECT_OK(dk_sorter_add(&sorter, word, word, &dk_test_error));
    }
    EXPECT_EQUAL(fflush(sorter.spool.file), 0);
    uint8_t byte = 0;
    EXPECT_EQUAL(pread(fileno(sorter.spool.file), &byte, 1, place), 1);
    byte ^= 0x81;
    EXPECT_EQUAL(pwrite(fileno(sorter.spool.file), &byte, 1, place), 1);
    EXPECT_ERROR(dk_sorter_walk(&sorter, expect_key_as_value, nullptr, &dk_test_error), DK_IO,
                 "did not read back");
  }
  dk_folder_close(&folder);
}

DK_TEST_MAIN(DK_TEST(any_memory_gives_one_stable_order),
             DK_TEST(a_changed_byte_on_disk_is_never_visited))
