/* An .xlsx workbook of one sheet. Its cells are typed, so text stays text: no CSV can keep a
 * spreadsheet from taking 0042 for a number, or =A1 for a formula. It is built in $TMPDIR. */
#pragma once

#include "ops/files/output.h"

typedef struct dk_workbook dk_workbook;

/* `*workbook` is to be closed even after a failure. */
dk_status dk_workbook_open(dk_workbook **workbook, dk_error *error);
/* Rows and columns count from 0, and rows come in order. Past a sheet's limits: DK_TOO_LARGE. */
dk_status dk_workbook_put_text(dk_workbook *workbook, uint64_t row, size_t column, dk_bytes text,
                               dk_error *error);
dk_status dk_workbook_put_number(dk_workbook *workbook, uint64_t row, size_t column, double number,
                                 bool is_whole, dk_error *error);
/* Once. */
dk_status dk_workbook_save(dk_workbook *workbook, dk_output *output, dk_error *error);
/* Takes NULL. */
void dk_workbook_close(dk_workbook *workbook);
