/* Small indexes are unloaded and loaded again under readers, writers and a verify. */
#include "keystore/dimension/members.h"
#include "keystore/maintenance/verify.h"
#include "tests/support/store.h"

#include <stdio.h>

constexpr int KEYS = 400;

static dk_keystore *keystore;
static dk_entry *dimension;
static atomic_int created; /* key N has id N */
static atomic_int wrong_answers;
static atomic_int unloads;

static void expect_own_id(const char *(*call)(dk_keystore *, dk_entry *, const char *), int key) {
  char text[16];
  snprintf(text, sizeof text, "%d", key);
  wrong_answers += strcmp(call(keystore, dimension, text), text) != 0;
}

static void *keep_reading(void *unused) {
  while (created < KEYS) {
    expect_own_id(dk_test_lookup, created);
    expect_own_id(dk_test_assign, 1);
  }
  return unused;
}

static void *keep_verifying(void *unused) {
  while (created < KEYS) {
    DK_AUTO_FINDINGS findings = {};
    wrong_answers += dk_verify(keystore, &findings, &dk_test_error) != DK_OK;
    wrong_answers += findings.problems > 0;
  }
  return unused;
}

static void *keep_unloading(void *unused) {
  while (created < KEYS) {
    dk_transaction turn;
    DK_ASSERT(dk_transaction_begin(keystore->committer, &turn, &dk_test_error) == DK_OK);
    DK_ASSERT(dk_transaction_settle(&turn, &dk_test_error) == DK_OK);
    unloads += dk_members_of(dimension)->index != nullptr;
    dk_members_unload(dimension);
    dk_transaction_end(&turn, DK_END_DISCARD);
    /* Now and then it comes back as a partial index. */
    if (unloads % 64 == 0) {
      wrong_answers += dk_members_spill(keystore, dimension, &dk_test_error) != DK_OK;
    }
    dk_sleep_micros(100);
  }
  return unused;
}

static void keys_keep_their_ids(void) {
  keystore = dk_test_open(dk_test_folder(), 0);
  dimension = dk_test_dimension(keystore, "number");
  expect_own_id(dk_test_assign, ++created);
  const pthread_t threads[] = {dk_thread_start("reader", keep_reading, nullptr),
                               dk_thread_start("verifier", keep_verifying, nullptr),
                               dk_thread_start("unloader", keep_unloading, nullptr)};
  for (; created < KEYS; created++) {
    expect_own_id(dk_test_assign, created + 1);
  }
  for (size_t i = 0; i < DK_LENGTH(threads); i++) {
    pthread_join(threads[i], nullptr);
  }
  EXPECT_EQUAL(wrong_answers, 0);
  EXPECT(unloads > 0);
  dk_members_unload(dimension);
  EXPECT_EQUAL(keystore->budget.index_bytes, 0);
  dk_test_close(keystore);
}

DK_TEST_MAIN(DK_TEST(keys_keep_their_ids))
