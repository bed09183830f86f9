#include "ops/files/csv.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

constexpr size_t SAMPLE_BYTES = DK_MIB;
constexpr size_t BLOCK_BYTES = 512 * DK_KIB;
constexpr size_t FEW_COLUMNS = 16;
enum {
  BLOCK_ROWS = 16384
};

struct dk_csv {
  dk_csv_options options;
  dk_source *source;
  dk_arena arena;
  dk_layout layout;
  bool is_suspect[256]; /* first bytes of rows that may be empty, or a header */
  dk_buffer rest;       /* text that is read, and in no block yet */
  uint64_t line;        /* where `rest` starts */
  uint64_t rows;
  uint64_t empty_rows;
  bool skipped_totals;
};

/* At the end of the input the text ends in a line break. */
static dk_status fill(dk_csv *file, dk_buffer *text, size_t size, dk_error *error) {
  DK_TRY(dk_source_fill(file->source, text, size, error));
  if (dk_source_has_ended(file->source) && text->size > 0 && text->data[text->size - 1] != '\n') {
    dk_buffer_put_byte(text, '\n');
  }
  memset(dk_buffer_reserve(text, DK_SCAN_PADDING), 0, DK_SCAN_PADDING);
  return DK_OK;
}

static void start_body(dk_csv *file) {
  const size_t offset = DK_MIN(file->layout.body_offset, file->rest.size);
  file->rest.size -= offset;
  memmove(file->rest.data, file->rest.data + offset, file->rest.size);
  file->line = file->layout.body_line;
  file->rows = 0;
  file->empty_rows = 0;
}

static dk_status start(dk_csv *file, const char *path, dk_error *error) {
  const dk_csv_options *options = &file->options;
  DK_TRY(dk_source_open(path, options->encoding, options->rewindable, &file->source, error));
  DK_TRY(fill(file, &file->rest, SAMPLE_BYTES, error));
  dk_layout *layout = &file->layout;
  if (dk_layout_find(dk_buffer_bytes(&file->rest), &options->layout, &file->arena, layout, error) !=
      DK_OK) {
    return dk_error_wrap(error, "%s", dk_source_name(file->source));
  }
  if (options->may_have_empty_text && layout->header.size > 0 && layout->header.data[0] != '"') {
    file->options.has_empty_text = true;
  }
  for (const char *each = " \t\r\n-\x1a\xef"; *each != '\0'; each++) {
    file->is_suspect[(uint8_t)*each] = true;
  }
  file->is_suspect[layout->dialect.delimiter] = true;
  file->is_suspect[layout->header.size > 0 ? layout->header.data[0] : ' '] = true;
  start_body(file);
  return DK_OK;
}

dk_status dk_csv_open(const char *path, const dk_csv_options *options, dk_csv **file,
                      dk_error *error) {
  *file = dk_allocate(1, sizeof **file);
  (*file)->options = *options;
  (*file)->options.max_rows = options->max_rows > 0 ? options->max_rows : BLOCK_ROWS;
  const dk_status status = start(*file, path, error);
  if (status != DK_OK) {
    dk_csv_close(file);
  }
  return status;
}

dk_status dk_csv_rewind(dk_csv *file, dk_error *error) {
  dk_source_rewind(file->source);
  file->rest.size = 0;
  DK_TRY(fill(file, &file->rest, file->layout.body_offset, error));
  start_body(file);
  return DK_OK;
}

void dk_csv_close(dk_csv **file) {
  if (*file != nullptr) {
    dk_source_close((*file)->source);
    dk_arena_free(&(*file)->arena);
    dk_buffer_free(&(*file)->rest);
    free(*file);
    *file = nullptr;
  }
}

const dk_layout *dk_csv_layout(const dk_csv *file) {
  return &file->layout;
}

const dk_source *dk_csv_source(const dk_csv *file) {
  return file->source;
}

uint64_t dk_csv_empty_rows(const dk_csv *file) {
  return file->empty_rows;
}

bool dk_csv_skipped_totals(const dk_csv *file) {
  return file->skipped_totals;
}

static dk_status blame_line(const dk_csv_block *block, const uint8_t *place, dk_error *error) {
  const dk_bytes before = dk_bytes_of(block->text.data, (size_t)(place - block->text.data));
  error->row = 0;
  return dk_error_wrap(error, "%s: line %" PRIu64, dk_source_name(block->file->source),
                       block->first_line + dk_count_lines(before));
}

