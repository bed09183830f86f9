/* The times of a dimension's larger loads. Each list is of int64_t, in rising order. */
#pragma once

#include "keystore/mutation.h"

typedef struct {
  dk_buffer full; /* loads that closed the members they left out */
  /* Loads that named most members at one time. Observations refer to this list, so that a member
   * which is in each of them takes no room for it. It grows only at its end. */
  dk_buffer broad;
} dk_load_times;

#define DK_AUTO_LOAD_TIMES DK_CLEANUP(dk_load_times_free) dk_load_times

dk_status dk_load_times_read(dk_load_times *times, dk_cursor *cursor, uint32_t entry_number,
                             dk_error *error);
void dk_load_times_free(dk_load_times *times);

/* Adds `time` in memory alone, and says whether it is new. */
bool dk_load_times_note_full(dk_load_times *times, int64_t time);
/* Each adds and writes `time`, unless it is there or, for a broad one, comes too late. */
void dk_load_times_add_full(dk_load_times *times, dk_mutation *mutation, uint32_t entry_number,
                            int64_t time);
void dk_load_times_add_broad(dk_load_times *times, dk_mutation *mutation, uint32_t entry_number,
                             int64_t time);

/* The first full load that is later than `time`, or DK_FOREVER. */
int64_t dk_full_load_after(const dk_load_times *times, int64_t time);
/* The last broad load before `time`. DK_BEGINNING if there is none, or if a load to come may yet be
 * that one. */
int64_t dk_broad_load_before(const dk_load_times *times, int64_t time);
