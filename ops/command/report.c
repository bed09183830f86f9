#include "ops/command/report.h"

#include "ops/command/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

int dk_wants_json;

void dk_report_json(json_t *value) {
  DK_ASSERT(value != nullptr);
  dk_progress_clear();
  json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY);
  putchar('\n');
  json_decref(value);
}

void dk_report_summary(const char *format, ...) {
  dk_progress_clear();
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
}

dk_figure dk_grouped(int64_t number) {
  char digits[24];
  const int count = snprintf(digits, sizeof digits, "%" PRId64, number);
  dk_figure figure = {};
  char *out = figure.text;
  for (int i = 0; i < count; i++) {
    if (i > (number < 0) && (count - i) % 3 == 0) {
      *out++ = ',';
    }
    *out++ = digits[i];
  }
  return figure;
}

dk_figure dk_sized(uint64_t bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  double amount = (double)bytes;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < DK_LENGTH(units); unit++) {
    amount /= 1024;
  }
  dk_figure figure;
  snprintf(figure.text, sizeof figure.text, "%.*f %s", unit > 0, amount, units[unit]);
  return figure;
}

dk_figure dk_counted(uint64_t count, const char *noun) {
  dk_figure figure;
  snprintf(figure.text, sizeof figure.text, "%s %s%s", dk_grouped((int64_t)count).text, noun,
           count == 1 ? "" : "s");
  return figure;
}

void dk_report_table(const char *alignment, const char *text) {
  const size_t column_count = strlen(alignment);
  DK_AUTO_FREE int *widths = dk_allocate(column_count, sizeof *widths);
  dk_progress_clear();
  for (int pass = 0; pass < 2; pass++) {
    size_t column = 0;
    for (const char *cell = text; *cell != '\0';) {
      const int size = (int)strcspn(cell, "\t\n");
      const bool is_last = cell[size] != '\t';
      DK_ASSERT(column < column_count && cell[size] != '\0');
      widths[column] = DK_MAX(widths[column], size);
      if (pass == 1) {
        const int left_width = is_last ? 0 : -widths[column];
        printf("%*.*s%s", alignment[column] == 'r' ? widths[column] : left_width, size, cell,
               is_last ? "\n" : "  ");
      }
      column = is_last ? 0 : column + 1;
      cell += size + 1;
    }
  }
}
