/* The options of commands that read a file, parse text, or write rows. */
#pragma once

#include "ops/command/command.h"
#include "ops/files/rejects.h"
#include "ops/files/rows_writer.h"
#include "proto/wire.h"

/* ---- Parsing text: --null, --date-format, --timezone and so on ---- */

extern const struct poptOption dk_value_options[];
#define DK_OPTIONS_FOR_VALUES DK_OPTION_GROUP(dk_value_options, "How values are read:")

/* Only --null, which is among the above. */
extern const struct poptOption dk_null_option[];

dk_text_options dk_command_text_options(void);

/* ---- Reading a file: --delimiter, --encoding, --rejects and so on, with the above ---- */

extern const struct poptOption dk_input_options[];
#define DK_OPTIONS_FOR_INPUT                                                                       \
  DK_OPTION_GROUP(dk_input_options, "How the file is read:"), DK_OPTIONS_FOR_VALUES

/* Opens `path` as those options say. Of `options`, the caller sets `layout.wanted` and its count,
 * and may set `rewindable`, `has_empty_text` and `max_rows`. */
dk_status dk_command_open_input(dk_invocation *invocation, const char *path, dk_csv_options options,
                                dk_csv **file);
/* The names in a list option of COL[,COL...], as one list with room for `spare` more. */
const char **dk_option_columns(dk_arena *arena, const char *const *list, size_t spare);
/* --rejects, or NULL. */
const char *dk_command_rejects_path(void);
/* Shows how far `file` has been read. */
void dk_command_show_reading(const char *activity, const dk_csv *file, uint64_t rows);
/* Appends to a summary what was left out, if anything: "; 2 title lines skipped; 1 row rejected".
 */
void dk_command_note_skipped(const dk_csv *file, uint64_t rejected_rows, dk_buffer *summary);

/* ---- Writing: -o, and for rows also --format ---- */

extern char *dk_output_path;
#define DK_OPTION_OUTPUT                                                                           \
  {"output",                                                                                       \
   'o',                                                                                            \
   POPT_ARG_STRING,                                                                                \
   &dk_output_path,                                                                                \
   0,                                                                                              \
   "write this file, whole or not at all, instead of standard output",                             \
   "OUT"}

/* Claims -o and --rejects, as own_files.h says. */
dk_status dk_claim_option_files(dk_invocation *invocation);

/* Refuses an OUT whose ending promises something other than delimited text. Without one, claims
 * standard output for the rows. */
dk_status dk_option_delimited_output(dk_invocation *invocation);

extern const struct poptOption dk_rows_options[];
#define DK_OPTIONS_FOR_ROWS DK_OPTION_GROUP(dk_rows_options, nullptr)

/* The format is that of --format or --json, else the one that OUT's ending names, else CSV. */
dk_status dk_command_open_rows(dk_invocation *invocation, dk_rows_writer **writer);
/* Writes one reply of a stream, of which only the first has fields. */
dk_status dk_command_write_rows(dk_rows_writer *writer, Dimkey__V1__Field *const *fields,
                                size_t field_count, const Dimkey__V1__Rows *rows, dk_error *error);
