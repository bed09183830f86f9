#include "keystore/codec/zone.h"

#include "keystore/codec/calendar.h"

constexpr int64_t DAY_SECONDS = DK_DAY / DK_SECOND;

/* CET and EST have zone files, but people mean other things by them too. */
static bool is_abbreviation(const char *name) {
  return strlen(name) <= 3;
}

dk_status dk_zone_open(dk_zone *zone, const char *name, dk_error *error) {
  *zone = (dk_zone){};
  if (name[0] == '\0' || dk_offset_parse(dk_bytes_of_string(name), &zone->offset_micros)) {
    return DK_OK;
  }
  zone->rules = is_abbreviation(name) ? nullptr : dk_tzdata_find(name);
  if (zone->rules == nullptr) {
    return dk_fail(error, DK_INVALID,
                   "%s is not a time zone in the system's tzdata (version %s): use a name such as "
                   "Europe/Paris, or an offset such as +09:00",
                   dk_quote(dk_bytes_of_string(name)).text, dk_tzdata_read_version().text);
  }
  return DK_OK;
}

/* In seconds. They differ where the clocks skip or repeat a local time. */
typedef struct {
  int64_t before;
  int64_t after;
} local_offsets;

/* No offset reaches a day, and no zone changes its clocks twice in two days. */
static local_offsets offsets_of(const dk_tzif *rules, int64_t local_seconds) {
  const int64_t before = dk_tzif_offset_at(rules, local_seconds - DAY_SECONDS);
  const int64_t after = dk_tzif_offset_at(rules, local_seconds + DAY_SECONDS);
  if (before == after) {
    return (local_offsets){.before = before, .after = after};
  }
  const bool comes_before = dk_tzif_offset_at(rules, local_seconds - before) == before;
  const bool comes_after = dk_tzif_offset_at(rules, local_seconds - after) == after;
  return (local_offsets){.before = comes_after && !comes_before ? after : before,
                         .after = comes_before && !comes_after ? before : after};
}

dk_status dk_zone_resolve(dk_zone *zone, const dk_moment *moment, int64_t *micros,
                          dk_error *error) {
  const int64_t local = moment->days * DK_DAY + moment->time_micros;
  if (moment->has_offset || zone->rules == nullptr) {
    *micros = local - (moment->has_offset ? moment->offset_micros : zone->offset_micros);
    return DK_OK;
  }
  const local_offsets offsets =
      offsets_of(zone->rules, moment->days * DAY_SECONDS + moment->time_micros / DK_SECOND);
  if (offsets.before != offsets.after && moment->has_time) {
    return dk_fail(error, DK_INVALID,
                   "the clocks of that time zone %s this time: write it with its offset, or give "
                   "an offset as --timezone",
                   offsets.before < offsets.after ? "skip" : "repeat");
  }
  *micros = local - offsets.before * DK_SECOND;
  return DK_OK;
}
