#include "ops/files/workbook.h"

#include "ops/files/source.h"
#include "ops/files/workbook_check.h"

#include <errno.h>
#include <unistd.h>
#include <xlsxwriter.h>

enum {
  COLUMN_WIDTH = 20
};

struct dk_workbook {
  int descriptor; /* the library writes only to a file that it can seek in */
  char *path;
  lxw_workbook *book;
  lxw_worksheet *sheet;
  lxw_format *as_text;
  lxw_format *as_whole;
  dk_buffer buffer;
};

static dk_status fail_to_build(const char *cause, dk_error *error) {
  return dk_fail(error, DK_IO,
                 "cannot build the workbook in %s (%s): make room there, or set $TMPDIR",
                 dk_scratch_folder(), cause);
}

static dk_status check(lxw_error code, dk_error *error) {
  if (code == LXW_NO_ERROR) {
    return DK_OK;
  }
  if (code == LXW_ERROR_WORKSHEET_INDEX_OUT_OF_RANGE ||
      code == LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED) {
    return dk_fail(error, DK_TOO_LARGE,
                   "a spreadsheet holds at most 1,048,576 rows, and 32,767 characters in a cell: "
                   "use --format csv");
  }
  return fail_to_build(lxw_strerror(code), error);
}

/* The library does not look at what became of its writes. Call it straight after them. */
static dk_status check_rows(const dk_workbook *workbook, dk_error *error) {
  return ferror(workbook->sheet->optimize_tmpfile) ? fail_to_build(strerror(errno), error) : DK_OK;
}

dk_status dk_workbook_open(dk_workbook **workbook, dk_error *error) {
  dk_workbook *self = *workbook = dk_allocate(1, sizeof *self);
  DK_TRY(dk_scratch_file(&self->descriptor, error));
  self->path = dk_format("/proc/self/fd/%d", self->descriptor);
  lxw_workbook_options options = {.constant_memory = true, .tmpdir = (char *)dk_scratch_folder()};
  self->book = workbook_new_opt(self->path, &options);
  self->sheet = self->book != nullptr ? workbook_add_worksheet(self->book, nullptr) : nullptr;
  if (self->sheet == nullptr) {
    return check(LXW_ERROR_CREATING_TMPFILE, error);
  }
  self->as_text = workbook_add_format(self->book);
  self->as_whole = workbook_add_format(self->book);
  format_set_num_format(self->as_text, "@");
  format_set_num_format(self->as_whole, "0");
  worksheet_freeze_panes(self->sheet, 1, 0);
  return check(worksheet_set_column(self->sheet, 0, LXW_COL_MAX - 1, COLUMN_WIDTH, nullptr), error);
}

/* The format's own escape, _xHHHH_, for what the library would cut, or pass on as markup. */
static const char *escape(dk_bytes text, dk_buffer *out) {
  out->size = 0;
  for (size_t i = 0; i < text.size; i++) {
    const dk_bytes rest = dk_bytes_after(text, i);
    const bool is_escape =
        dk_bytes_start_with(rest, dk_bytes_of("_x", 2)) && rest.size >= 7 && rest.data[6] == '_';
    const bool is_rich_text = i == 0 && dk_bytes_start_with(rest, dk_bytes_of("<r>", 3));
    if (is_escape || is_rich_text || *rest.data == '\0') {
      dk_buffer_printf(out, "_x%04X_", *rest.data);
    } else if (dk_bytes_start_with(rest, dk_bytes_of("\xef\xbf", 2)) && rest.size >= 3 &&
               rest.data[2] >= 0xbe) {
      dk_buffer_printf(out, "_xFFF%c_", rest.data[2] == 0xbe ? 'E' : 'F');
      i += 2;
    } else {
      dk_buffer_put_byte(out, *rest.data);
    }
  }
  return dk_buffer_string(out);
}

dk_status dk_workbook_put_text(dk_workbook *workbook, uint64_t row, size_t column, dk_bytes text,
                               dk_error *error) {
  DK_TRY(check(worksheet_write_string(workbook->sheet, (lxw_row_t)row, (lxw_col_t)column,
                                      escape(text, &workbook->buffer), workbook->as_text),
               error));
  return check_rows(workbook, error);
}

dk_status dk_workbook_put_number(dk_workbook *workbook, uint64_t row, size_t column, double number,
                                 bool is_whole, dk_error *error) {
  DK_TRY(check(worksheet_write_number(workbook->sheet, (lxw_row_t)row, (lxw_col_t)column, number,
                                      is_whole ? workbook->as_whole : nullptr),
               error));
  return check_rows(workbook, error);
}

static dk_status finish(dk_workbook *workbook, dk_error *error) {
  FILE *rows = workbook->sheet->optimize_tmpfile;
  lxw_worksheet_write_single_row(workbook->sheet); /* the last, which it still holds */
  fflush(rows);
  DK_TRY(check_rows(workbook, error));
  const uint64_t row_bytes = (uint64_t)ftello(rows);
  const lxw_error code = workbook_close(workbook->book);
  workbook->book = nullptr;
  DK_TRY(check(code, error));
  return dk_workbook_is_whole(workbook->path, row_bytes)
             ? DK_OK
             : fail_to_build("a temporary file was cut short", error);
}

dk_status dk_workbook_save(dk_workbook *workbook, dk_output *output, dk_error *error) {
  DK_TRY(finish(workbook, error));
  uint8_t *piece = dk_buffer_reserve(&workbook->buffer, DK_MIB);
  ssize_t size = 0;
  while ((size = read(workbook->descriptor, piece, DK_MIB)) > 0) {
    DK_TRY(dk_output_write(output, dk_bytes_of(piece, (size_t)size), error));
  }
  return size == 0 ? DK_OK : dk_fail_errno(error, errno, "cannot read the workbook back");
}

void dk_workbook_close(dk_workbook *workbook) {
  if (workbook == nullptr) {
    return;
  }
  lxw_workbook_free(workbook->book);
  if (workbook->descriptor >= 0) {
    close(workbook->descriptor);
  }
  dk_buffer_free(&workbook->buffer);
  free(workbook->path);
  free(workbook);
}
