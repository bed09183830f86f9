#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/utf8.h>

/* A message that was cut short must still be UTF-8, or clients cannot parse it. */
static void drop_partial_character(char *message) {
  int32_t size = (int32_t)strlen(message);
  const uint8_t *bytes = (const uint8_t *)message;
  U8_TRUNCATE_IF_INCOMPLETE(bytes, 0, size);
  message[size] = '\0';
}

static void write_message(dk_error *error, const char *format, va_list arguments,
                          const char *cause) {
  char message[sizeof error->message];
  const size_t size = (size_t)vsnprintf(message, sizeof message, format, arguments);
  if (cause[0] != '\0' && size < sizeof message) {
    snprintf(message + size, sizeof message - size, ": %s", cause);
  }
  drop_partial_character(message);
  memcpy(error->message, message, strlen(message) + 1);
}

void dk_error_set(dk_error *error, dk_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_message(error, format, arguments, "");
  va_end(arguments);
  error->status = status;
  error->row = 0;
}

dk_status dk_fail_errno(dk_error *error, int number, const char *format, ...) {
  char description[128];
  va_list arguments;
  va_start(arguments, format);
  write_message(error, format, arguments, strerror_r(number, description, sizeof description));
  va_end(arguments);
  error->status = number == ENOSPC || number == EDQUOT ? DK_DISK_FULL : DK_IO;
  error->row = 0;
  return error->status;
}

dk_status dk_error_wrap(dk_error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_message(error, format, arguments, error->message);
  va_end(arguments);
  return error->status;
}

void dk_bug(const char *file, int line, const char *condition) {
  fprintf(stderr, "dimkey: bug at %s:%d: expected %s\n", file, line, condition);
  abort();
}

static bool is_printable(UChar32 character) {
  return character >= 0xa0 || (character >= ' ' && character < 0x7f);
}

dk_quoted dk_quote(dk_bytes bytes) {
  dk_quoted quoted = {.text = "\""};
  const size_t room = sizeof quoted.text - sizeof "\\x00\"...";
  const int32_t size = (int32_t)(bytes.size < 2 * room ? bytes.size : 2 * room);
  size_t written = 1;
  int32_t position = 0;
  while (position < size && written < room) {
    const int32_t start = position;
    UChar32 character = 0;
    U8_NEXT(bytes.data, position, size, character);
    if (is_printable(character)) {
      memcpy(quoted.text + written, bytes.data + start, (size_t)(position - start));
      written += (size_t)(position - start);
    } else {
      position = start + 1;
      written += (size_t)sprintf(quoted.text + written, "\\x%02x", bytes.data[start]);
    }
  }
  sprintf(quoted.text + written, "\"%s", position < size ? "..." : "");
  return quoted;
}
