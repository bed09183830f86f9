#include "keystore/history/slot_round.h"

#include "keystore/counter.h"

constexpr int ROUND_SLOTS = 2048;
/* Of its keys, and of its entries in each series. */
constexpr size_t ROUND_BYTES = 512 * DK_KIB;

dk_status dk_slot_round_read(dk_slot_round *round, dk_series series, const dk_bytes **entries,
                             dk_error *error) {
  dk_bytes *read = dk_arena_take(&round->arena, round->count * sizeof *read);
  DK_AUTO_PAGES pages = {round->entry_number, series, &round->arena};
  *entries = read;
  size_t count = round->count;
  DK_TRY(dk_pages_read_some(&pages, round->cursor, round->ids, &count, ROUND_BYTES, read, error));
  if (count < round->count) {
    round->next_id = round->ids[count];
    round->count = count;
  }
  return DK_OK;
}

dk_status dk_slot_round_next(dk_slot_round *round, dk_error *error) {
  dk_arena_reset(&round->arena);
  dk_slot *slots = dk_arena_take(&round->arena, ROUND_SLOTS * sizeof *slots);
  int64_t *ids = dk_arena_take(&round->arena, ROUND_SLOTS * sizeof *ids);
  round->slots = slots;
  round->ids = ids;
  round->count = 0;
  dk_slot_cursor stored = {round->cursor, round->entry_number};
  for (dk_slots_seek(&stored, round->next_id); stored.valid; dk_slots_next(&stored)) {
    if (stored.slot.kind == DK_SLOT_ALIAS) {
      continue;
    }
    if (round->count == ROUND_SLOTS || round->arena.used_bytes > ROUND_BYTES) {
      break;
    }
    ids[round->count] = stored.slot.id;
    slots[round->count++] = (dk_slot){stored.slot.id, stored.slot.kind,
                                      dk_arena_copy(&round->arena, stored.slot.bytes)};
  }
  round->next_id = stored.valid ? stored.slot.id : DK_NO_ID;
  DK_TRY(stored.valid ? DK_OK : dk_slots_check(&stored, error));
  return dk_slot_round_read(round, DK_SERIES_MEMBERS, &round->entries, error);
}

void dk_slot_round_free(dk_slot_round *round) {
  dk_arena_free(&round->arena);
}
