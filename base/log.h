/* Events for operators. A message never holds a key, an attribute or a token. */
#pragma once

#include "base/error.h"

typedef enum {
  DK_LOG_INFO,
  DK_LOG_WARNING,
  DK_LOG_ERROR,
} dk_log_level;

typedef void dk_log_sink(dk_log_level level, const char *event, const char *message);

/* Before any thread starts. Without a sink, events are dropped. */
void dk_log_set_sink(dk_log_sink *sink);
/* `event` is a fixed word such as "writes_stopped". */
void dk_log(dk_log_level level, const char *event, const char *format, ...) DK_PRINTF(3);
