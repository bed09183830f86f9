#include "ops/files/layout.h"

#include "base/field.h"

#include <inttypes.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

enum {
  SAMPLE_LINES = 100,
  NAME_MAX_UNITS = 512,
  LISTED_BYTES = 400
};

static const char delimiters[] = "\t,;|";
static const char encoding_hint[] = "name the file's encoding, as in --encoding windows-1252";

/* A record, as one delimiter would read it. */
typedef struct {
  dk_dialect dialect;
  uint64_t line;
  size_t start;
  size_t end;
  size_t count;
  size_t named;   /* fields that are not empty */
  size_t matches; /* wanted columns that it holds */
} candidate;

typedef struct {
  dk_bytes sample;
  dk_layout_options options;
  size_t start; /* of the first line that counts */
  uint64_t line;
  dk_scan scan;
  dk_arena names;
  dk_error *error;
} search;

bool dk_is_number(const char *name) {
  return *name != '\0' && name[strspn(name, "0123456789")] == '\0';
}

static dk_bytes without_padding(dk_bytes name) {
  static const char *const pads[] = {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf"};
  for (size_t i = 0; i < DK_LENGTH(pads);) {
    const dk_bytes pad = dk_bytes_of_string(pads[i]);
    const size_t size = name.size;
    if (dk_bytes_start_with(name, pad)) {
      name = dk_bytes_after(name, pad.size);
    } else if (size >= pad.size && dk_bytes_equal(dk_bytes_after(name, size - pad.size), pad)) {
      name.size -= pad.size;
    }
    i = name.size == size ? i + 1 : 0;
  }
  return name;
}

bool dk_column_names_match(const char *a, const char *b) {
  const dk_bytes names[] = {without_padding(dk_bytes_of_string(a)),
                            without_padding(dk_bytes_of_string(b))};
  UChar units[2][NAME_MAX_UNITS];
  int32_t sizes[2] = {};
  UErrorCode code = U_ZERO_ERROR;
  for (int i = 0; i < 2; i++) {
    u_strFromUTF8(units[i], NAME_MAX_UNITS, &sizes[i], (const char *)names[i].data,
                  (int32_t)names[i].size, &code);
  }
  const int order =
      unorm_compare(units[0], sizes[0], units[1], sizes[1], U_COMPARE_IGNORE_CASE, &code);
  return U_SUCCESS(code) ? order == 0 : dk_bytes_equal(names[0], names[1]);
}

static bool scan_record(search *state, candidate *record) {
  dk_scan_clear(&state->scan);
  dk_scan_records(&state->scan, record->dialect, state->sample, record->start, 1);
  record->count = DK_BUFFER_COUNT(&state->scan.ends, uint32_t);
  if (record->count > 0) {
    record->end = DK_BUFFER_ITEMS(&state->scan.ends, uint32_t)[record->count - 1];
  }
  return record->count > 0;
}

/* The fields of the record that was last scanned. */
static const char **read_names(const search *state, const candidate *record, dk_arena *arena) {
  const uint32_t *ends = DK_BUFFER_ITEMS(&state->scan.ends, uint32_t);
  const char **names = DK_ARENA_NEW(arena, const char *, record->count);
  DK_AUTO_BUFFER value = {};
  for (size_t i = 0, start = record->start; i < record->count; start = ends[i++] + 1) {
    value.size = 0;
    dk_field_unquote(record->dialect, dk_bytes_of(state->sample.data + start, ends[i] - start),
                     &value);
    const dk_bytes name = without_padding(dk_bytes_of_string(dk_buffer_string(&value)));
    names[i] = (const char *)dk_arena_copy(arena, name).data;
  }
  return names;
}

/* How many columns `name` could mean. Its exact spelling is preferred. */
static size_t find_name(const char *const *names, size_t count, const char *name, size_t *index) {
  size_t found = 0;
  for (int exact = 1; exact >= 0 && found == 0; exact--) {
    for (size_t i = 0; i < count; i++) {
      if (exact ? strcmp(names[i], name) == 0 : dk_column_names_match(names[i], name)) {
        *index = i;
        found++;
      }
    }
  }
  return found;
}

static void weigh(search *state, candidate *record) {
  dk_arena_reset(&state->names);
  const char **names = read_names(state, record, &state->names);
  for (size_t i = 0; i < record->count; i++) {
    record->named += *names[i] != '\0';
  }
  for (size_t i = 0, index = 0; i < state->options.wanted_count; i++) {
    record->matches += find_name(names, record->count, state->options.wanted[i], &index) > 0;
  }
}

static bool is_better(const candidate *a, const candidate *b) {
  return a->matches != b->matches ? a->matches > b->matches : a->named > b->named;
}

/* The reading of a line that looks most like the header. Its `count` is 0 if there is none. */
static candidate read_line(search *state, size_t start, uint64_t line) {
  const char given[] = {(char)state->options.dialect.delimiter, '\0'};
  candidate best = {};
  for (const char *each = *given != '\0' ? given : ",;\t|"; *each != '\0'; each++) {
    candidate record = {{(uint8_t)*each, state->options.dialect.no_quotes}, line, start};
    if (scan_record(state, &record)) {
      weigh(state, &record);
      const bool is_wider = !is_better(&best, &record) && record.count > best.count;
      best = is_better(&record, &best) || is_wider ? record : best;
    }
  }
  return best;
}

static bool next_line(const search *state, size_t *start) {
  const size_t end = dk_find_break(state->sample, *start);
  *start = end < state->sample.size ? dk_after_break(state->sample.data, end) : end;
  return *start < state->sample.size;
}

static dk_status take_header_line(search *state, candidate *header) {
  size_t start = 0;
  for (uint64_t line = 1; line < state->options.header_line; line++) {
    if (!next_line(state, &start)) {
      return dk_fail(state->error, DK_INVALID, "--header-row is past line %" PRIu64 ", %s", line,
                     "the last that can be the header");
    }
  }
  *header = read_line(state, start, state->options.header_line);
  return DK_OK;
}

/* Such as `Customer`, or `Customer,All,,,` from a spreadsheet. */
static bool may_be_title(const candidate *record) {
  return record->named < 2 || 2 * record->named <= record->count;
}

/* Without a row that holds every wanted column, it gives the one that comes nearest. */
static dk_status search_header(search *state, candidate *header) {
  const size_t wanted = state->options.wanted_count;
  size_t start = state->start;
  uint64_t line = state->line;
  do {
    const candidate record = read_line(state, start, line);
    const bool has_header = header->matches == wanted && header->named > 0;
    if (has_header && wanted > 0 && is_better(&record, header)) {
      return dk_fail(state->error, DK_INVALID,
                     "line %" PRIu64 " and line %" PRIu64
                     " could each be the header: say which with --header-row",
                     header->line, line);
    }
    /* A row of data may be wider than the header; a title is seldom half as wide. */
    const bool is_much_wider = record.matches == header->matches && header->named <= 2 &&
                               record.named >= 2 * header->named && record.named > 0;
    *header = record.matches > header->matches || is_much_wider ? record : *header;
  } while ((header->matches < wanted || may_be_title(header)) && ++line <= SAMPLE_LINES &&
           next_line(state, &start));
  return DK_OK;
}

typedef enum {
  FIT_NONE,
  FIT_MOST_ROWS,
  FIT_ALL_ROWS,
} fit;

/* How well `first->dialect` splits the first rows. Fills in the rest of `first`. */
static fit measure_fit(search *state, candidate *first) {
  size_t rows = 0;
  size_t split = 0;
  size_t alike = 0;
  for (candidate record = *first; rows < SAMPLE_LINES && scan_record(state, &record);
       record.start = dk_after_break(state->sample.data, record.end)) {
    const dk_bytes text = dk_bytes_of(state->sample.data + record.start, record.end - record.start);
    if (!dk_record_is_blank(record.dialect, text, ' ')) {
      *first = rows++ == 0 ? record : *first;
      split += record.count > 1;
      alike += record.count == first->count;
    }
  }
  if (2 * split <= rows) {
    return FIT_NONE;
  }
  const bool suits_names =
      state->options.name_count == 0 || state->options.name_count == first->count;
  return alike == rows && suits_names ? FIT_ALL_ROWS : FIT_MOST_ROWS;
}

static dk_status find_first_row(search *state, candidate *first) {
  const dk_dialect given = state->options.dialect;
  *first = (candidate){{given.delimiter != 0 ? given.delimiter : ',', given.no_quotes},
                       .start = state->start};
  measure_fit(state, first);
  fit best = FIT_NONE;
  char rival = '\0';
  for (const char *each = delimiters; *each != '\0' && given.delimiter == 0; each++) {
    candidate record = {{(uint8_t)*each, given.no_quotes}, .start = state->start};
    const fit found = measure_fit(state, &record);
    if (found > best) {
      best = found;
      *first = record;
      rival = '\0';
    } else if (found == best && best != FIT_NONE && first->dialect.delimiter != '\t') {
      rival = *each; /* unlike the others, a tab is never part of the text in row after row */
    }
  }
  if (rival != '\0') {
    return dk_fail(state->error, DK_INVALID,
                   "from line 1 on, both '%c' and '%c' could separate the fields: say which with "
                   "--delimiter",
                   first->dialect.delimiter, rival);
  }
  return DK_OK;
}

static dk_status refuse_unreadable(const search *state) {
  const char *cause = "no header was found: a quote is left open or has text after it "
                      "(--no-quotes reads quotes as text), or the line is longer than 1 MiB";
  if (strspn((const char *)state->sample.data, " \t\r\n,;|") >= state->sample.size) {
    cause = "the file is empty: it has not even a header";
  }
  return dk_fail(state->error, DK_INVALID, "line %" PRIu64 ": %s",
                 DK_MAX(state->options.header_line, 1), cause);
}

static dk_status lay_out_header(search *state, dk_arena *arena, dk_layout *layout) {
  candidate header = {};
  DK_TRY(state->options.header_line > 0 ? take_header_line(state, &header)
                                        : search_header(state, &header));
  if (header.count == 0 || !scan_record(state, &header)) {
    return refuse_unreadable(state);
  }
  const uint8_t *text = state->sample.data;
  *layout = (dk_layout){
      .dialect = header.dialect,
      .column_count = header.count,
      .names = read_names(state, &header, arena),
      .header = dk_arena_copy(arena, dk_bytes_of(text + header.start, header.end - header.start)),
      .uses_crlf = dk_after_break(text, header.end) == header.end + 2,
      .title_lines = header.line - 1,
      .body_offset = dk_after_break(text, header.end),
  };
  layout->body_line = 1 + dk_count_lines(dk_bytes_of(text, layout->body_offset));
  if (!dk_is_utf8(layout->header)) {
    return dk_fail(state->error, DK_INVALID, "line %" PRIu64 ": the header is not valid UTF-8: %s",
                   header.line, encoding_hint);
  }
  return DK_OK;
}

static dk_status lay_out_without_header(search *state, dk_arena *arena, dk_layout *layout) {
  candidate first = {};
  DK_TRY(find_first_row(state, &first));
  *layout = (dk_layout){
      .dialect = first.dialect,
      .column_count = state->options.name_count > 0 ? state->options.name_count : first.count,
      .uses_crlf =
          first.count > 0 && dk_after_break(state->sample.data, first.end) == first.end + 2,
      .body_offset = state->start,
      .body_line = state->line,
  };
  /* A file without a readable row has whatever columns are asked of it. */
  for (size_t i = 0;
       first.count + state->options.name_count == 0 && i < state->options.wanted_count; i++) {
    const size_t number = strtoul(state->options.wanted[i], nullptr, 10);
    layout->column_count = DK_MAX(layout->column_count, DK_MIN(number, UINT16_MAX));
  }
  layout->names = DK_ARENA_NEW(arena, const char *, layout->column_count);
  for (size_t i = 0; i < layout->column_count; i++) {
    DK_AUTO_FREE char *number = dk_format("%zu", i + 1);
    layout->names[i] = dk_arena_copy_string(arena, number);
  }
  return DK_OK;
}

static dk_status refuse_missing(const search *state, const dk_layout *layout, const char *name) {
  const dk_quoted quoted = dk_quote(dk_bytes_of_string(name));
  if (layout->header.data == nullptr && state->options.name_count == 0) {
    return dk_fail(state->error, DK_INVALID,
                   "there is no column %s: without a header the columns are 1 to %zu, as the "
                   "first row has them; see --columns and --delimiter",
                   quoted.text, layout->column_count);
  }
  DK_AUTO_BUFFER all = {};
  DK_AUTO_BUFFER near = {};
  for (size_t i = 0; i < layout->column_count; i++) {
    const dk_quoted column = dk_quote(dk_bytes_of_string(layout->names[i]));
    if (all.size < LISTED_BYTES) {
      dk_buffer_printf(&all, "%s%s", i == 0 ? "" : ", ", column.text);
      dk_buffer_printf(&all, "%s", all.size < LISTED_BYTES ? "" : " ...");
    }
    if (near.size == 0 && dk_name_is_near(name, layout->names[i])) {
      dk_buffer_printf(&near, " (did you mean %s?)", column.text);
    }
  }
  if (state->options.name_count > 0) {
    return dk_fail(state->error, DK_INVALID, "there is no column %s%s: --columns has %s",
                   quoted.text, dk_buffer_string(&near), dk_buffer_string(&all));
  }
  return dk_fail(state->error, DK_INVALID,
                 "there is no column %s%s: line %" PRIu64 " has %s. If that is not the header, see "
                 "--header-row, --no-header and --delimiter",
                 quoted.text, dk_buffer_string(&near), layout->title_lines + 1,
                 dk_buffer_string(&all));
}

static dk_status find_wanted(const search *state, const dk_layout *layout, size_t which) {
  const char *name = state->options.wanted[which];
  const size_t found = find_name(layout->names, layout->column_count, name, &layout->wanted[which]);
  if (found > 1) {
    return dk_fail(state->error, DK_INVALID,
                   "line %" PRIu64 " has %zu columns named %s: name them anew with --header-row "
                   "%" PRIu64 " --columns A,B,...",
                   layout->title_lines + 1, found, dk_quote(dk_bytes_of_string(name)).text,
                   layout->title_lines + 1);
  }
  if (found == 0 && state->options.name_count > 0 && dk_is_number(name)) {
    layout->wanted[which] = strtoul(name, nullptr, 10) - 1;
    return layout->wanted[which] < layout->column_count ? DK_OK
                                                        : refuse_missing(state, layout, name);
  }
  return found == 1 ? DK_OK : refuse_missing(state, layout, name);
}

/* Excel's way to name the delimiter is a first line such as `sep=;`. */
static void read_separator_line(search *state) {
  const size_t size = strlen("sep=;");
  if (dk_bytes_start_with(state->sample, dk_bytes_of_string("sep=")) &&
      dk_find_break(state->sample, 0) == size && next_line(state, &state->start)) {
    state->line = 2;
    if (state->options.dialect.delimiter == 0) {
      state->options.dialect.delimiter = state->sample.data[size - 1];
    }
  }
}

static dk_status lay_out(search *state, dk_arena *arena, dk_layout *layout) {
  const dk_layout_options *options = &state->options;
  if (state->sample.size >= 4 && (memchr(state->sample.data, 0, 2) != nullptr)) {
    return dk_fail(state->error, DK_INVALID,
                   "line 1 has NUL bytes: if it is UTF-16 without a byte order mark, give "
                   "--encoding UTF-16%s",
                   state->sample.data[0] == 0 ? "BE" : "LE");
  }
  read_separator_line(state);
  const bool has_header =
      options->header_line > 0 || (!options->no_header && options->name_count == 0);
  DK_TRY(has_header ? lay_out_header(state, arena, layout)
                    : lay_out_without_header(state, arena, layout));
  if (options->name_count > 0 && options->name_count != layout->column_count) {
    return dk_fail(state->error, DK_INVALID, "--columns has %zu names, but the header has %zu",
                   options->name_count, layout->column_count);
  }
  for (size_t i = 0; i < options->name_count; i++) {
    layout->names[i] = options->names[i];
  }
  layout->wanted = DK_ARENA_NEW(arena, size_t, options->wanted_count);
  for (size_t i = 0; i < options->wanted_count; i++) {
    DK_TRY(find_wanted(state, layout, i));
  }
  return DK_OK;
}

dk_status dk_layout_find(dk_bytes sample, const dk_layout_options *options, dk_arena *arena,
                         dk_layout *layout, dk_error *error) {
  search state = {.sample = sample, .options = *options, .line = 1, .error = error};
  const dk_status status = lay_out(&state, arena, layout);
  dk_scan_free(&state.scan);
  dk_arena_free(&state.names);
  return status;
}
