#include "keystore/dimension/reverse.h"

#include "base/sort.h"
#include "keystore/history/slots.h"

/* Ids that are sorted together, so that each block is read once for them. */
constexpr int MAX_ROUND = 65536;

typedef struct {
  dk_id_state state;
  dk_bytes key;
} reversed;

dk_status dk_add_key_or_nulls(const dk_key_schema *schema, dk_bytes key, dk_column_builder *parts,
                              dk_error *error) {
  if (key.data != nullptr) {
    return dk_key_to_columns(schema, key, parts, error);
  }
  for (size_t i = 0; i < schema->part_count; i++) {
    dk_column_add_null(&parts[i]);
  }
  return DK_OK;
}

/* A version leaves its key to its member, whose id goes to `members`. */
static dk_status read_id(dk_slot_cursor *slots, const dk_sort_item *item, dk_arena *arena,
                         reversed *results, dk_buffer *members, dk_error *error) {
  const int64_t id = (int64_t)dk_sort_key((int64_t)item->key);
  dk_slots_seek(slots, id);
  if (!slots->valid || slots->slot.id != id) {
    return slots->valid ? DK_OK : dk_slots_check(slots, error);
  }
  const dk_slot_kind kind = slots->slot.kind;
  if (kind == DK_SLOT_VERSION) {
    *DK_BUFFER_PUSH(members, dk_sort_item) =
        (dk_sort_item){dk_sort_key(dk_slot_member_id(&slots->slot)), item->payload};
    return DK_OK;
  }
  reversed *result = &results[item->payload];
  result->state = kind == DK_SLOT_MEMBER   ? DK_ID_MEMBER
                  : kind == DK_SLOT_ERASED ? DK_ID_ERASED
                                           : DK_ID_SPECIAL;
  const dk_bytes key = dk_slot_key(&slots->slot);
  result->key = key.data == nullptr ? key : dk_arena_copy(arena, key);
  return DK_OK;
}

typedef struct {
  size_t first;
  size_t count;
  size_t most_bytes; /* past which it gives up, unless it has only one id */
  reversed *results;
  dk_arena arena;
} id_round;

static void free_round(id_round *round) {
  dk_arena_free(&round->arena);
}

static bool is_too_large(const id_round *round) {
  return round->count > 1 && round->arena.used_bytes > round->most_bytes;
}

/* `wanted` holds a dk_sort_item for each id, with its place in the results. */
static dk_status read_ids(dk_slot_cursor *slots, const dk_buffer *wanted, id_round *round,
                          dk_buffer *members, dk_error *error) {
  dk_sort_item *order = DK_BUFFER_ITEMS(wanted, dk_sort_item);
  dk_sort(order, DK_BUFFER_COUNT(wanted, dk_sort_item));
  for (size_t i = 0; i < DK_BUFFER_COUNT(wanted, dk_sort_item) && !is_too_large(round); i++) {
    DK_TRY(read_id(slots, &order[i], &round->arena, round->results, members, error));
  }
  return DK_OK;
}

static dk_status try_round(dk_slot_cursor *slots, const dk_column *ids, id_round *round,
                           dk_error *error) {
  dk_arena_reset(&round->arena);
  round->results = DK_ARENA_NEW(&round->arena, reversed, round->count);
  DK_AUTO_BUFFER wanted = {};
  for (size_t i = 0; i < round->count; i++) {
    if (!dk_column_is_null(ids, round->first + i)) {
      *DK_BUFFER_PUSH(&wanted, dk_sort_item) =
          (dk_sort_item){dk_sort_key(dk_column_integer(ids, round->first + i)), i};
    }
  }
  DK_AUTO_BUFFER members = {};
  DK_TRY(read_ids(slots, &wanted, round, &members, error));
  wanted.size = 0;
  DK_TRY(read_ids(slots, &members, round, &wanted, error));
  return wanted.size == 0 ? DK_OK
                          : dk_db_damaged(slots->cursor->db, "a version has no member", error);
}

/* Lowers its count if the keys are far longer than the dimension's usual ones. */
static dk_status read_round(dk_slot_cursor *slots, const dk_column *ids, id_round *round,
                            dk_error *error) {
  for (;; round->count = DK_MAX(round->count / 4, 1)) {
    DK_TRY(try_round(slots, ids, round, error));
    if (!is_too_large(round)) {
      return DK_OK;
    }
  }
}

dk_status dk_reverse(dk_keystore *keystore, dk_entry *dimension, const dk_column *ids,
                     size_t limit_bytes, dk_rows_builder *parts, dk_buffer *states,
                     dk_error *error) {
  const dk_dimension *definition = dk_dimension_of(dimension);
  const dk_counter_value counter = dk_counter_get(dimension);
  const size_t usual_key_bytes = counter.key_bytes / (counter.slots + 1) + 8;
  const size_t usual_count = DK_MIN(limit_bytes / usual_key_bytes + 1, MAX_ROUND);
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  dk_slot_cursor slots = {&cursor, dimension->number};
  /* Beside the keys it holds the results, and each key's padding. */
  DK_CLEANUP(free_round)
  id_round round = {.most_bytes = limit_bytes + usual_count * 2 * sizeof(reversed)};
  for (; round.first < ids->rows; round.first += round.count) {
    round.count = DK_MIN(ids->rows - round.first, usual_count);
    DK_TRY(read_round(&slots, ids, &round, error));
    for (size_t i = 0; i < round.count; i++) {
      const reversed *result = &round.results[i];
      const bool unknown = !dk_column_is_null(ids, round.first + i) &&
                           dk_column_integer(ids, round.first + i) == definition->unknown_id;
      dk_buffer_put_byte(states, (uint8_t)(unknown ? DK_ID_UNKNOWN : result->state));
      DK_TRY(dk_add_key_or_nulls(&definition->key, result->key, parts->columns, error));
      if (dk_rows_builder_bytes(parts) >= limit_bytes) {
        return DK_OK;
      }
    }
  }
  return DK_OK;
}
