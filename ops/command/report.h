/* What commands tell people and programs: JSON, aligned tables, and the summary line. */
#pragma once

#include "base/buffer.h"
#include "ops/command/command.h"

#include <jansson.h>

/* Set by DK_OPTION_JSON. */
extern int dk_wants_json;
#define DK_OPTION_JSON DK_OPTION_FLAG("json", &dk_wants_json, "report as JSON")

/* Prints `value` to stdout, and releases it. */
void dk_report_json(json_t *value);

/* Prints a line to stderr, in the place of the progress bar. */
void dk_report_summary(const char *format, ...) DK_PRINTF(1);

/* Pass `dk_grouped(number).text` straight to a format. */
typedef struct {
  char text[64];
} dk_figure;
dk_figure dk_grouped(int64_t number);                   /* 1,234,567 */
dk_figure dk_sized(uint64_t bytes);                     /* 1.2 MiB */
dk_figure dk_counted(uint64_t count, const char *noun); /* 1 row, 1,234 rows */

/* Prints `text`, whose cells end in a tab or a newline, to stdout in aligned columns. `alignment`
 * has a letter for each column: `l` for left, `r` for right. */
void dk_report_table(const char *alignment, const char *text);
