#include "keystore/codec/moment.h"

#include "keystore/codec/calendar.h"
#include "keystore/codec/scanner.h"

#include <limits.h>

constexpr int FRACTION_DIGITS = 6;
constexpr int MAX_OFFSET_HOURS = 18;
constexpr int PATTERN_MAX_BYTES = 127;
/* As in POSIX, a year of two digits lies between 1969 and 2068. */
constexpr int FIRST_SHORT_YEAR = 69;

typedef enum {
  READ,
  UNREADABLE,
  NO_SUCH_DAY,
  ORDER_IN_DOUBT,
} outcome;

/* One of the three parts of a date. */
typedef struct {
  int64_t value;
  size_t digits; /* 0 for a month's name */
} date_part;

static bool is_space(uint8_t byte) {
  return byte == ' ';
}

static bool is_date_separator(uint8_t byte) {
  return byte == '-' || byte == '/' || byte == '.' || byte == ' ' || byte == ',';
}

/* Takes one of `names`, whole or cut to three letters or more, and gives its place from 1. */
static int64_t scan_name(dk_bytes *text, const char *const *names, size_t count) {
  dk_bytes rest = *text;
  const dk_bytes word = dk_scan_while(&rest, dk_is_letter);
  for (size_t i = 0; word.size >= 3 && i < count; i++) {
    if (strncasecmp(names[i], (const char *)word.data, word.size) == 0) {
      *text = rest;
      return (int64_t)i + 1;
    }
  }
  return 0;
}

static void skip_weekday(dk_bytes *text) {
  static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                      "friday", "saturday", "sunday"};
  if (scan_name(text, names, DK_LENGTH(names)) > 0) {
    dk_scan_while(text, is_date_separator);
  }
}

static bool scan_date_part(dk_bytes *text, date_part *part) {
  static const char *const names[] = {"january",   "february", "march",    "april",
                                      "may",       "june",     "july",     "august",
                                      "september", "october",  "november", "december"};
  const dk_bytes digits = dk_scan_while(text, dk_is_digit);
  part->digits = digits.size;
  if (digits.size == 0) {
    part->value = scan_name(text, names, DK_LENGTH(names));
    return part->value > 0;
  }
  part->value = digits.size <= 4 ? dk_digits_value(digits) : 0;
  return digits.size <= 2 || digits.size == 4;
}

static outcome make_date(date_part year, date_part month, date_part day, int64_t *days) {
  if (year.digits < 2 || month.digits > 2 || day.digits == 0 || day.digits > 2) {
    return UNREADABLE;
  }
  if (year.digits == 2) {
    year.value += year.value < FIRST_SHORT_YEAR ? 2000 : 1900;
  }
  return dk_date_of(year.value, month.value, day.value, days) ? READ : NO_SUCH_DAY;
}

static outcome arrange_date(const date_part parts[3], const char *order, int64_t *days) {
  const bool year_last = parts[2].digits == 4 || parts[0].digits == 0;
  if (parts[0].digits == 4 || (!year_last && strcasecmp(order, "ymd") == 0)) {
    return make_date(parts[0], parts[1], parts[2], days);
  }
  const bool day_first = strcasecmp(order, "dmy") == 0;
  const bool ordered = day_first || strcasecmp(order, "mdy") == 0;
  if (!year_last && !ordered) {
    return ORDER_IN_DOUBT;
  }
  size_t month = day_first ? 1 : 0;
  if (parts[0].digits == 0 || parts[1].digits == 0) {
    month = parts[0].digits == 0 ? 0 : 1;
  } else if (!ordered) {
    if (parts[0].value <= 12 && parts[1].value <= 12 && parts[0].value != parts[1].value) {
      return ORDER_IN_DOUBT;
    }
    month = parts[0].value > 12 ? 1 : 0;
  }
  return make_date(parts[2], parts[month], parts[1 - month], days);
}

/* Eight digits are year, month and day, unless `order` says otherwise. */
static outcome read_compact_date(int64_t number, const char *order, int64_t *days) {
  const date_part year_first[] = {{number / 10000, 4}, {number / 100 % 100, 2}, {number % 100, 2}};
  const date_part year_last[] = {
      {number / 1000000, 2}, {number / 10000 % 100, 2}, {number % 10000, 4}};
  const bool ordered = strcasecmp(order, "dmy") == 0 || strcasecmp(order, "mdy") == 0;
  const date_part *parts = ordered ? year_last : year_first;
  /* 01021203 or 20120304, read the wrong way round, would be a day in the Middle Ages. */
  return parts[ordered ? 2 : 0].value < 1300 && number != 10101 ? ORDER_IN_DOUBT
                                                                : arrange_date(parts, order, days);
}

