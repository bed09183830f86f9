/* Failing, and passing a failure up with more context. */
#pragma once

#include <dimkey/types.h>

#define DK_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function unless `call` gives DK_OK. */
#define DK_TRY(call)                                                                               \
  do {                                                                                             \
    const dk_status try_status = (call);                                                           \
    if (try_status != DK_OK) {                                                                     \
      return try_status;                                                                           \
    }                                                                                              \
  } while (0)

/* For our own bugs, in every build. Bad input gets an error instead. */
#define DK_ASSERT(condition) ((condition) ? (void)0 : dk_bug(__FILE__, __LINE__, #condition))

/* Fills in `error` and gives `status`. A macro, so that compilers see that it is not DK_OK. */
#define dk_fail(error, status, ...) (dk_error_set(error, status, __VA_ARGS__), (status))

/* Gives the status of the errno value `number` and ends the message with its description. */
dk_status dk_fail_errno(dk_error *error, int number, const char *format, ...) DK_PRINTF(3);

/* Puts "context: " before the message, and returns the error's status. */
dk_status dk_error_wrap(dk_error *error, const char *format, ...) DK_PRINTF(2);

void dk_error_set(dk_error *error, dk_status status, const char *format, ...) DK_PRINTF(3);
[[noreturn]] void dk_bug(const char *file, int line, const char *condition);

/* A user's bytes made fit for a message: in double quotes, shortened, in printable ASCII or valid
 * UTF-8. Pass `dk_quote(bytes).text` straight to a format. */
typedef struct {
  char text[200];
} dk_quoted;
dk_quoted dk_quote(dk_bytes bytes);
