#include "tests/support/unit.h"

#include "base/arena.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

thread_local dk_error dk_test_error;

static char scratch_root[] = "/tmp/dimkey-test-XXXXXX";
static dk_arena folder_names;

void dk_test_fail(const char *file, int line, const char *message) {
  CU_assertImplementation(CU_FALSE, (unsigned)line, message, file, "", CU_TRUE);
  abort();
}

static void check(bool holds, const char *file, int line, const char *message) {
  CU_assertImplementation(holds, (unsigned)line, message, file, "", CU_TRUE);
}

void dk_test_expect_equal(int64_t actual, int64_t expected, const char *what, const char *file,
                          int line) {
  char message[400] = "";
  if (actual != expected) {
    snprintf(message, sizeof message, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
  }
  check(actual == expected, file, line, message);
}

void dk_test_expect_text(const char *actual, const char *expected, const char *file, int line) {
  char message[4000];
  snprintf(message, sizeof message, "got <%s>, not <%s>", actual, expected);
  check(strcmp(actual, expected) == 0, file, line, message);
}

void dk_test_expect_status(dk_status actual, dk_status expected, const char *fragment,
                           const char *file, int line) {
  const char *got = actual == DK_OK ? "" : dk_test_error.message;
  char message[1400];
  snprintf(message, sizeof message, "got status %d <%s>, not %d <%s>", actual, got, expected,
           fragment);
  check(actual == expected && strstr(got, fragment) != nullptr, file, line, message);
}

const char *dk_test_folder(void) {
  DK_AUTO_FREE char *path = dk_format("%s/XXXXXX", scratch_root);
  EXPECT(mkdtemp(path) != nullptr);
  return dk_arena_copy_string(&folder_names, path);
}

uint64_t dk_test_random(uint64_t *seed) {
  *seed += 0x9e3779b97f4a7c15U;
  const __uint128_t product = (__uint128_t)*seed * (*seed ^ 0xd1b54a32d192ed03U);
  return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

size_t dk_test_random_below(uint64_t *seed, size_t bound) {
  return dk_test_random(seed) % bound;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status;
  (void)kind;
  (void)walk;
  return remove(path);
}

int dk_test_run(const dk_test *tests, size_t count, const char *filter) {
  DK_ASSERT(mkdtemp(scratch_root) != nullptr && CU_initialize_registry() == CUE_SUCCESS);
  CU_pSuite suite = CU_add_suite("dimkey", nullptr, nullptr);
  for (size_t i = 0; i < count; i++) {
    if (strstr(tests[i].name, filter) != nullptr) {
      CU_add_test(suite, tests[i].name, tests[i].run);
    }
  }
  CU_basic_set_mode(CU_BRM_VERBOSE);
  CU_basic_run_tests();
  const bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_tests_run() > 0;
  CU_cleanup_registry();
  nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  return passed ? 0 : 1;
}
