/* Writes the events of base/log.h to stderr, one line each. */
#pragma once

typedef enum {
  DK_LOG_AS_TEXT,
  DK_LOG_AS_JSON,
} dk_log_format;

/* Before any thread starts. */
void dk_log_lines_start(dk_log_format format);
