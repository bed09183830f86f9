#include "ops/command/progress.h"

#include "base/clock.h"
#include "ops/command/report.h"

#include <stdio.h>
#include <unistd.h>

enum {
  BAR_WIDTH = 30
};
constexpr int64_t FIRST_DELAY = 300 * DK_MILLISECOND;
constexpr int64_t REDRAW_DELAY = 100 * DK_MILLISECOND;
#define ERASE_LINE "\r\033[K"

static int64_t next_draw;
static bool is_drawn;

static void draw(const char *activity, uint64_t rows, uint64_t done, uint64_t total) {
  char bar[BAR_WIDTH + 16] = "";
  if (total > 0) {
    const int percent = (int)(100.0 * (double)DK_MIN(done, total) / (double)total);
    snprintf(bar, sizeof bar, "[%-*.*s] %3d%% ", BAR_WIDTH, BAR_WIDTH * percent / 100,
             "##############################", percent);
  }
  fprintf(stderr, ERASE_LINE "%s %s%s rows", activity, bar, dk_grouped((int64_t)rows).text);
  is_drawn = true;
}

void dk_progress_show(const char *activity, uint64_t rows, uint64_t done, uint64_t total) {
  const int64_t now = dk_steady_micros();
  if (next_draw == 0) {
    next_draw = isatty(STDERR_FILENO) ? now + FIRST_DELAY : INT64_MAX;
  }
  if (now >= next_draw) {
    draw(activity, rows, done, total);
    next_draw = now + REDRAW_DELAY;
  }
}

void dk_progress_yield_to(const char *path) {
  if ((path == nullptr || strcmp(path, "-") == 0) && isatty(STDOUT_FILENO)) {
    next_draw = INT64_MAX;
  }
}

void dk_progress_clear(void) {
  if (is_drawn) {
    fputs(ERASE_LINE, stderr);
    is_drawn = false;
  }
}
