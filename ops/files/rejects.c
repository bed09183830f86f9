#include "ops/files/rejects.h"

#include <inttypes.h>

dk_status dk_rejects_open(dk_rejects *rejects, const char *path, dk_error *error) {
  if (path == nullptr) {
    return DK_OK;
  }
  DK_TRY(dk_output_open(path, 0666, &rejects->output, error));
  return dk_output_write(rejects->output, dk_bytes_of_string("line,cause,row\n"), error);
}

void dk_rejects_add(dk_rejects *rejects, const dk_csv_block *block, size_t row, const char *cause) {
  *DK_BUFFER_PUSH(&rejects->refused, dk_bad_row) = (dk_bad_row){dk_csv_row_text(block, row), cause};
}

static int compare_places(const void *a, const void *b) {
  const uint8_t *first = ((const dk_bad_row *)a)->text.data;
  const uint8_t *second = ((const dk_bad_row *)b)->text.data;
  return (first > second) - (first < second);
}

dk_status dk_rejects_write(dk_rejects *rejects, const dk_csv_block *block, dk_error *error) {
  dk_buffer_put(&rejects->refused, dk_buffer_bytes(&block->bad_rows));
  dk_bad_row *rows = DK_BUFFER_ITEMS(&rejects->refused, dk_bad_row);
  const size_t count = DK_BUFFER_COUNT(&rejects->refused, dk_bad_row);
  rejects->refused.size = 0;
  rejects->count += count;
  if (count == 0 || rejects->output == nullptr) {
    return DK_OK;
  }
  qsort(rows, count, sizeof *rows, compare_places);
  dk_buffer *out = &rejects->text;
  out->size = 0;
  uint64_t line = block->first_line;
  const uint8_t *counted = block->text.data;
  for (size_t i = 0; i < count; i++) {
    line += dk_count_lines(dk_bytes_of(counted, (size_t)(rows[i].text.data - counted)));
    counted = rows[i].text.data;
    dk_buffer_printf(out, "%" PRIu64 ",", line);
    dk_field_quote(',', dk_bytes_of_string(rows[i].cause), out);
    dk_buffer_put_byte(out, ',');
    dk_field_quote(',', rows[i].text, out);
    dk_buffer_put_byte(out, '\n');
  }
  return dk_output_write(rejects->output, dk_buffer_bytes(out), error);
}

dk_status dk_rejects_commit(dk_rejects *rejects, dk_error *error) {
  return rejects->output == nullptr ? DK_OK : dk_output_commit(rejects->output, error);
}

void dk_rejects_close(dk_rejects *rejects) {
  dk_output_close(&rejects->output);
  dk_buffer_free(&rejects->text);
  dk_buffer_free(&rejects->refused);
}
