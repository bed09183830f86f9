#include "keystore/clock.h"

#include "keystore/dimension/dimension.h"
#include "keystore/history/ledger.h"

/* It stays the same until the clock is set: CLOCK_BOOTTIME also runs while the machine sleeps. */
static int64_t read_boot_micros(void) {
  return dk_wall_micros() - dk_clock_read(CLOCK_BOOTTIME);
}

void dk_clock_init(dk_clock *clock) {
  *clock = (dk_clock){.boot_micros = read_boot_micros()};
  pthread_mutex_init(&clock->mutex, nullptr);
}

void dk_clock_forget_loads(dk_clock *clock) {
  DK_LOCK(&clock->mutex);
  clock->has_read_loads = false;
}

static void keep_if_later(dk_clock *clock, uint32_t entry_number, int64_t micros) {
  if (micros > clock->last_load_micros) {
    clock->last_load_micros = micros;
    clock->last_load_entry = entry_number;
  }
}

void dk_clock_note_load(dk_clock *clock, uint32_t entry_number, int64_t micros) {
  DK_LOCK(&clock->mutex);
  keep_if_later(clock, entry_number, micros);
}

dk_status dk_clock_check_steady(const dk_clock *clock, dk_error *error) {
  const int64_t step = read_boot_micros() - clock->boot_micros;
  if (llabs(step) <= DK_CLOCK_TOLERANCE) {
    return DK_OK;
  }
  return dk_fail(error, DK_CONFLICT,
                 "the store's clock has jumped %s by %.1f hours since the store was opened: set "
                 "the clock right, or restart the server if it is right now",
                 step > 0 ? "forward" : "back", (double)llabs(step) / (3600 * DK_SECOND));
}

static dk_status read_loads(dk_keystore *keystore, dk_error *error) {
  dk_clock *clock = &keystore->clock;
  clock->last_load_micros = 0;
  clock->last_load_entry = 0;
  DK_AUTO_BUFFER entries = {};
  dk_catalog_list(keystore, &entries);
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&entries, dk_entry *); i++) {
    const dk_entry *entry = DK_BUFFER_ITEMS(&entries, dk_entry *)[i];
    if (entry->kind == &dk_dimension_kind && dk_dimension_has_history(dk_dimension_of(entry))) {
      dk_ledger ledger;
      DK_TRY(dk_ledger_read(&cursor, entry->number, &ledger, error));
      keep_if_later(clock, entry->number, ledger.clock);
    }
  }
  return DK_OK;
}

dk_status dk_clock_now(dk_keystore *keystore, int64_t *micros, dk_error *error) {
  dk_clock *clock = &keystore->clock;
  DK_TRY(dk_clock_check_steady(clock, error));
  DK_LOCK(&clock->mutex);
  const bool was_dropped = clock->last_load_entry != 0 &&
                           dk_catalog_find_number(keystore, clock->last_load_entry) == nullptr;
  if (!clock->has_read_loads || was_dropped) {
    clock->has_read_loads = false;
    DK_TRY(read_loads(keystore, error));
    clock->has_read_loads = true;
  }
  *micros = DK_MAX(dk_wall_micros(), clock->last_load_micros);
  return DK_OK;
}
