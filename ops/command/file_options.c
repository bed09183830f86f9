#include "ops/command/file_options.h"

#include "ops/command/own_files.h"
#include "ops/command/progress.h"
#include "ops/command/report.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

static struct {
  const char **nulls;
  char *date_format;
  char *timezone;
  int decimal_comma;
  int decimal_point;
  char *delimiter;
  char *encoding;
  char *header_row;
  int no_header;
  char *columns;
  int no_quotes;
  char *totals;
  char *rejects;
  char *format;
} flags;

char *dk_output_path;

const struct poptOption dk_null_option[] = {
    DK_OPTION_LIST("null", &flags.nulls, "TEXT",
                   "a spelling of NULL, such as NA; a new dimension keeps it for every client"),
    POPT_TABLEEND};

const struct poptOption dk_value_options[] = {
    DK_OPTION_VALUE("date-format", &flags.date_format, "FORMAT",
                    "dmy, mdy, ymd or a strptime pattern; the order is never guessed"),
    DK_OPTION_VALUE("timezone", &flags.timezone, "ZONE",
                    "for times that carry none, such as Europe/Paris or +09:00 (default UTC)"),
    DK_OPTION_FLAG("decimal-comma", &flags.decimal_comma, "numbers are written 1.234,5"),
    DK_OPTION_FLAG("decimal-point", &flags.decimal_point,
                   "numbers are written 1,234.5, so 1,234 is not in doubt"),
    DK_OPTION_GROUP(dk_null_option, nullptr),
    POPT_TABLEEND};

const struct poptOption dk_input_options[] = {
    DK_OPTION_VALUE("delimiter", &flags.delimiter, "CHAR",
                    "a character, or `tab` (default: comma, semicolon, tab or bar, as found)"),
    DK_OPTION_VALUE("encoding", &flags.encoding, "NAME",
                    "such as windows-1252 (default: UTF-8, or what a byte order mark says)"),
    DK_OPTION_VALUE("header-row", &flags.header_row, "N",
                    "the header's line (default: the first that has all the named columns)"),
    DK_OPTION_FLAG("no-header", &flags.no_header, "there is no header; the columns are 1, 2, ..."),
    DK_OPTION_VALUE("columns", &flags.columns, "A,B,...",
                    "name the columns; there is no header, unless --header-row says so"),
    DK_OPTION_FLAG("no-quotes", &flags.no_quotes, "quotes are plain text"),
    DK_OPTION_VALUE(
        "totals", &flags.totals, "RULE",
        "for a last row that looks like totals: `fail` (the default), `skip` or `keep`"),
    DK_OPTION_VALUE("rejects", &flags.rejects, "FILE",
                    "set bad rows aside here instead of stopping"),
    POPT_TABLEEND};

const struct poptOption dk_rows_options[] = {
    DK_OPTION_OUTPUT,
    DK_OPTION_VALUE(
        "format", &flags.format, "FORMAT",
        "csv, jsonl, json, or xlsx for spreadsheets (default: by OUT's ending, else csv)"),
    DK_OPTION_JSON, POPT_TABLEEND};

dk_text_options dk_command_text_options(void) {
  return (dk_text_options){.null_count = dk_list_count(flags.nulls),
                           .nulls = flags.nulls,
                           .date_format = flags.date_format,
                           .timezone = flags.timezone,
                           .decimal_comma = flags.decimal_comma,
                           .decimal_point = flags.decimal_point};
}

static dk_status parse_delimiter(dk_invocation *invocation, const char *text, uint8_t *delimiter) {
  static const char *const spellings[][2] = {{"tab", "\t"}, {"\\t", "\t"},      {"comma", ","},
                                             {"bar", "|"},  {"semicolon", ";"}, {"pipe", "|"}};
  for (size_t i = 0; i < DK_LENGTH(spellings); i++) {
    text = strcasecmp(text, spellings[i][0]) == 0 ? spellings[i][1] : text;
  }
  *delimiter = (uint8_t)*text;
  if (strlen(text) != 1 || !isascii(*delimiter) || isalnum(*delimiter) ||
      strchr("\"\r\n-", *text) != nullptr) {
    return dk_fail_usage(invocation, "--delimiter must be `tab` or one ASCII character, and no "
                                     "letter, digit, hyphen, quote or line break");
  }
  return DK_OK;
}

static dk_status read_layout_flags(dk_invocation *invocation, dk_layout_options *layout) {
  int64_t header_line = 0;
  DK_TRY(dk_option_integer(invocation, "--header-row", flags.header_row, 1, &header_line));
  if (flags.delimiter != nullptr) {
    DK_TRY(parse_delimiter(invocation, flags.delimiter, &layout->dialect.delimiter));
  }
  layout->dialect.no_quotes = flags.no_quotes;
  layout->header_line = (uint64_t)header_line;
  layout->no_header = flags.no_header;
  layout->names =
      flags.columns != nullptr ? dk_list_split(invocation->arena, flags.columns, ',') : nullptr;
  layout->name_count = dk_list_count(layout->names);
  if (flags.no_header && header_line > 0) {
    return dk_fail_usage(invocation, "give --no-header or --header-row, not both");
  }
  const bool is_settled = flags.no_header || header_line > 0 || flags.columns != nullptr;
  for (size_t i = 0; i < layout->wanted_count && !is_settled; i++) {
    if (dk_is_number(layout->wanted[i])) {
      return dk_fail_usage(invocation,
                           "column %s could be a position or a name: give --no-header or "
                           "--columns for the one, --header-row for the other",
                           layout->wanted[i]);
    }
  }
  return DK_OK;
}

dk_status dk_claim_option_files(dk_invocation *invocation) {
  DK_TRY(dk_claim_file(invocation, DK_USE_OUTPUT, "-o", dk_output_path));
  return dk_claim_file(invocation, DK_USE_WRITTEN, "--rejects", flags.rejects);
}