DK_PRINTF(3) static void add_bad_row(dk_csv_block *block, dk_bytes text, const char *format, ...) {
  char cause[300];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  *DK_BUFFER_PUSH(&block->bad_rows, dk_bad_row) =
      (dk_bad_row){text, dk_arena_copy_string(&block->arena, cause)};
}

static bool repeats_header(const dk_layout *layout, dk_bytes text) {
  const dk_bytes mark = dk_bytes_of_string("\xef\xbb\xbf");
  text = dk_bytes_after(text, dk_bytes_start_with(text, mark) ? mark.size : 0);
  return layout->column_count > 1 && dk_bytes_equal(text, layout->header);
}

/* The row of dashes that SQL consoles print under the header. */
static bool is_rule(const dk_csv_block *block, dk_bytes text) {
  const dk_layout *layout = &block->file->layout;
  return layout->header.data != nullptr && block->first_line == layout->body_line &&
         text.data == block->text.data && dk_bytes_start_with(text, dk_bytes_of_string("--")) &&
         dk_record_is_blank(layout->dialect, text, '-');
}

/* Whether a record is a good row. If not, it is counted as empty or added to the bad ones. */
static bool check_record(dk_csv *file, dk_csv_block *block, dk_bytes text, size_t field_count) {
  const dk_layout *layout = &file->layout;
  if (dk_record_is_blank(layout->dialect, text, ' ') || is_rule(block, text)) {
    file->empty_rows++;
  } else if (block->scan.has_non_ascii && !dk_is_utf8(text)) {
    add_bad_row(block, text,
                "the row is not valid %s: name the file's encoding, as in --encoding windows-1252",
                dk_source_encoding(file->source));
  } else if (field_count != layout->column_count) {
    add_bad_row(block, text, "the row has %zu field%s, not %zu%s", field_count,
                field_count == 1 ? "" : "s", layout->column_count,
                field_count < layout->column_count
                    ? ""
                    : ": a value that holds the delimiter needs quotes, or see --delimiter");
  } else if (repeats_header(layout, text)) {
    add_bad_row(block, text, "the row repeats the header");
  } else {
    return true;
  }
  return false;
}

/* Sorts the records that start at `offset`, and gives the offset after them. */
static size_t take_records(dk_csv *file, dk_csv_block *block, size_t first, size_t offset) {
  const uint32_t *records = DK_BUFFER_ITEMS(&block->scan.records, uint32_t);
  const uint32_t *ends = DK_BUFFER_ITEMS(&block->scan.ends, uint32_t);
  const size_t count = DK_BUFFER_COUNT(&block->scan.records, uint32_t);
  const uint8_t *text = block->text.data;
  const size_t usual_count = block->scan.has_non_ascii ? 0 : block->column_count;
  dk_csv_row *row = (void *)dk_buffer_reserve(&block->rows, (count - first) * sizeof *row);
  uint32_t first_end = first > 0 ? records[first - 1] : 0;
  for (size_t i = first; i < count; first_end = records[i++]) {
    const size_t field_count = records[i] - first_end;
    const size_t end = ends[records[i] - 1];
    if ((field_count == usual_count && !file->is_suspect[text[offset]]) ||
        check_record(file, block, dk_bytes_of(text + offset, end - offset), field_count)) {
      *row++ = (dk_csv_row){(uint32_t)offset, first_end};
    }
    offset = dk_after_break(text, end);
  }
  block->rows.size = (size_t)((uint8_t *)row - block->rows.data);
  block->row_count = DK_BUFFER_COUNT(&block->rows, dk_csv_row);
  return offset;
}

/* Why the record at `offset`, where the scanner stopped, is bad; or NULL if more text may mend it.
 */
static const char *find_quote_fault(const dk_csv *file, const dk_csv_block *block, size_t offset) {
  if (block->scan.stop == DK_SCAN_TEXT_AFTER_QUOTE) {
    return "a quote is left open, or text follows a closing quote: write a quote inside quotes "
           "twice, or give --no-quotes if this file's quotes are plain text";
  }
  const bool is_final =
      dk_source_has_ended(file->source) || block->text.size - offset > DK_CSV_MAX_ROW_BYTES;
  return block->scan.stop == DK_SCAN_INSIDE_QUOTES && is_final
             ? "a quote is left open: close it, or give --no-quotes if this file's quotes are "
               "plain text"
             : nullptr;
}

