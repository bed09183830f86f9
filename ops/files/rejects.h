/* The file of rows that were set aside: CSV with the columns line, cause and row, the last being
 * the row as it came. One thread at a time. */
#pragma once

#include "ops/files/csv.h"
#include "ops/files/output.h"

/* Zeroed, it only counts. */
typedef struct {
  dk_output *output;
  uint64_t count;
  dk_buffer text;
  dk_buffer refused; /* dk_bad_row, of the block in hand */
} dk_rejects;

#define DK_AUTO_REJECTS DK_CLEANUP(dk_rejects_close) dk_rejects

/* With a NULL path, nothing is written. */
dk_status dk_rejects_open(dk_rejects *rejects, const char *path, dk_error *error);
/* Notes a good row of the block that the store refused. Give them in order. `cause` is borrowed
 * until dk_rejects_write. */
void dk_rejects_add(dk_rejects *rejects, const dk_csv_block *block, size_t row, const char *cause);
/* Writes those and the block's own bad rows, in order of line. */
dk_status dk_rejects_write(dk_rejects *rejects, const dk_csv_block *block, dk_error *error);
dk_status dk_rejects_commit(dk_rejects *rejects, dk_error *error);
void dk_rejects_close(dk_rejects *rejects);
