/* The one reader of delimited files, as people save them; docs/files.md has the rules. It hands
 * out blocks of whole rows, whose fields are found but not copied. One thread at a time uses a
 * reader; a block that has been read may go to another. */
#pragma once

#include "base/column.h"
#include "ops/files/layout.h"
#include "ops/files/source.h"
#include "ops/files/totals.h"

constexpr size_t DK_CSV_MAX_ROW_BYTES = 8 * DK_MIB;

typedef struct {
  dk_layout_options layout;
  const char *encoding;  /* as for dk_source_open */
  dk_totals_rule totals; /* for a last row that looks like them */
  bool rewindable;
  bool set_aside;      /* bad rows go to their block's `bad_rows` instead of failing the read */
  bool has_empty_text; /* only an unquoted field can be NULL */
  bool may_have_empty_text; /* the same, unless the header shows that all text is quoted */
  size_t max_rows;          /* in a block; 0 for a good default */
} dk_csv_options;

typedef struct dk_csv dk_csv;

#define DK_AUTO_CSV DK_CLEANUP(dk_csv_close) dk_csv

typedef struct {
  uint32_t start;     /* in the block's text */
  uint32_t first_end; /* the index of its first field among the scan's `ends` */
} dk_csv_row;

typedef struct {
  dk_bytes text;
  const char *cause;
} dk_bad_row;

/* Zeroed, it is ready to be read into, again and again. Its text is padded as for the scanner. */
typedef struct {
  size_t row_count; /* of good rows, which may be 0 anywhere in a file */
  uint64_t rows_before;
  uint64_t first_line;
  bool is_last;
  dk_buffer rows;     /* dk_csv_row */
  dk_buffer bad_rows; /* dk_bad_row */
  dk_buffer text;
  dk_scan scan;
  dk_arena arena;
  const dk_csv *file;
  size_t column_count;
} dk_csv_block;

#define DK_AUTO_CSV_BLOCK DK_CLEANUP(dk_csv_block_free) dk_csv_block

/* Reads as far as the header. Every error of a reader names the file, and the line if there is
 * one. The strings of `options` must outlast it. */
dk_status dk_csv_open(const char *path, const dk_csv_options *options, dk_csv **file,
                      dk_error *error);
/* `*file` may be NULL. */
void dk_csv_close(dk_csv **file);

const dk_layout *dk_csv_layout(const dk_csv *file);
const dk_source *dk_csv_source(const dk_csv *file);
/* Rows without any value, which are left out, since the start or the last rewind. */
uint64_t dk_csv_empty_rows(const dk_csv *file);
bool dk_csv_skipped_totals(const dk_csv *file);

/* Reads the next block, until one `is_last`. A block with a bad row fails as a whole. */
dk_status dk_csv_read(dk_csv *file, dk_csv_block *block, dk_error *error);
/* Back to the first row of a reader that is `rewindable`. */
dk_status dk_csv_rewind(dk_csv *file, dk_error *error);
/* It can be read into again. */
void dk_csv_block_free(dk_csv_block *block);
/* Whether a long row, or a great many fields, made it several times the usual size. */
bool dk_csv_block_is_large(const dk_csv_block *block);

/* A row as it came, without its line break. */
static inline dk_bytes dk_csv_row_text(const dk_csv_block *block, size_t index) {
  const dk_csv_row row = DK_BUFFER_ITEMS(&block->rows, dk_csv_row)[index];
  const uint32_t *ends = DK_BUFFER_ITEMS(&block->scan.ends, uint32_t) + row.first_end;
  return dk_bytes_of(block->text.data + row.start, ends[block->column_count - 1] - row.start);
}

/* Copies a part of a block's text in whole strides, which is faster than exactly. So `out` needs
 * DK_SCAN_PADDING bytes to spare. */
static inline void dk_copy_padded(uint8_t *out, dk_bytes text) {
  enum {
    STRIDE = 32
  };
  size_t done = 0;
  do {
    memcpy(out + done, text.data + done, STRIDE);
    done += STRIDE;
  } while (done < text.size);
}

/* The text of a column, in `builder`, which is cleared first. A field that is empty or all spaces
 * is NULL. */
dk_column dk_csv_column(const dk_csv_block *block, size_t column, dk_column_builder *builder);

/* The same for each wanted column, in an array in `arena`. `builder` is zeroed at first. */
dk_column *dk_csv_wanted_columns(const dk_csv_block *block, dk_rows_builder *builder,
                                 dk_arena *arena);

/* Turns the `row` of an error, counted within `block`, into the file's name and line. */
dk_status dk_csv_blame_block(const dk_csv_block *block, dk_error *error);
/* The same for a row counted through a whole `rewindable` file, which it reads again. */
dk_status dk_csv_blame(dk_csv *file, dk_error *error);
