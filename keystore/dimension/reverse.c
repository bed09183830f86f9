#include "keystore/dimension/reverse.h"

#include "base/sort.h"

/* Ids that are sorted together, so that each block is read once for them. */
#define MAX_ROUND 65536

typedef struct {
  dk_id_state state;
  dk_bytes key;
} reversed;

dk_status dk_add_key_or_nulls(const dk_key_schema *schema, dk_bytes key, dk_column_builder *parts,
                              dk_error *error) {
  if (key.data != NULL) {
    return dk_key_to_columns(schema, key, parts, error);
  }
  for (size_t i = 0; i < schema->part_count; i++) {
    dk_column_add_null(&parts[i]);
  }
  return DK_OK;
}

static dk_status read_id(dk_slot_cursor *slots, int64_t id, dk_arena *arena, reversed *result,
                         dk_error *error) {
  dk_slots_seek(slots, id);
  if (!slots->valid || slots->slot.id != id) {
    return slots->valid ? DK_OK : dk_slots_check(slots, error);
  }
  const dk_slot_kind kind = slots->slot.kind;
  result->state = kind == DK_SLOT_MEMBER   ? DK_ID_MEMBER
                  : kind == DK_SLOT_ERASED ? DK_ID_ERASED
                                           : DK_ID_SPECIAL;
  const dk_bytes key = dk_slot_key(&slots->slot);
  result->key = key.data == NULL ? key : dk_arena_copy(arena, key);
  return DK_OK;
}

static dk_status read_round(dk_slot_cursor *slots, const dk_column *ids, size_t first, size_t count,
                            dk_arena *arena, reversed *results, dk_error *error) {
  dk_sort_item *order = DK_ARENA_NEW(arena, dk_sort_item, count);
  for (size_t i = 0; i < count; i++) {
    order[i] = (dk_sort_item){dk_sort_key(dk_column_integer(ids, first + i)), i};
  }
  dk_sort(order, count);
  for (size_t i = 0; i < count; i++) {
    const size_t row = first + order[i].payload;
    if (!dk_column_is_null(ids, row)) {
      DK_TRY(read_id(slots, dk_column_integer(ids, row), arena, &results[order[i].payload], error));
    }
  }
  return DK_OK;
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
  DK_AUTO_ARENA arena = {0};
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
