#include "keystore/codec/tzif.h"

#include "keystore/codec/calendar.h"
#include "keystore/codec/scanner.h"

constexpr int64_t HOUR_SECONDS = 3600;
constexpr int64_t DAY_SECONDS = 24 * HOUR_SECONDS;
/* The calendar repeats itself after 400 years. */
constexpr int64_t CYCLE_SECONDS = 146097 * DAY_SECONDS;
/* An offset, a flag for summer time, and the place of an abbreviation. */
constexpr size_t TYPE_BYTES = 6;

/* ---- The file ---- */

/* A file has two blocks alike, whose times take four bytes and then eight. */
static void read_block(dk_reader *file, size_t time_bytes, dk_tzif *zone) {
  if (!dk_bytes_equal(dk_read_bytes(file, 4), dk_bytes_of_string("TZif")) ||
      dk_read_byte(file) < '2') {
    dk_reader_fail(file);
  }
  dk_read_bytes(file, 15);
  const size_t utc_flags = dk_read_uint32(file);
  const size_t standard_flags = dk_read_uint32(file);
  const size_t leap_seconds = dk_read_uint32(file);
  zone->transition_count = dk_read_uint32(file);
  const size_t types = dk_read_uint32(file);
  const size_t abbreviation_bytes = dk_read_uint32(file);
  zone->transition_times = dk_read_bytes(file, zone->transition_count * time_bytes);
  zone->transition_types = dk_read_bytes(file, zone->transition_count);
  zone->types = dk_read_bytes(file, types * TYPE_BYTES);
  dk_read_bytes(file, abbreviation_bytes + standard_flags + utc_flags);
  for (size_t i = 0; i < zone->transition_types.size; i++) {
    if (zone->transition_types.data[i] >= types) {
      dk_reader_fail(file);
    }
  }
  /* Our times count no leap seconds. */
  if (types == 0 || leap_seconds > 0) {
    dk_reader_fail(file);
  }
}

static int64_t read_number(dk_reader *rule, int64_t least, int64_t most) {
  const dk_bytes digits = dk_scan_while(&rule->rest, dk_is_digit);
  const int64_t number = digits.size > 0 && digits.size <= 3 ? dk_digits_value(digits) : -1;
  if (number < least || number > most) {
    dk_reader_fail(rule);
  }
  return number;
}

static void expect_byte(dk_reader *rule, uint8_t byte) {
  if (!dk_scan_byte(&rule->rest, byte)) {
    dk_reader_fail(rule);
  }
}

static bool is_within_brackets(uint8_t byte) {
  return byte != '>';
}

static void skip_abbreviation(dk_reader *rule) {
  if (dk_scan_byte(&rule->rest, '<')) {
    dk_scan_while(&rule->rest, is_within_brackets);
    expect_byte(rule, '>');
  } else {
    dk_scan_while(&rule->rest, dk_is_letter);
  }
}

/* [-]h[:mm[:ss]] */
static int64_t read_seconds(dk_reader *rule) {
  const bool is_negative = dk_scan_sign(&rule->rest);
  int64_t seconds = read_number(rule, 0, 167) * HOUR_SECONDS;
  for (int64_t unit = 60; unit > 0 && dk_scan_byte(&rule->rest, ':'); unit /= 60) {
    seconds += read_number(rule, 0, 59) * unit;
  }
  return is_negative ? -seconds : seconds;
}

static dk_clock_change read_change(dk_reader *rule) {
  dk_clock_change change = {};
  expect_byte(rule, ',');
  if (dk_scan_byte(&rule->rest, 'M')) {
    change.form = DK_CHANGE_ON_WEEKDAY;
    change.month = read_number(rule, 1, 12);
    expect_byte(rule, '.');
    change.week = read_number(rule, 1, 5);
    expect_byte(rule, '.');
    change.day = read_number(rule, 0, 6);
  } else {
    change.form = dk_scan_byte(&rule->rest, 'J') ? DK_CHANGE_ON_JULIAN_DAY : DK_CHANGE_ON_DAY;
    change.day = read_number(rule, 0, 365);
  }
  change.time = dk_scan_byte(&rule->rest, '/') ? read_seconds(rule) : 2 * HOUR_SECONDS;
  return change;
}

