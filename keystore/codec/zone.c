#include "keystore/codec/zone.h"

#include "keystore/codec/calendar.h"

#include <unicode/ucal.h>
#include <unicode/ustring.h>

constexpr int NAME_CAPACITY = 64;

/* ICU also knows Java's old abbreviations, in which BST is Bangladesh and IST only India. */
static bool is_abbreviation(const char *name) {
  return strlen(name) <= 3;
}

dk_status dk_zone_open(dk_zone *zone, const char *name, dk_error *error) {
  *zone = (dk_zone){};
  if (name[0] == '\0' || dk_offset_parse(dk_bytes_of_string(name), &zone->offset_micros)) {
    return DK_OK;
  }
  UChar id[NAME_CAPACITY];
  UChar canonical[NAME_CAPACITY];
  int32_t size = 0;
  UBool known = false;
  UErrorCode code = U_ZERO_ERROR;
  u_strFromUTF8(id, NAME_CAPACITY, &size, name, -1, &code);
  ucal_getCanonicalTimeZoneID(id, size, canonical, NAME_CAPACITY, &known, &code);
  if (U_FAILURE(code) || !known || is_abbreviation(name)) {
    return dk_fail(error, DK_INVALID,
                   "%s is not a time zone: use a name such as Europe/Paris, or an offset such as "
                   "+09:00",
                   dk_quote(dk_bytes_of_string(name)).text);
  }
  zone->calendar = ucal_open(id, size, "", UCAL_GREGORIAN, &code);
  DK_ASSERT(U_SUCCESS(code));
  return DK_OK;
}

void dk_zone_close(dk_zone *zone) {
  ucal_close(zone->calendar);
  zone->calendar = nullptr;
}

/* Where the clocks change, `side` chooses the offset from before or after. */
static int64_t offset_at(UCalendar *calendar, int64_t local_micros, UTimeZoneLocalOption side) {
  const int64_t millis = local_micros / DK_MILLISECOND - (local_micros % DK_MILLISECOND < 0);
  int32_t standard = 0;
  int32_t summer = 0;
  UErrorCode code = U_ZERO_ERROR;
  ucal_setMillis(calendar, (UDate)millis, &code);
  ucal_getTimeZoneOffsetFromLocal(calendar, side, side, &standard, &summer, &code);
  DK_ASSERT(U_SUCCESS(code));
  return (standard + summer) * DK_MILLISECOND;
}

dk_status dk_zone_resolve(dk_zone *zone, const dk_moment *moment, int64_t *micros,
                          dk_error *error) {
  const int64_t local = moment->days * DK_DAY + moment->time_micros;
  if (moment->has_offset || zone->calendar == nullptr) {
    *micros = local - (moment->has_offset ? moment->offset_micros : zone->offset_micros);
    return DK_OK;
  }
  const int64_t before = offset_at(zone->calendar, local, UCAL_TZ_LOCAL_FORMER);
  const int64_t after = offset_at(zone->calendar, local, UCAL_TZ_LOCAL_LATTER);
  if (before != after && moment->has_time) {
    return dk_fail(error, DK_INVALID,
                   "the clocks of that time zone %s this time: write it with its offset, or give "
                   "an offset as --timezone",
                   before < after ? "skip" : "repeat");
  }
  *micros = local - before;
  return DK_OK;
}
