#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static dk_log_sink *current_sink;

void dk_log_set_sink(dk_log_sink *sink) {
  current_sink = sink;
}

void dk_log(dk_log_level level, const char *event, const char *format, ...) {
  if (current_sink == nullptr) {
    return;
  }
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  current_sink(level, event, message);
}
