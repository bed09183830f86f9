#include "ops/files/rows_writer.h"

#include "keystore/codec/value.h"
#include "ops/files/digits.h"
#include "ops/files/output.h"
#include "ops/files/scanner.h"
#include "ops/files/workbook.h"

#include <math.h>

struct dk_rows_writer {
  dk_rows_format format;
  dk_output *output;
  dk_workbook *workbook;
  size_t column_count;
  dk_column_builder labels; /* for JSON, what comes before each value */
  uint64_t rows;
  dk_buffer text;
  dk_buffer scratch;
};

static dk_bytes cell_text(const dk_column *column, size_t row, dk_buffer *scratch) {
  if (column->type == DK_TEXT) {
    return dk_column_bytes(column, row);
  }
  scratch->size = 0;
  dk_column_format(column, row, scratch);
  return dk_buffer_bytes(scratch);
}

static void put_integer(int64_t number, dk_buffer *out) {
  const uint8_t *end = dk_write_digits(dk_buffer_reserve(out, DK_DIGITS_MAX_BYTES), number);
  out->size = (size_t)(end - out->data);
}

void dk_cell_to_csv(const dk_column *column, size_t row, uint8_t delimiter, dk_buffer *scratch,
                    dk_buffer *out) {
  if (dk_column_is_null(column, row)) {
    return;
  }
  if (column->type == DK_INT64) {
    put_integer(dk_column_integer(column, row), out);
  } else {
    dk_field_quote(delimiter, cell_text(column, row, scratch), out);
  }
}

/* Jansson would allocate twice for each value. */
static void put_json_string(dk_bytes text, dk_buffer *out) {
  dk_buffer_put_byte(out, '"');
  size_t start = 0;
  for (size_t i = 0; i < text.size; i++) {
    const uint8_t byte = text.data[i];
    if (byte < ' ' || byte == '"' || byte == '\\') {
      dk_buffer_put(out, dk_bytes_of(text.data + start, i - start));
      dk_buffer_printf(out, byte < ' ' ? "\\u%04x" : "\\%c", byte);
      start = i + 1;
    }
  }
  dk_buffer_put(out, start == 0 ? text : dk_bytes_after(text, start));
  dk_buffer_put_byte(out, '"');
}

static void cell_to_json(const dk_column *column, size_t row, dk_buffer *scratch, dk_buffer *out) {
  if (dk_column_is_null(column, row)) {
    dk_buffer_put(out, dk_bytes_of_string("null"));
  } else if (column->type == DK_INT64) {
    put_integer(dk_column_integer(column, row), out);
  } else if (column->type == DK_BOOL ||
             (column->type == DK_FLOAT64 && isfinite(dk_column_real(column, row)))) {
    dk_column_format(column, row, out);
  } else {
    put_json_string(cell_text(column, row, scratch), out);
  }
}

static void put_csv_row(dk_rows_writer *writer, const dk_column *columns, size_t row) {
  for (size_t i = 0; i < writer->column_count; i++) {
    dk_cell_to_csv(&columns[i], row, ',', &writer->scratch, &writer->text);
    dk_buffer_put_byte(&writer->text, i + 1 < writer->column_count ? ',' : '\n');
  }
}

static void put_json_row(dk_rows_writer *writer, const dk_column *columns, size_t row) {
  const bool is_listed = writer->format == DK_ROWS_JSON;
  const dk_column labels = dk_column_builder_view(&writer->labels);
  if (is_listed) {
    dk_buffer_put(&writer->text, dk_bytes_of_string(writer->rows + row == 0 ? "[\n" : ",\n"));
  }
  for (size_t i = 0; i < writer->column_count; i++) {
    dk_buffer_put(&writer->text, dk_column_bytes(&labels, i));
    cell_to_json(&columns[i], row, &writer->scratch, &writer->text);
  }
  dk_buffer_put(&writer->text, dk_bytes_of_string(is_listed ? "}" : "}\n"));
}

static dk_status flush(dk_rows_writer *writer, dk_error *error) {
  const dk_bytes text = dk_buffer_bytes(&writer->text);
  writer->text.size = 0;
  return dk_output_write(writer->output, text, error);
}

