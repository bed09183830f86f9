/* libxlsxwriter passes each part of a workbook through a temporary file, and does not notice when a
 * write to that fails. So the workbook is read back. */
#pragma once

#include <stdint.h>

/* Whether every part reaches its closing tag, and the sheet is larger than its rows alone. */
bool dk_workbook_is_whole(const char *path, uint64_t row_bytes);
