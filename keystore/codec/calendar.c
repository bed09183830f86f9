#include "keystore/codec/calendar.h"

#include <inttypes.h>

constexpr int LAST_YEAR = 9999;
constexpr int DAYS_IN_400_YEARS = 146097;

static bool is_leap(int64_t year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int64_t first_day_of(int64_t year) {
  const int64_t past = year - 1;
  return DK_FIRST_DATE + past * 365 + past / 4 - past / 100 + past / 400;
}

/* `month` may be 13. */
static int64_t days_before_month(int64_t year, int64_t month) {
  static const short days[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  return days[month - 1] + (month > 2 && is_leap(year));
}

bool dk_date_of(int64_t year, int64_t month, int64_t day, int64_t *days) {
  if (year < 1 || year > LAST_YEAR || month < 1 || month > 12 || day < 1) {
    return false;
  }
  const int64_t day_of_year = days_before_month(year, month) + day - 1;
  *days = first_day_of(year) + day_of_year;
  return day_of_year < days_before_month(year, month + 1);
}

static void put_digits(dk_buffer *out, char lead, int64_t number, size_t width) {
  if (lead != '\0') {
    dk_buffer_put_byte(out, (uint8_t)lead);
  }
  char *digits = dk_buffer_extend(out, width);
  for (; width > 0; number /= 10) {
    digits[--width] = (char)('0' + number % 10);
  }
}

void dk_date_format(int64_t days, dk_buffer *out) {
  if (!dk_date_in_range(days)) {
    dk_buffer_printf(out, "%" PRId64 " days from 1970", days);
    return;
  }
  int64_t year = (days - DK_FIRST_DATE) * 400 / DAYS_IN_400_YEARS + 1; /* at most one short */
  year += first_day_of(year + 1) <= days;
  const int64_t day_of_year = days - first_day_of(year);
  int64_t month = day_of_year / 31 + 1; /* likewise */
  month += days_before_month(year, month + 1) <= day_of_year;
  put_digits(out, '\0', year, 4);
  put_digits(out, '-', month, 2);
  put_digits(out, '-', day_of_year - days_before_month(year, month) + 1, 2);
}

void dk_timestamp_format(int64_t micros, dk_buffer *out) {
  if (!dk_timestamp_in_range(micros)) {
    dk_buffer_printf(out, "%" PRId64 " microseconds from 1970", micros);
    return;
  }
  const int64_t since_first = micros - DK_FIRST_DATE * DK_DAY;
  const int64_t seconds = since_first % DK_DAY / DK_SECOND;
  dk_date_format(DK_FIRST_DATE + since_first / DK_DAY, out);
  put_digits(out, 'T', seconds / 3600, 2);
  put_digits(out, ':', seconds / 60 % 60, 2);
  put_digits(out, ':', seconds % 60, 2);
  if (since_first % DK_SECOND != 0) {
    put_digits(out, '.', since_first % DK_SECOND, 6);
    while (out->data[out->size - 1] == '0') {
      out->size--;
    }
  }
  dk_buffer_put_byte(out, 'Z');
}
