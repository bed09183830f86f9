#include "keystore/dimension/rejects.h"

dk_status dk_reject_list_add(dk_reject_list *list, uint64_t row, dk_error *error) {
  error->row = row;
  if (!list->allowed) {
    return error->status;
  }
  if (dk_reject_list_count(list) == DK_INPUT_MAX_REJECTS) {
    return dk_error_wrap(error, "more than %d rows are bad", DK_INPUT_MAX_REJECTS);
  }
  *DK_BUFFER_PUSH(&list->items, dk_reject) =
      (dk_reject){row - 1, error->status, dk_arena_copy_string(&list->arena, error->message)};
  return DK_OK;
}

void dk_reject_list_free(dk_reject_list *list) {
  dk_buffer_free(&list->items);
  dk_arena_free(&list->arena);
}

dk_status dk_keys_check(const dk_key_schema *schema, const dk_column *parts, size_t part_count,
                        const dk_text_options *options, dk_arena *arena, dk_checked_keys *keys,
                        dk_error *error) {
  const size_t rows = part_count == 0 ? 0 : parts[0].rows;
  keys->keys = DK_ARENA_NEW(arena, dk_bytes, rows);
  keys->bad = DK_ARENA_NEW(arena, const dk_reject *, rows);
  DK_AUTO_BUFFER rejects = {};
  DK_TRY(
      dk_keys_canonicalize(schema, parts, part_count, options, arena, keys->keys, &rejects, error));
  const dk_reject *kept = (const void *)dk_arena_copy(arena, dk_buffer_bytes(&rejects)).data;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&rejects, dk_reject); i++) {
    keys->bad[kept[i].row] = &kept[i];
  }
  return DK_OK;
}

dk_status dk_checked_keys_require(const dk_checked_keys *keys, size_t row, dk_error *error) {
  if (keys->keys[row].data != nullptr) {
    return DK_OK;
  }
  const dk_reject *bad = keys->bad[row];
  dk_error_set(error, bad != nullptr ? bad->status : DK_INVALID, "%s",
               bad != nullptr ? bad->message : "the key is missing");
  error->row = row + 1;
  return error->status;
}