static outcome scan_date(dk_bytes *text, const char *order, int64_t *days) {
  dk_bytes rest = *text;
  const size_t digits = dk_scan_while(&rest, dk_is_digit).size;
  if (digits == 8 || digits == 14) {
    return read_compact_date(dk_digits_value(dk_scan_take(text, 8)), order, days);
  }
  if (digits == 0) {
    skip_weekday(text);
  }
  date_part parts[3];
  for (size_t i = 0; i < DK_LENGTH(parts); i++) {
    if ((i > 0 && dk_scan_while(text, is_date_separator).size > 2) ||
        !scan_date_part(text, &parts[i])) {
      return UNREADABLE;
    }
  }
  return arrange_date(parts, order, days);
}

/* Takes H, H:MM, H:MM:SS, HHMM or HHMMSS. Returns how many numbers that was, or 0. */
static size_t scan_clock(dk_bytes *text, int64_t clock[3]) {
  dk_bytes digits = dk_scan_while(text, dk_is_digit);
  size_t count = 0;
  if (digits.size == 4 || digits.size == 6) {
    while (digits.size > 0) {
      clock[count++] = dk_digits_value(dk_scan_take(&digits, 2));
    }
  } else if (digits.size == 1 || digits.size == 2) {
    clock[count++] = dk_digits_value(digits);
    while (count < 3 && dk_scan_byte(text, ':')) {
      digits = dk_scan_while(text, dk_is_digit);
      clock[count++] = digits.size == 2 ? dk_digits_value(digits) : 60;
    }
  }
  return clock[1] < 60 && clock[2] < 60 ? count : 0;
}

static int64_t clock_micros(const int64_t clock[3]) {
  return ((clock[0] * 60 + clock[1]) * 60 + clock[2]) * DK_SECOND;
}

static bool scan_fraction_digits(dk_bytes *text, dk_moment *moment) {
  const dk_bytes digits = dk_scan_while(text, dk_is_digit);
  int64_t weight = DK_SECOND;
  for (size_t i = 0; i < digits.size; i++) {
    weight /= 10;
    moment->time_micros += (digits.data[i] - '0') * weight;
    moment->truncated |= i >= FRACTION_DIGITS && digits.data[i] != '0';
  }
  return digits.size > 0;
}

static bool scan_any_fraction(dk_bytes *text, dk_moment *moment) {
  return !(dk_scan_byte(text, '.') || dk_scan_byte(text, ',')) ||
         scan_fraction_digits(text, moment);
}

static bool scan_time(dk_bytes *text, dk_moment *moment) {
  int64_t clock[3] = {};
  const size_t count = scan_clock(text, clock);
  if (count == 0 || (count == 3 && !scan_any_fraction(text, moment))) {
    return false;
  }
  dk_scan_while(text, is_space);
  dk_scan_word(text, "\u202f"); /* the narrow space that Java and browsers put before AM */
  const bool afternoon = dk_scan_word(text, "pm");
  if (afternoon || dk_scan_word(text, "am")) {
    if (clock[0] < 1 || clock[0] > 12) {
      return false;
    }
    clock[0] = clock[0] % 12 + (afternoon ? 12 : 0);
  } else if (count == 1) {
    return false;
  }
  moment->time_micros += clock_micros(clock);
  moment->has_time = true;
  return clock[0] < 24;
}

bool dk_offset_parse(dk_bytes text, int64_t *offset_micros) {
  *offset_micros = 0;
  if (dk_is_word(text, "z") ||
      ((dk_scan_word(&text, "utc") || dk_scan_word(&text, "gmt")) && text.size == 0)) {
    return true;
  }
  const bool west = dk_scan_byte(&text, '-');
  int64_t clock[3] = {};
  if ((!west && !dk_scan_byte(&text, '+')) || scan_clock(&text, clock) == 0) {
    return false;
  }
  *offset_micros = west ? -clock_micros(clock) : clock_micros(clock);
  return text.size == 0 && clock[0] <= MAX_OFFSET_HOURS;
}

/* Reads the time and the offset, if they follow and `moment` lacks them. */
static bool read_rest(dk_bytes text, dk_moment *moment) {
  if (text.size > 0 && !moment->has_time) {
    if (!dk_scan_word(&text, "t") && !dk_scan_byte(&text, ':')) {
      dk_scan_byte(&text, ',');
      dk_scan_while(&text, is_space);
    }
    if (!scan_time(&text, moment)) {
      return false;
    }
  }
  dk_scan_while(&text, is_space);
  if (text.size == 0 || moment->has_offset) {
    return text.size == 0;
  }
  moment->has_offset = true;
  return dk_offset_parse(text, &moment->offset_micros);
}

/* strptime, and %f for a fraction of a second. Returns what is left of `text`, or NULL. */
static const char *match_pattern(const char *text, const char *pattern, struct tm *fields,
                                 dk_moment *moment) {
  const char *fraction = strstr(pattern, "%f");
  if (fraction == nullptr) {
    return strptime(text, pattern, fields);
  }
  char before[PATTERN_MAX_BYTES + 1] = "";
  memcpy(before, pattern, (size_t)(fraction - pattern));
  const char *matched = strptime(text, before, fields);
  dk_bytes rest = dk_bytes_of_string(matched == nullptr ? "" : matched);
  return scan_fraction_digits(&rest, moment)
             ? strptime((const char *)rest.data, fraction + 2, fields)
             : nullptr;
}

