/* Finds where the fields and records of delimited text end, 64 bytes at a time.
 *
 * A record ends in LF, CRLF or CR. A quote opens a quoted field only at the field's start, spaces
 * aside; elsewhere in an unquoted field it is an ordinary character, as in `5" pipe`. */
#pragma once

#include "base/buffer.h"

/* How many bytes past the end of a text must be readable. */
constexpr int DK_SCAN_PADDING = 64;

typedef struct {
  uint8_t delimiter;
  bool no_quotes; /* no quote is special */
} dk_dialect;

typedef enum {
  DK_SCAN_CLEAN,
  DK_SCAN_INSIDE_QUOTES,    /* the text ended in a quoted field */
  DK_SCAN_TEXT_AFTER_QUOTE, /* it stopped at something like `"a"b` */
} dk_scan_stop;

/* Zeroed, it is empty. */
typedef struct {
  dk_buffer ends;    /* uint32_t: the offset of the delimiter or line break after each field */
  dk_buffer records; /* uint32_t: for each record, the count of `ends` up to its own last */
  bool has_quotes;
  bool has_non_ascii;
  dk_scan_stop stop;
} dk_scan;

/* Adds the whole records from `start` on, at most `max_records`. A CR at the very end of the text
 * ends no record, as its LF may yet come. */
void dk_scan_records(dk_scan *scan, dk_dialect dialect, dk_bytes text, size_t start,
                     size_t max_records);
/* Empties it, and keeps its memory. */
void dk_scan_clear(dk_scan *scan);
void dk_scan_free(dk_scan *scan);

/* Where the next line starts, given the offset of a line break. */
static inline size_t dk_after_break(const uint8_t *text, size_t offset) {
  return offset + 1 + (text[offset] == '\r' && text[offset + 1] == '\n');
}

/* The offset of the first line break from `start` on that dk_scan_records would see, quoted or
 * not, or else the size of the text. */
size_t dk_find_break(dk_bytes text, size_t start);
size_t dk_count_lines(dk_bytes text);

/* Appends what a scanned field stands for, and says whether it was quoted. */
bool dk_field_unquote(dk_dialect dialect, dk_bytes field, dk_buffer *out);
/* Appends `value` as a field, quoted if anything in it could be misread. */
void dk_field_quote(uint8_t delimiter, dk_bytes value, dk_buffer *out);

/* Whether it holds only delimiters, white space and `filler`. */
bool dk_record_is_blank(dk_dialect dialect, dk_bytes record, uint8_t filler);
bool dk_is_utf8(dk_bytes text);
