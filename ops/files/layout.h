/* How a delimited file is laid out: its delimiter, its header and where its rows start. */
#pragma once

#include "base/arena.h"
#include "ops/files/scanner.h"

/* What the user has said of a file. Zeroed, it leaves everything to be found. */
typedef struct {
  dk_dialect dialect;   /* delimiter 0: comma, semicolon, tab or bar */
  uint64_t header_line; /* 0: the first row that holds all the wanted columns */
  bool no_header;
  size_t
      name_count; /* names for the columns; the file has no header unless `header_line` says so */
  const char *const *names;
  size_t wanted_count; /* columns that the file must have */
  const char *const *wanted;
} dk_layout_options;

typedef struct {
  dk_dialect dialect;
  size_t column_count;
  const char **names; /* without padding; "1", "2" and so on if nothing names them */
  size_t *wanted;     /* the index of each wanted column */
  dk_bytes header;    /* as it came, without its line break; `data` is NULL if there is none */
  bool uses_crlf;
  uint64_t title_lines; /* above the header */
  size_t body_offset;   /* where the rows start */
  uint64_t body_line;
} dk_layout;

/* `sample` is the start of the file, padded for the scanner. The layout lives in `arena`. */
dk_status dk_layout_find(dk_bytes sample, const dk_layout_options *options, dk_arena *arena,
                         dk_layout *layout, dk_error *error);

/* Whether two names of columns are the same but for case, padding and Unicode composition. */
bool dk_column_names_match(const char *a, const char *b);
bool dk_is_number(const char *name);
