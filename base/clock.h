/* Time, in microseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

constexpr int64_t DK_MILLISECOND = 1000;
constexpr int64_t DK_SECOND = 1000 * DK_MILLISECOND;

static inline int64_t dk_clock_read(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * DK_SECOND + now.tv_nsec / 1000;
}

/* Since 1970. */
static inline int64_t dk_wall_micros(void) {
  return dk_clock_read(CLOCK_REALTIME);
}

/* For deadlines and durations. */
static inline int64_t dk_steady_micros(void) {
  return dk_clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec dk_timespec(int64_t micros) {
  return (struct timespec){.tv_sec = micros / DK_SECOND, .tv_nsec = micros % DK_SECOND * 1000};
}

static inline void dk_sleep_micros(int64_t micros) {
  const struct timespec duration = dk_timespec(micros);
  nanosleep(&duration, nullptr);
}
