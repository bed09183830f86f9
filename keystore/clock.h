/* The store's clock, which says what `now` is.
 *
 * It is the machine's, but never before a load that was timed `now`. A small step of the machine's
 * clock is survived so. After a large one nobody can tell which reading was right, and whatever
 * would be dated by it is refused. */
#pragma once

#include "base/thread.h"
#include "keystore/keystore.h"

constexpr int64_t DK_CLOCK_TOLERANCE = 3600 * DK_SECOND;

typedef struct {
  int64_t boot_micros; /* when the machine started, by its clock as it was when the store opened */

  pthread_mutex_t mutex; /* guards the rest */
  bool has_read_loads;
  /* Of the latest load that was timed `now` in a dimension with history. */
  int64_t last_load_micros;
  uint32_t last_load_entry; /* 0 for none */
} dk_clock;

void dk_clock_init(dk_clock *clock);
/* For when the databases are read again from disk. */
void dk_clock_forget_loads(dk_clock *clock);
/* Once a load that was timed `now` has its time on disk. */
void dk_clock_note_load(dk_clock *clock, uint32_t entry_number, int64_t micros);

/* Refuses if the machine's clock has been set far forward or back since the store was opened. */
dk_status dk_clock_check_steady(const dk_clock *clock, dk_error *error);
dk_status dk_clock_now(dk_keystore *keystore, int64_t *micros, dk_error *error);
