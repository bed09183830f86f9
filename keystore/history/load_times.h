/* The times of a dimension's larger loads.
 *
 * The recent ones lie in one record, which each such load reads and writes again. So that it stays
 * small, the older ones are moved to an archive of numbered pages, which never change. */
#pragma once

#include "keystore/mutation.h"

/* Each list is of int64_t, in rising order. */
typedef struct {
  dk_buffer full; /* loads that closed the members they left out */
  /* Loads that named most members at one time. Observations refer to this list, so that a member
   * which is in each of them takes no room for it. It grows only at its end. */
  dk_buffer broad;
} dk_time_lists;

typedef struct {
  dk_time_lists recent;
  struct dk_time_archive *archive; /* NULL while there is none */
} dk_load_times;

#define DK_AUTO_LOAD_TIMES DK_CLEANUP(dk_load_times_free) dk_load_times

/* Reads them all. */
dk_status dk_load_times_read(dk_load_times *times, dk_cursor *cursor, uint32_t entry_number,
                             dk_error *error);
/* Leaves the archive until a question reaches back to it. Reading it may then fail, so call
 * dk_load_times_check before acting on any answer. */
dk_status dk_load_times_read_recent(dk_load_times *times, dk_cursor *cursor, uint32_t entry_number,
                                    dk_error *error);
dk_status dk_load_times_check(const dk_load_times *times, dk_error *error);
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

/* Whether the recent times have become too many. */
bool dk_load_times_need_archiving(const dk_load_times *times);
/* Writes all but the latest few to a new page. Ask `times` nothing afterwards. */
void dk_load_times_archive(dk_load_times *times, dk_batch *batch, uint32_t entry_number);
/* Has that done by a mutation, if it is needed. Call it before a load that adds a time. */
dk_status dk_load_times_archive_if_needed(dk_keystore *keystore, uint32_t entry_number,
                                          dk_error *error);
/* For a repair: gives up an archive that cannot be read whole, and says so in `*lost`. With a gap
 * in it, observations would be read with wrong times. */
dk_status dk_load_times_mend(dk_db *db, uint32_t entry_number, bool *lost, dk_error *error);
