/* What every unit test needs. A file ends with DK_TEST_MAIN(DK_TEST(first), DK_TEST(second)). */
#pragma once

#include "base/buffer.h"

#include <CUnit/Basic.h>

typedef struct {
  const char *name;
  void (*run)(void);
} dk_test;

#define DK_TEST(function) {#function, function}

/* With an argument, the program runs only the tests whose names contain it. */
#define DK_TEST_MAIN(...)                                                                          \
  int main(int argc, char **argv) {                                                                \
    static const dk_test tests[] = {__VA_ARGS__};                                                  \
    return dk_test_run(tests, DK_LENGTH(tests), argc > 1 ? argv[1] : "");                          \
  }

int dk_test_run(const dk_test *tests, size_t count, const char *filter);

/* For the calls that the next two macros check. */
extern thread_local dk_error dk_test_error;

/* Each ends the test unless it holds. Main thread only. */
#define EXPECT(condition) ((condition) ? (void)0 : dk_test_fail(__FILE__, __LINE__, #condition))
#define EXPECT_EQUAL(actual, expected)                                                             \
  dk_test_expect_equal((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)
#define EXPECT_TEXT(actual, expected) dk_test_expect_text(actual, expected, __FILE__, __LINE__)
#define EXPECT_OK(call) EXPECT_ERROR(call, DK_OK, "")
/* `fragment` must occur in dk_test_error's message. */
#define EXPECT_ERROR(call, status, fragment)                                                       \
  dk_test_expect_status(call, status, fragment, __FILE__, __LINE__)

[[noreturn]] void dk_test_fail(const char *file, int line, const char *message);
void dk_test_expect_equal(int64_t actual, int64_t expected, const char *what, const char *file,
                          int line);
void dk_test_expect_text(const char *actual, const char *expected, const char *file, int line);
void dk_test_expect_status(dk_status actual, dk_status expected, const char *fragment,
                           const char *file, int line);

/* A new empty folder, removed when the program ends. The text lasts as long. */
const char *dk_test_folder(void);

/* The next number of a repeatable series, and one below `bound`. */
uint64_t dk_test_random(uint64_t *seed);
size_t dk_test_random_below(uint64_t *seed, size_t bound);
