#include "keystore/dimension/index.h"
#include "tests/support/unit.h"

#include <stdio.h>

constexpr int KEYS = 150000;

/* Of 1 to 100 bytes, so that headers of one and of two bytes mix. */
static dk_bytes key_of(size_t number, char text[128]) {
  return dk_bytes_of(text, (size_t)snprintf(text, 128, "%0*zu", (int)(number % 100), number));
}

/* Mostly the next one, but now and then one that is just near, just too far, or anywhere. */
static int64_t next_id(int64_t last, uint64_t *seed) {
  const int64_t leaps[] = {last + UINT16_MAX - 1000,
                           last + UINT16_MAX + 1,
                           last - 1,
                           UINT32_MAX,
                           -5,
                           (int64_t)dk_test_random(seed) / 2,
                           1};
  const size_t draw = dk_test_random_below(seed, 2000);
  return draw < DK_LENGTH(leaps) ? leaps[draw] : last + 1;
}

static void ids_of_every_size_read_back(void) {
  DK_AUTO_INDEX *index = dk_index_new(0, nullptr);
  DK_AUTO_FREE int64_t *ids = dk_allocate(KEYS, sizeof *ids);
  uint64_t seed = 1;
  char text[128];
  for (size_t i = 0; i < KEYS; i++) {
    ids[i] = next_id(i == 0 ? 0 : ids[i - 1], &seed);
    const dk_bytes key = key_of(i, text);
    dk_index_put(index, &key, &ids[i], 1);
  }
  for (size_t i = 0; i < KEYS + 1000; i++) {
    const dk_bytes key = key_of(i, text);
    int64_t id = 0;
    dk_index_find(index, &key, 1, DK_VIEW_PENDING, &id);
    EXPECT_EQUAL(id, i < KEYS ? ids[i] : DK_NO_ID);
  }
}

static int64_t published_id(dk_index *index, dk_bytes key) {
  int64_t id = 0;
  dk_index_find(index, &key, 1, DK_VIEW_DURABLE, &id);
  return id;
}

static void readers_see_each_change_only_once_it_is_published(void) {
  DK_AUTO_INDEX *index = dk_index_new(0, nullptr);
  const dk_bytes key = dk_bytes_of_string("oak");
  const int64_t ids[] = {1, DK_UNBOUND_ID, 1, INT64_MAX - 1, DK_UNBOUND_ID, 7};
  uint64_t positions[DK_LENGTH(ids)];
  for (size_t i = 0; i < DK_LENGTH(ids); i++) {
    if (ids[i] == 7) {
      dk_index_assign(index, &key, 1, &(int64_t){6}, &(int64_t){DK_NO_ID});
    } else {
      dk_index_put(index, &key, &ids[i], 1);
    }
    positions[i] = dk_index_position(index);
  }
  EXPECT_EQUAL(published_id(index, key), DK_NO_ID);
  for (size_t i = 0; i < DK_LENGTH(ids); i++) {
    dk_index_publish(index, positions[i]);
    EXPECT_EQUAL(published_id(index, key), ids[i]);
  }
}

DK_TEST_MAIN(DK_TEST(ids_of_every_size_read_back),
             DK_TEST(readers_see_each_change_only_once_it_is_published))