/* Cuts the block's text into rows, and gives how much of it they take. Where a row with a stray
 * quote ends is not known, so its first line is taken for it. */
static size_t cut_rows(dk_csv *file, dk_csv_block *block) {
  const dk_bytes text = dk_buffer_bytes(&block->text);
  size_t offset = 0;
  for (;;) {
    const size_t first = DK_BUFFER_COUNT(&block->scan.records, uint32_t);
    dk_scan_records(&block->scan, file->layout.dialect, text, offset,
                    file->options.max_rows - first);
    offset = take_records(file, block, first, offset);
    const char *fault = find_quote_fault(file, block, offset);
    const size_t end = fault == nullptr ? text.size : dk_find_break(text, offset);
    if (end == text.size) {
      return offset;
    }
    add_bad_row(block, dk_bytes_of(text.data + offset, end - offset), "%s", fault);
    offset = dk_after_break(text.data, end);
  }
}

static void begin_block(dk_csv *file, dk_csv_block *block) {
  block->file = file;
  block->column_count = file->layout.column_count;
  block->rows_before = file->rows;
  block->first_line = file->line;
  block->rows.size = 0;
  block->bad_rows.size = 0;
  block->text.size = 0;
  dk_scan_clear(&block->scan);
  dk_arena_reset(&block->arena);
  dk_buffer_put(&block->text, dk_buffer_bytes(&file->rest));
}

static void end_block(dk_csv *file, dk_csv_block *block, size_t used) {
  file->rest.size = 0;
  dk_buffer_put(&file->rest, dk_bytes_after(dk_buffer_bytes(&block->text), used));
  block->text.size = used;
  block->is_last = file->rest.size == 0 && dk_source_has_ended(file->source);
  file->line += block->scan.has_quotes ? dk_count_lines(dk_buffer_bytes(&block->text))
                                       : DK_BUFFER_COUNT(&block->scan.records, uint32_t);
}

/* Takes the block's last row out if it looks like totals, and only empty rows follow it. */
static dk_status check_totals(dk_csv *file, dk_csv_block *block, dk_error *error) {
  if (block->row_count == 0 || file->options.totals == DK_TOTALS_KEEP) {
    return DK_OK;
  }
  const dk_dialect dialect = file->layout.dialect;
  const dk_bytes text = dk_csv_row_text(block, block->row_count - 1);
  if (!dk_record_looks_like_totals(dialect.delimiter, text)) {
    return DK_OK;
  }
  DK_TRY(fill(file, &file->rest, BLOCK_BYTES, error));
  if (!dk_source_has_ended(file->source) ||
      !dk_record_is_blank(dialect, dk_buffer_bytes(&file->rest), ' ')) {
    return DK_OK;
  }
  block->row_count--;
  block->rows.size -= sizeof(dk_csv_row);
  file->skipped_totals = file->options.totals == DK_TOTALS_SKIP;
  if (!file->skipped_totals) {
    add_bad_row(block, text, "the last row looks like totals: give --totals skip or --totals keep");
  }
  return DK_OK;
}

dk_status dk_csv_read(dk_csv *file, dk_csv_block *block, dk_error *error) {
  begin_block(file, block);
  size_t used = 0;
  for (size_t size = BLOCK_BYTES; used == 0; size = DK_MIN(2 * size, DK_CSV_MAX_ROW_BYTES + 2)) {
    DK_TRY(fill(file, &block->text, size, error));
    used = cut_rows(file, block);
    if (used == 0 && block->text.size > DK_CSV_MAX_ROW_BYTES) {
      dk_error_set(error, DK_TOO_LARGE, "the row is longer than %zu MiB",
                   DK_CSV_MAX_ROW_BYTES / DK_MIB);
      return blame_line(block, block->text.data, error);
    }
    if (block->text.size == 0) {
      break;
    }
  }
  end_block(file, block, used);
  DK_TRY(check_totals(file, block, error));
  file->rows += block->row_count;
  if (block->bad_rows.size > 0 && !file->options.set_aside) {
    const dk_bad_row *bad = DK_BUFFER_ITEMS(&block->bad_rows, dk_bad_row);
    dk_error_set(error, DK_INVALID, "%s (--rejects FILE sets such rows aside)", bad->cause);
    return blame_line(block, bad->text.data, error);
  }
  return DK_OK;
}

void dk_csv_block_free(dk_csv_block *block) {
  dk_buffer_free(&block->rows);
  dk_buffer_free(&block->bad_rows);
  dk_buffer_free(&block->text);
  dk_scan_free(&block->scan);
  dk_arena_free(&block->arena);
}