/* Such as "CET-1CEST,M3.5.0,M10.5.0/3", whose offsets count westwards. */
static void read_rule(dk_reader *rule, dk_tzif *zone) {
  skip_abbreviation(rule);
  zone->standard_offset = -read_seconds(rule);
  zone->has_summer = dk_scan_peek(&rule->rest) != '\n';
  if (zone->has_summer) {
    skip_abbreviation(rule);
    zone->summer_offset = dk_scan_peek(&rule->rest) == ',' ? zone->standard_offset + HOUR_SECONDS
                                                           : -read_seconds(rule);
    zone->summer_begins = read_change(rule);
    zone->summer_ends = read_change(rule);
  }
}

bool dk_tzif_decode(dk_tzif *zone, dk_bytes file) {
  *zone = (dk_tzif){};
  dk_reader reader = dk_reader_of(file);
  read_block(&reader, sizeof(int32_t), zone);
  read_block(&reader, sizeof(int64_t), zone);
  expect_byte(&reader, '\n');
  zone->has_rule = dk_scan_peek(&reader.rest) != '\n';
  if (zone->has_rule) {
    read_rule(&reader, zone);
  }
  expect_byte(&reader, '\n');
  return !reader.failed;
}

/* ---- Offsets ---- */

static int64_t first_of(int64_t year, int64_t month) {
  int64_t days = 0;
  DK_ASSERT(dk_date_of(year + (month - 1) / 12, (month - 1) % 12 + 1, 1, &days));
  return days;
}

/* Since 1970. `year` is later than that. */
static int64_t day_of_change(const dk_clock_change *change, int64_t year) {
  constexpr int THURSDAY = 4;
  constexpr int JULIAN_FIRST_OF_MARCH = 60;
  if (change->form == DK_CHANGE_ON_DAY) {
    return first_of(year, 1) + change->day;
  }
  if (change->form == DK_CHANGE_ON_JULIAN_DAY) {
    return change->day < JULIAN_FIRST_OF_MARCH
               ? first_of(year, 1) + change->day - 1
               : first_of(year, 3) + change->day - JULIAN_FIRST_OF_MARCH;
  }
  const int64_t first = first_of(year, change->month);
  const int64_t day =
      first + (change->day + 7 - (first + THURSDAY) % 7) % 7 + 7 * (change->week - 1);
  return day < first_of(year, change->month + 1) ? day : day - 7;
}

static int64_t offset_by_rule(const dk_tzif *zone, int64_t utc_seconds) {
  if (!zone->has_summer) {
    return zone->standard_offset;
  }
  /* The same moment in a cycle whose neighbouring years are all in range. */
  const int64_t time = utc_seconds % CYCLE_SECONDS + 2 * CYCLE_SECONDS;
  const int64_t about_year = 1970 + time / (CYCLE_SECONDS / 400);
  int64_t last_begin = 0;
  int64_t last_end = 0;
  for (int64_t year = about_year - 2; year <= about_year + 1; year++) {
    const int64_t begin = day_of_change(&zone->summer_begins, year) * DAY_SECONDS +
                          zone->summer_begins.time - zone->standard_offset;
    const int64_t end = day_of_change(&zone->summer_ends, year) * DAY_SECONDS +
                        zone->summer_ends.time - zone->summer_offset;
    last_begin = begin <= time ? begin : last_begin;
    last_end = end <= time ? end : last_end;
  }
  /* Summer time that lasts all year begins as it ends. */
  return last_begin >= last_end ? zone->summer_offset : zone->standard_offset;
}

static size_t transitions_up_to(const dk_tzif *zone, int64_t utc_seconds) {
  size_t low = 0;
  for (size_t high = zone->transition_count; low < high;) {
    const size_t middle = (low + high) / 2;
    dk_reader time = dk_reader_of(dk_bytes_after(zone->transition_times, middle * sizeof(int64_t)));
    if ((int64_t)dk_read_uint64(&time) <= utc_seconds) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

int64_t dk_tzif_offset_at(const dk_tzif *zone, int64_t utc_seconds) {
  const size_t passed = transitions_up_to(zone, utc_seconds);
  if (passed == zone->transition_count && zone->has_rule) {
    return offset_by_rule(zone, utc_seconds);
  }
  const size_t type = passed == 0 ? 0 : zone->transition_types.data[passed - 1];
  dk_reader offset = dk_reader_of(dk_bytes_after(zone->types, type * TYPE_BYTES));
  return (int32_t)dk_read_uint32(&offset);
}
