#include "keystore/dimension/preview.h"

#include "keystore/dimension/blocks.h"

typedef struct {
  dk_bytes key;
  int64_t previous; /* the new key before it of the same loose form, or DK_NO_ID */
} candidate;

dk_preview *dk_preview_new(dk_keystore *keystore, const dk_key_batch *batch, bool near_matches) {
  dk_preview *preview = dk_allocate(1, sizeof *preview);
  preview->name = dk_batch_name(batch);
  preview->dimension = batch->dimension;
  preview->schema = &dk_batch_definition(batch)->key;
  preview->claim.keystore = keystore;
  preview->distinct = dk_index_new(0, nullptr);
  if (near_matches && batch->dimension != nullptr && dk_counter_get(batch->dimension).members > 0) {
    preview->loosened = dk_index_new(0, nullptr);
  }
  return preview;
}

void dk_preview_free(dk_preview *preview) {
  dk_index_free(preview->distinct);
  dk_index_free(preview->loosened);
  dk_buffer_free(&preview->candidates);
  dk_arena_free(&preview->arena);
  dk_claim_release(&preview->claim);
  free(preview);
}

static char *format_key(dk_preview *preview, dk_bytes key) {
  DK_AUTO_BUFFER text = {};
  dk_key_format(preview->schema, key, &text);
  return dk_arena_copy_string(&preview->arena, dk_buffer_string(&text));
}

/* The candidate of that key's loose form, which is left in `loose`. */
static int64_t find_loosely(dk_preview *preview, dk_bytes key, dk_buffer *loose) {
  loose->size = 0;
  dk_buffer_reserve(loose, 0); /* an empty key must not look like NULL */
  dk_key_loosen(preview->schema, key, loose);
  const dk_bytes form = dk_buffer_bytes(loose);
  int64_t number = DK_NO_ID;
  dk_index_find(preview->loosened, &form, 1, DK_VIEW_PENDING, &number);
  return number;
}

static void set_candidate(dk_preview *preview, const dk_buffer *loose, int64_t number) {
  const dk_bytes form = dk_buffer_bytes(loose);
  dk_index_put(preview->loosened, &form, &number, 1);
}

static void add_candidate(dk_preview *preview, dk_bytes key, dk_buffer *loose) {
  const int64_t number = (int64_t)DK_BUFFER_COUNT(&preview->candidates, candidate);
  const candidate added = {dk_arena_copy(&preview->arena, key), find_loosely(preview, key, loose)};
  *DK_BUFFER_PUSH(&preview->candidates, candidate) = added;
  set_candidate(preview, loose, number);
}

dk_status dk_preview_add(dk_preview *preview, dk_key_batch *batch, size_t rows, dk_error *error) {
  size_t count = 0;
  for (size_t row = 0; row < rows && count < batch->missing; row++) {
    if (dk_batch_misses(batch, row)) {
      batch->keys[count] = batch->keys[row];
      batch->ids[count++] = DK_NO_ID;
    }
  }
  int64_t seen = preview->new_keys;
  dk_index_assign(preview->distinct, batch->keys, count, &preview->new_keys, batch->ids);
  DK_AUTO_BUFFER loose = {};
  for (size_t i = 0; i < count; i++) {
    if (batch->ids[i] <= seen) {
      continue;
    }
    if (seen < DK_PREVIEW_SAMPLES) {
      preview->samples[seen] = format_key(preview, batch->keys[i]);
    }
    if (preview->loosened != nullptr) {
      add_candidate(preview, batch->keys[i], &loose);
    }
    seen++;
  }
  const size_t held = dk_index_bytes(preview->distinct) * (preview->loosened == nullptr ? 1 : 2) +
                      preview->arena.used_bytes + preview->candidates.size;
  return dk_claim_raise(&preview->claim, held, error);
}

static void match_member(dk_preview *preview, const dk_slot *member, dk_buffer *loose) {
  int64_t number = find_loosely(preview, member->bytes, loose);
  if (number < 0) {
    return;
  }
  set_candidate(preview, loose, DK_UNBOUND_ID); /* each new key is reported once */
  while (number >= 0) {
    const candidate *near = &DK_BUFFER_ITEMS(&preview->candidates, candidate)[number];
    if (preview->near_match_count < DK_PREVIEW_NEAR_MATCHES) {
      preview->near_matches[preview->near_match_count] = (dk_near_match){
          format_key(preview, near->key), format_key(preview, member->bytes), member->id};
    }
    preview->near_match_count++;
    number = near->previous;
  }
}

dk_status dk_preview_finish(dk_preview *preview, dk_error *error) {
  if (preview->candidates.size == 0) {
    return DK_OK;
  }
  DK_AUTO_CURSOR cursor = dk_cursor_open(preview->claim.keystore->db);
  dk_slot_cursor slots = {&cursor, preview->dimension->number};
  DK_AUTO_BUFFER loose = {};
  for (dk_slots_seek(&slots, DK_LOWEST_ID); slots.valid; dk_slots_next(&slots)) {
    if (dk_slot_binds(&slots.slot)) {
      match_member(preview, &slots.slot, &loose);
    }
  }
  return dk_slots_check(&slots, error);
}