dk_status dk_command_open_input(dk_invocation *invocation, const char *path, dk_csv_options options,
                                dk_csv **file) {
  DK_TRY(read_layout_flags(invocation, &options.layout));
  int totals = DK_TOTALS_FAIL;
  DK_TRY(dk_option_choice(invocation, "--totals", flags.totals, DK_TOTALS_RULE_NAMES, &totals));
  options.totals = (dk_totals_rule)totals;
  options.encoding = flags.encoding;
  options.set_aside = flags.rejects != nullptr;
  DK_TRY(dk_claim_file(invocation, DK_USE_INPUT, "the input", path));
  return dk_csv_open(path, &options, file, invocation->error);
}

const char **dk_option_columns(dk_arena *arena, const char *const *list, size_t spare) {
  DK_AUTO_BUFFER names = {};
  for (size_t i = 0; i < dk_list_count(list); i++) {
    const char **some = dk_list_split(arena, list[i], ',');
    dk_buffer_put(&names, dk_bytes_of(some, dk_list_count(some) * sizeof *some));
  }
  for (size_t i = 0; i <= spare; i++) {
    *DK_BUFFER_PUSH(&names, const char *) = nullptr;
  }
  return (const char **)dk_arena_copy(arena, dk_buffer_bytes(&names)).data;
}

const char *dk_command_rejects_path(void) {
  return flags.rejects;
}

void dk_command_show_reading(const char *activity, const dk_csv *file, uint64_t rows) {
  const dk_source *source = dk_csv_source(file);
  dk_progress_show(activity, rows, dk_source_position(source), dk_source_size(source));
}

void dk_command_note_skipped(const dk_csv *file, uint64_t rejected_rows, dk_buffer *summary) {
  const uint64_t titles = dk_csv_layout(file)->title_lines;
  if (titles > 0) {
    dk_buffer_printf(summary, "; %s skipped", dk_counted(titles, "title line").text);
  }
  if (dk_csv_empty_rows(file) > 0) {
    dk_buffer_printf(summary, "; %s skipped",
                     dk_counted(dk_csv_empty_rows(file), "empty row").text);
  }
  if (dk_csv_skipped_totals(file)) {
    dk_buffer_printf(summary, "; a row of totals skipped");
  }
  if (rejected_rows > 0) {
    dk_buffer_printf(summary, "; %s rejected", dk_counted(rejected_rows, "row").text);
  }
}

/* The place of OUT's ending among `endings`, which are written "csv|json", or -1. */
static int find_ending(dk_arena *arena, const char *endings) {
  const char *dot = dk_output_path != nullptr ? strrchr(dk_output_path, '.') : nullptr;
  const char **names = dk_list_split(arena, endings, '|');
  for (int i = 0; dot != nullptr && names[i] != nullptr; i++) {
    if (strcasecmp(dot + 1, names[i]) == 0) {
      return i;
    }
  }
  return -1;
}

#define ENDINGS_NEVER_WRITTEN "parquet|orc|avro|arrow|xls|ods|ndjson|gz|zst|xz|bz2|zip"

dk_status dk_option_delimited_output(dk_invocation *invocation) {
  if (dk_output_path == nullptr) {
    DK_TRY(dk_claim_file(invocation, DK_USE_OUTPUT, "standard output", "-"));
  }
  if (find_ending(invocation->arena, "xlsx|json|jsonl|" ENDINGS_NEVER_WRITTEN) >= 0) {
    return dk_fail_usage(invocation,
                         "%s would hold delimited text, as the input does: give it another "
                         "ending, or pipe standard output through a converter",
                         dk_output_path);
  }
  return DK_OK;
}

dk_status dk_command_open_rows(dk_invocation *invocation, dk_rows_writer **writer) {
  if (flags.format == nullptr && !dk_wants_json &&
      find_ending(invocation->arena, "tsv|" ENDINGS_NEVER_WRITTEN) >= 0) {
    return dk_fail_usage(invocation,
                         "the ending of %s names none of the formats csv, jsonl, json and xlsx: "
                         "change it, or give --format",
                         dk_output_path);
  }
  const int by_ending = find_ending(invocation->arena, DK_ROWS_FORMAT_NAMES);
  int format = dk_wants_json ? DK_ROWS_JSON : by_ending >= 0 ? by_ending : DK_ROWS_CSV;
  DK_TRY(dk_option_choice(invocation, "--format", flags.format, DK_ROWS_FORMAT_NAMES, &format));
  if (format == DK_ROWS_XLSX && dk_output_path == nullptr && isatty(STDOUT_FILENO)) {
    return dk_fail_usage(invocation, "a workbook is not text: give -o OUT");
  }
  dk_progress_yield_to(dk_output_path);
  return dk_rows_writer_open(dk_output_path, (dk_rows_format)format, writer, invocation->error);
}

dk_status dk_command_write_rows(dk_rows_writer *writer, Dimkey__V1__Field *const *fields,
                                size_t field_count, const Dimkey__V1__Rows *rows, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  if (field_count > 0) {
    const char **names = DK_ARENA_NEW(&arena, const char *, field_count);
    for (size_t i = 0; i < field_count; i++) {
      names[i] = fields[i]->name;
    }
    DK_TRY(dk_rows_writer_begin(writer, names, field_count, error));
  }
  if (rows != nullptr && rows->n_columns > 0) {
    dk_column *columns = nullptr;
    DK_TRY(dk_columns_from_wire(rows->columns, rows->n_columns, &arena, &columns, error));
    DK_TRY(dk_rows_writer_write(writer, columns, rows->n_columns, error));
  }
  return DK_OK;
}
