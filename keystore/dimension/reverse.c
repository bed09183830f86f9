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

/* `wanted` holds a dk_sort_item for each id, with its place in `results`. */
static dk_status read_ids(dk_slot_cursor *slots, const dk_buffer *wanted, dk_arena *arena,
                          reversed *results, dk_buffer *members, dk_error *error) {
  dk_sort_item *order = DK_BUFFER_ITEMS(wanted, dk_sort_item);
  dk_sort(order, DK_BUFFER_COUNT(wanted, dk_sort_item));
  for (size_t i = 0; i < DK_BUFFER_COUNT(wanted, dk_sort_item); i++) {
    DK_TRY(read_id(slots, &order[i], arena, results, members, error));
  }
  return DK_OK;
}

static dk_status read_round(dk_slot_cursor *slots, const dk_column *ids, size_t first, size_t count,
                            dk_arena *arena, reversed *results, dk_error *error) {
  DK_AUTO_BUFFER wanted = {};
  for (size_t i = 0; i < count; i++) {
    if (!dk_column_is_null(ids, first + i)) {
      *DK_BUFFER_PUSH(&wanted, dk_sort_item) =
          (dk_sort_item){dk_sort_key(dk_column_integer(ids, first + i)), i};
    }
  }
  DK_AUTO_BUFFER members = {};
  DK_TRY(read_ids(slots, &wanted, arena, results, &members, error));
  wanted.size = 0;
  DK_TRY(read_ids(slots, &members, arena, results, &wanted, error));
  return wanted.size == 0 ? DK_OK
                          : dk_db_damaged(slots->cursor->db, "a version has no member", error);
}

dk_status dk_reverse(dk_keystore *keystore, dk_entry *dimension, const dk_column *ids,
                     size_t limit_bytes, dk_rows_builder *parts, dk_buffer *states,
                     dk_error *error) {
  const dk_dimension *definition = dk_dimension_of(dimension);
  const dk_counter_value counter = dk_counter_get(dimension);
  const size_t usual_key_bytes = counter.key_bytes / (counter.slots + 1) + 8;
  const size_t round = DK_MIN(limit_bytes / usual_key_bytes + 1, MAX_ROUND);
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  dk_slot_cursor slots = {&cursor, dimension->number};
  DK_AUTO_ARENA arena = {};
  for (size_t first = 0; first < ids->rows; first += round) {
    const size_t count = DK_MIN(ids->rows - first, round);
    dk_arena_reset(&arena);
    reversed *results = DK_ARENA_NEW(&arena, reversed, count);
    DK_TRY(read_round(&slots, ids, first, count, &arena, results, error));
    for (size_t i = 0; i < count; i++) {
      const bool unknown = !dk_column_is_null(ids, first + i) &&
                           dk_column_integer(ids, first + i) == definition->unknown_id;
      dk_buffer_put_byte(states, (uint8_t)(unknown ? DK_ID_UNKNOWN : results[i].state));
      DK_TRY(dk_add_key_or_nulls(&definition->key, results[i].key, parts->columns, error));
      if (dk_rows_builder_bytes(parts) >= limit_bytes) {
        return DK_OK;
      }
    }
  }
  return DK_OK;
}
