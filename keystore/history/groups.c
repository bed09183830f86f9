#include "keystore/history/groups.h"

/* Replaces each DK_NO_ID with a number that rises with the key's first sight. */
static void number_new_keys(const dk_bytes *keys, size_t count, size_t unknown, int64_t *ids) {
  DK_AUTO_INDEX *distinct = dk_index_new(unknown, nullptr);
  int64_t last = 0;
  dk_index_assign(distinct, keys, count, &last, ids);
}

dk_status dk_groups_make(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                         const dk_bytes *keys, size_t count, dk_arena *arena, dk_groups *groups,
                         dk_error *error) {
  *groups = (dk_groups){dk_arena_take(arena, count * sizeof(dk_sort_item)), count};
  DK_AUTO_FREE int64_t *ids = dk_allocate(count, sizeof *ids);
  if (dimension != nullptr) {
    DK_TRY(
        dk_members_find(keystore, dimension, keys, count, view, ids, &groups->known_rows, error));
  }
  dk_sort_item *known = groups->rows;
  dk_sort_item *unknown = groups->rows + groups->known_rows;
  for (size_t i = 0; i < count; i++) {
    ids[i] = dimension != nullptr ? ids[i] : DK_NO_ID;
    *(ids[i] != DK_NO_ID ? known++ : unknown++) = (dk_sort_item){dk_sort_key(ids[i]), i};
  }
  if (groups->known_rows < count) {
    number_new_keys(keys, count, count - groups->known_rows, ids);
  }
  for (size_t i = groups->known_rows; i < count; i++) {
    groups->rows[i].key = (uint64_t)ids[groups->rows[i].payload];
  }
  dk_sort(groups->rows, groups->known_rows);
  dk_sort(groups->rows + groups->known_rows, count - groups->known_rows);
  for (size_t first = 0; first < count; first = dk_groups_end(groups, first)) {
    groups->count++;
  }
  return DK_OK;
}

int64_t *dk_groups_known_ids(const dk_groups *groups, dk_arena *arena, size_t *count) {
  int64_t *ids = dk_arena_take(arena, groups->known_rows * sizeof *ids);
  *count = 0;
  for (size_t first = 0; first < groups->known_rows; first = dk_groups_end(groups, first)) {
    ids[(*count)++] = dk_groups_id(groups, first);
  }
  return ids;
}
