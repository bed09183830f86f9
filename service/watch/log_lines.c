#include "service/watch/log_lines.h"

#include "base/log.h"
#include "base/thread.h"

#include <jansson.h>
#include <stdio.h>

/* Strangers can cause warnings, so they must not be able to fill a disk with them. */
constexpr int MAX_WARNINGS_A_SECOND = 20;

static dk_log_format chosen_format;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Nothing in a message may end its line, steer a terminal or break JSON. */
static json_t *make_printable(const char *message) {
  DK_AUTO_FREE char *text = dk_copy_string(message);
  json_t *whole = json_string(message);
  for (char *each = text; *each != '\0'; each++) {
    const unsigned char byte = (unsigned char)*each;
    if (byte < ' ' || byte == 0x7f || (byte > 0x7f && whole == nullptr)) {
      *each = '?';
    }
  }
  json_decref(whole);
  return json_string(text);
}

static void write_line(dk_log_level level, const char *event, const char *message) {
  static const char *const levels[] = {"info", "warning", "error"};
  const struct timespec now = dk_timespec(dk_wall_micros());
  char stamp[40];
  const size_t size = strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){}));
  snprintf(stamp + size, sizeof stamp - size, ".%03ldZ", now.tv_nsec / 1000000);
  json_t *printable = make_printable(message);
  if (chosen_format == DK_LOG_AS_TEXT) {
    fprintf(stderr, "%s %s %s %s\n", stamp, levels[level], event, json_string_value(printable));
  } else {
    json_t *object = json_pack("{ss ss ss sO}", "time", stamp, "level", levels[level], "event",
                               event, "message", printable);
    DK_AUTO_FREE char *line = json_dumps(object, JSON_COMPACT);
    fprintf(stderr, "%s\n", line);
    json_decref(object);
  }
  json_decref(printable);
}

static void take_event(dk_log_level level, const char *event, const char *message) {
  static int64_t second;
  static size_t warnings;
  DK_LOCK(&mutex);
  if (level == DK_LOG_WARNING) {
    const int64_t now = dk_steady_micros() / DK_SECOND;
    warnings = now == second ? warnings + 1 : 1;
    second = now;
    if (warnings == MAX_WARNINGS_A_SECOND + 1) {
      write_line(level, "log_throttled", "further warnings in this second are left out");
    }
    if (warnings > MAX_WARNINGS_A_SECOND) {
      return;
    }
  }
  write_line(level, event, message);
}

void dk_log_lines_start(dk_log_format format) {
  chosen_format = format;
  dk_log_set_sink(take_event);
}
