/* Typed rows written to a file, which appears whole or not at all. */
#pragma once

#include "base/column.h"
#include "base/field.h"

typedef enum {
  DK_ROWS_CSV,   /* with a header; NULL is an empty field, and empty text is "" */
  DK_ROWS_JSONL, /* an object a line */
  DK_ROWS_JSON,  /* a list of objects */
  DK_ROWS_XLSX,
} dk_rows_format;

#define DK_ROWS_FORMAT_NAMES "csv|jsonl|json|xlsx"

typedef struct dk_rows_writer dk_rows_writer;

#define DK_AUTO_ROWS_WRITER DK_CLEANUP(dk_rows_writer_close) dk_rows_writer

/* `path` is as for dk_output_open. */
dk_status dk_rows_writer_open(const char *path, dk_rows_format format, dk_rows_writer **writer,
                              dk_error *error);
/* Names the columns, once and before any row. */
dk_status dk_rows_writer_begin(dk_rows_writer *writer, const char *const *names, size_t count,
                               dk_error *error);
/* Equally long columns, one for each name. */
dk_status dk_rows_writer_write(dk_rows_writer *writer, const dk_column *columns, size_t count,
                               dk_error *error);
dk_status dk_rows_writer_commit(dk_rows_writer *writer, dk_error *error);
uint64_t dk_rows_writer_count(const dk_rows_writer *writer);
/* `*writer` may be NULL. */
void dk_rows_writer_close(dk_rows_writer **writer);

/* Appends a row of a column as a CSV field. `scratch` is for its own use. */
void dk_cell_to_csv(const dk_column *column, size_t row, uint8_t delimiter, dk_buffer *scratch,
                    dk_buffer *out);