static outcome read_by_pattern(dk_bytes text, const char *pattern, dk_moment *moment) {
  char copy[2 * PATTERN_MAX_BYTES] = "";
  if (text.size >= sizeof copy) {
    return UNREADABLE;
  }
  memcpy(copy, text.data, text.size);
  struct tm fields = {.tm_year = -1900, .tm_mday = 1, .tm_hour = -1, .tm_gmtoff = LONG_MIN};
  const char *matched = match_pattern(copy, pattern, &fields, moment);
  /* %Y would take the 24 of 1/2/24 for a year of antiquity. */
  const bool short_year = fields.tm_year < 100 - 1900 && strstr(copy, "00") == nullptr;
  if (matched == nullptr || short_year || fields.tm_sec > 59) {
    return UNREADABLE;
  }
  moment->has_time = fields.tm_hour >= 0;
  moment->has_offset = fields.tm_gmtoff != LONG_MIN;
  moment->offset_micros = moment->has_offset ? fields.tm_gmtoff * DK_SECOND : 0;
  moment->time_micros +=
      clock_micros((int64_t[]){DK_MAX(fields.tm_hour, 0), fields.tm_min, fields.tm_sec});
  dk_bytes rest = dk_bytes_after(text, (size_t)(matched - copy));
  if ((strstr(pattern, "%S") != nullptr && !scan_any_fraction(&rest, moment)) ||
      dk_is_digit(dk_scan_peek(&rest)) || !read_rest(rest, moment)) {
    return UNREADABLE;
  }
  return dk_date_of(fields.tm_year + 1900L, fields.tm_mon + 1, fields.tm_mday, &moment->days)
             ? READ
             : NO_SUCH_DAY;
}

static bool starts_as_iso(dk_bytes text) {
  return dk_scan_while(&text, dk_is_digit).size == 4 && dk_scan_byte(&text, '-');
}

static outcome read_moment(dk_bytes text, const char *date_format, dk_moment *moment) {
  *moment = (dk_moment){};
  if (date_format[0] != '\0' && strchr(date_format, '%') != nullptr) {
    /* One pattern serves all the columns of a file, and those in ISO 8601 need none. */
    const outcome result = read_by_pattern(text, date_format, moment);
    const bool try_iso = result == UNREADABLE && starts_as_iso(text) &&
                         strncmp(date_format, "%Y-%d", strlen("%Y-%d")) != 0;
    return try_iso ? read_moment(text, "", moment) : result;
  }
  const outcome result = scan_date(&text, date_format, &moment->days);
  return read_rest(text, moment) ? result : UNREADABLE;
}

dk_status dk_moment_parse(dk_bytes text, const char *date_format, dk_moment *moment,
                          dk_error *error) {
  const outcome result = read_moment(text, date_format, moment);
  if (result == READ) {
    return DK_OK;
  }
  const dk_quoted quoted = dk_quote(text);
  if (date_format[0] != '\0') {
    return dk_fail(error, DK_INVALID, "%s is not a date or time by --date-format %s", quoted.text,
                   dk_quote(dk_bytes_of_string(date_format)).text);
  }
  static const char *const causes[] = {
      [UNREADABLE] = "is not a date or time: write it as 2024-03-31 or 2024-03-31T14:30:00+02:00, "
                     "or give a pattern with --date-format",
      [NO_SUCH_DAY] = "is not a day of the calendar",
      [ORDER_IN_DOUBT] = "leaves the order of day, month and year in doubt: give --date-format "
                         "dmy, mdy or ymd",
  };
  return dk_fail(error, DK_INVALID, "%s %s", quoted.text, causes[result]);
}

static bool has_directive(const char *pattern, const char *letters) {
  for (const char *at = strchr(pattern, '%'); at != nullptr && at[1] != '\0';
       at = strchr(at + 2, '%')) {
    if (strchr(letters, at[1]) != nullptr) {
      return true;
    }
  }
  return false;
}

dk_status dk_date_format_check(const char *date_format, dk_error *error) {
  const dk_bytes text = dk_bytes_of_string(date_format);
  if (text.size == 0 || dk_is_word(text, "dmy") || dk_is_word(text, "mdy") ||
      dk_is_word(text, "ymd")) {
    return DK_OK;
  }
  /* strptime skips the name that %Z matches, which would shift times in silence. */
  if (text.size <= PATTERN_MAX_BYTES && has_directive(date_format, "YyFDs") &&
      has_directive(date_format, "mbBhjFDs") && !has_directive(date_format, "Z")) {
    return DK_OK;
  }
  return dk_fail(error, DK_INVALID,
                 "%s is not a date format: use dmy, mdy, ymd, or a strptime pattern with a year "
                 "and a month and without %%Z, such as %%d.%%m.%%Y",
                 dk_quote(text).text);
}