bool dk_csv_block_is_large(const dk_csv_block *block) {
  return block->text.size + block->scan.ends.size > 3 * BLOCK_BYTES;
}

/* A field that may be quoted or NULL. */
static void add_unusual_field(const dk_csv *file, dk_bytes field, dk_column_builder *builder) {
  dk_buffer *data = &builder->data;
  const size_t start = data->size;
  const bool is_quoted = dk_field_unquote(file->layout.dialect, field, data);
  size_t filled = start;
  while (filled < data->size && data->data[filled] == ' ') {
    filled++;
  }
  if (filled == data->size && !(is_quoted && file->options.has_empty_text)) {
    data->size = start;
    *DK_BUFFER_PUSH(&builder->nulls, size_t) = builder->rows;
  }
}

/* No less than a column's text takes. In a wide file, each column must not reserve the whole. */
static size_t column_bytes(const dk_csv_block *block, size_t column) {
  if (block->column_count <= FEW_COLUMNS) {
    return block->text.size;
  }
  const dk_csv_row *rows = DK_BUFFER_ITEMS(&block->rows, dk_csv_row);
  size_t bytes = 0;
  for (size_t i = 0; i < block->row_count; i++) {
    const uint32_t *end = DK_BUFFER_ITEMS(&block->scan.ends, uint32_t) + rows[i].first_end + column;
    bytes += *end - (column == 0 ? rows[i].start : end[-1]);
  }
  return bytes;
}

dk_column dk_csv_column(const dk_csv_block *block, size_t column, dk_column_builder *builder) {
  const dk_csv_row *rows = DK_BUFFER_ITEMS(&block->rows, dk_csv_row);
  const uint32_t *ends = DK_BUFFER_ITEMS(&block->scan.ends, uint32_t) + column;
  const uint8_t *text = block->text.data;
  const size_t count = block->row_count;
  dk_column_builder_clear(builder);
  /* With this much room, nothing below moves the data. */
  uint8_t *data = dk_buffer_reserve(&builder->data, column_bytes(block, column) + DK_SCAN_PADDING);
  uint32_t *offsets = dk_buffer_extend(&builder->offsets, (count + 1) * sizeof *offsets);
  size_t filled = offsets[0] = 0;
  for (size_t i = 0; i < count; i++) {
    const uint32_t *end = ends + rows[i].first_end;
    const size_t start = column == 0 ? rows[i].start : end[-1] + 1;
    const dk_bytes field = dk_bytes_of(text + start, *end - start);
    if (field.size == 0 || field.data[0] == ' ' || field.data[0] == '"') {
      builder->data.size = filled;
      builder->rows = i;
      add_unusual_field(block->file, field, builder);
      filled = builder->data.size;
    } else {
      dk_copy_padded(data + filled, field);
      filled += field.size;
    }
    offsets[i + 1] = (uint32_t)filled;
  }
  builder->data.size = filled;
  builder->rows = count;
  return dk_column_builder_view(builder);
}

dk_column *dk_csv_wanted_columns(const dk_csv_block *block, dk_rows_builder *builder,
                                 dk_arena *arena) {
  const size_t count = block->file->options.layout.wanted_count;
  while (builder->count < count) {
    dk_rows_builder_add_column(builder, DK_TEXT);
  }
  dk_column *columns = DK_ARENA_NEW(arena, dk_column, count);
  for (size_t i = 0; i < count; i++) {
    columns[i] = dk_csv_column(block, block->file->layout.wanted[i], &builder->columns[i]);
  }
  return columns;
}

dk_status dk_csv_blame_block(const dk_csv_block *block, dk_error *error) {
  if (error->row == 0 || error->row > block->row_count) {
    return error->status;
  }
  return blame_line(block, dk_csv_row_text(block, error->row - 1).data, error);
}

dk_status dk_csv_blame(dk_csv *file, dk_error *error) {
  dk_error ignored;
  if (error->row == 0 || dk_csv_rewind(file, &ignored) != DK_OK) {
    return error->status;
  }
  DK_AUTO_CSV_BLOCK block = {};
  while (!block.is_last && dk_csv_read(file, &block, &ignored) == DK_OK) {
    if (error->row <= block.rows_before + block.row_count) {
      error->row -= block.rows_before;
      return dk_csv_blame_block(&block, error);
    }
  }
  return error->status;
}