dk_status dk_rows_writer_open(const char *path, dk_rows_format format, dk_rows_writer **writer,
                              dk_error *error) {
  *writer = dk_allocate(1, sizeof **writer);
  (*writer)->format = format;
  if (dk_output_open(path, 0666, &(*writer)->output, error) != DK_OK ||
      (format == DK_ROWS_XLSX && dk_workbook_open(&(*writer)->workbook, error) != DK_OK)) {
    dk_rows_writer_close(writer);
    return error->status;
  }
  return DK_OK;
}

dk_status dk_rows_writer_begin(dk_rows_writer *writer, const char *const *names, size_t count,
                               dk_error *error) {
  writer->column_count = count;
  for (size_t i = 0; i < count; i++) {
    const dk_bytes name = dk_bytes_of_string(names[i]);
    if (writer->format == DK_ROWS_CSV) {
      dk_field_quote(',', name, &writer->text);
      dk_buffer_put_byte(&writer->text, i + 1 < count ? ',' : '\n');
    } else if (writer->format == DK_ROWS_XLSX) {
      DK_TRY(dk_workbook_put_text(writer->workbook, 0, i, name, error));
    } else {
      dk_buffer_put_byte(&writer->labels.data, i == 0 ? '{' : ',');
      put_json_string(name, &writer->labels.data);
      dk_column_add_bytes(&writer->labels, dk_bytes_of_string(":"));
    }
  }
  return DK_OK;
}

static dk_status put_sheet_cell(dk_rows_writer *writer, const dk_column *column, size_t index,
                                size_t row, dk_error *error) {
  const int64_t exact_limit = 1000000000000000; /* spreadsheets keep 15 digits */
  const uint64_t line = 1 + writer->rows + row;
  if (dk_column_is_null(column, row)) {
    return DK_OK;
  }
  if (column->type == DK_INT64 && dk_column_integer(column, row) > -exact_limit &&
      dk_column_integer(column, row) < exact_limit) {
    return dk_workbook_put_number(writer->workbook, line, index,
                                  (double)dk_column_integer(column, row), true, error);
  }
  if (column->type == DK_FLOAT64 && isfinite(dk_column_real(column, row))) {
    return dk_workbook_put_number(writer->workbook, line, index, dk_column_real(column, row), false,
                                  error);
  }
  return dk_workbook_put_text(writer->workbook, line, index,
                              cell_text(column, row, &writer->scratch), error);
}

dk_status dk_rows_writer_write(dk_rows_writer *writer, const dk_column *columns, size_t count,
                               dk_error *error) {
  if (count != writer->column_count) {
    return dk_fail(error, DK_INVALID, "rows came with %zu columns, not %zu", count,
                   writer->column_count);
  }
  const size_t rows = count > 0 ? columns[0].rows : 0;
  for (size_t row = 0; row < rows; row++) {
    if (writer->format == DK_ROWS_CSV) {
      put_csv_row(writer, columns, row);
    } else if (writer->format == DK_ROWS_XLSX) {
      for (size_t i = 0; i < count; i++) {
        DK_TRY(put_sheet_cell(writer, &columns[i], i, row, error));
      }
    } else {
      put_json_row(writer, columns, row);
    }
  }
  writer->rows += rows;
  return flush(writer, error);
}

dk_status dk_rows_writer_commit(dk_rows_writer *writer, dk_error *error) {
  if (writer->format == DK_ROWS_JSON) {
    dk_buffer_put(&writer->text, dk_bytes_of_string(writer->rows == 0 ? "[]\n" : "\n]\n"));
  }
  if (writer->format == DK_ROWS_XLSX) {
    DK_TRY(dk_workbook_save(writer->workbook, writer->output, error));
  }
  DK_TRY(flush(writer, error));
  return dk_output_commit(writer->output, error);
}

uint64_t dk_rows_writer_count(const dk_rows_writer *writer) {
  return writer->rows;
}

void dk_rows_writer_close(dk_rows_writer **writer) {
  if (*writer != nullptr) {
    dk_workbook_close((*writer)->workbook);
    dk_output_close(&(*writer)->output);
    dk_column_builder_free(&(*writer)->labels);
    dk_buffer_free(&(*writer)->text);
    dk_buffer_free(&(*writer)->scratch);
    free(*writer);
    *writer = nullptr;
  }
}
