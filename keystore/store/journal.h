/* The format of LevelDB's logs and of its MANIFEST: records, cut into checksummed fragments that
 * fill blocks of 32 KiB.
 *
 * LevelDB's own reader passes over some damage in silence, cannot tell other damage from a write
 * that power loss tore, and in a repair checks no checksum. This one says what it found. */
#pragma once

#include "base/buffer.h"

/* Set `file`, and leave the rest zero. */
typedef struct {
  dk_bytes file;
  dk_buffer record;
  size_t position;
  size_t sound_bytes; /* whole records reach from the start to here */
  bool broken;        /* a fragment was bad, */
  size_t broken_at;   /* the first one here, */
  bool went_on;       /* and a later write had begun */
} dk_journal;

#define DK_AUTO_JOURNAL DK_CLEANUP(dk_journal_free) dk_journal

/* Reads the next whole record into `record`, stepping over damage. False at the end. */
bool dk_journal_next(dk_journal *journal);
void dk_journal_free(dk_journal *journal);

typedef enum {
  DK_JOURNAL_WHOLE,
  /* Its last write is cut short or has blank sectors, as one that was never synced may be. */
  DK_JOURNAL_TORN,
  DK_JOURNAL_DAMAGED,
} dk_journal_state;

/* Reads on to the end, and judges the whole file. */
dk_journal_state dk_journal_finish(dk_journal *journal);

/* Adds a record to the contents of a file. */
void dk_journal_append(dk_buffer *file, dk_bytes record);
