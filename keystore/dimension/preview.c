#include "keystore/dimension/preview.h"

#include "keystore/dimension/blocks.h"

#include <xxhash.h>

constexpr size_t FILTER_MAX_BYTES = DK_MIB;

/* What is sorted. Keys of one loose form come together: the members, which are added in order of
 * id, and then each new key with its repeats. The record's value is a number and, for near matches,
 * the key. */
typedef struct {
  XXH128_canonical_t loose_hash;
  uint8_t is_new;
  XXH128_canonical_t identity; /* a new key's hash; zero for a member */
} sort_key;

dk_preview *dk_preview_new(dk_keystore *keystore, const dk_key_batch *batch, bool near_matches,
                           size_t peers) {
  const size_t bytes = keystore->budget.total_bytes / 8 / peers;
  dk_preview *preview = dk_allocate(1, sizeof *preview);
  preview->name = dk_batch_name(batch);
  preview->dimension = batch->dimension;
  preview->schema = &dk_batch_definition(batch)->key;
  preview->claim.keystore = keystore;
  preview->distinct = dk_index_new(0, nullptr);
  preview->index_bytes = bytes / 4;
  preview->sorter = (dk_sorter){.run_bytes = bytes / 4, .spool.folder = &keystore->folder};
  if (near_matches && batch->dimension != nullptr && dk_counter_get(batch->dimension).members > 0) {
    preview->filter_bytes = DK_MIN(bytes / 16, FILTER_MAX_BYTES);
    preview->filter = dk_allocate(preview->filter_bytes, 1);
  }
  return preview;
}

void dk_preview_free(dk_preview *preview) {
  dk_index_free(preview->distinct);
  dk_sorter_free(&preview->sorter);
  free(preview->filter);
  for (size_t i = 0; i < DK_PREVIEW_SAMPLES; i++) {
    free(preview->samples[i]);
  }
  for (size_t i = 0; i < DK_PREVIEW_NEAR_MATCHES; i++) {
    free(preview->near_matches[i].new_key);
    free(preview->near_matches[i].known_key);
  }
  dk_claim_release(&preview->claim);
  free(preview);
}

static char *format_key(const dk_preview *preview, dk_bytes key) {
  DK_AUTO_BUFFER text = {};
  dk_key_format(preview->schema, key, &text);
  return dk_copy_string(dk_buffer_string(&text));
}

static XXH128_hash_t hash_loosely(const dk_preview *preview, dk_bytes key, dk_buffer *scratch) {
  scratch->size = 0;
  dk_key_loosen(preview->schema, key, scratch);
  return XXH3_128bits(scratch->data, scratch->size);
}

static size_t filter_bit(const dk_preview *preview, XXH128_hash_t loose_hash) {
  return loose_hash.low64 % (preview->filter_bytes * 8);
}

static dk_status sort_record(dk_preview *preview, const sort_key *place, int64_t number,
                             dk_bytes key, dk_buffer *scratch, dk_error *error) {
  scratch->size = 0;
  dk_buffer_put_signed(scratch, number);
  dk_buffer_put(scratch, preview->filter != nullptr ? key : (dk_bytes){});
  return dk_sorter_add(&preview->sorter, dk_bytes_of(place, sizeof *place),
                       dk_buffer_bytes(scratch), error);
}

static dk_status sort_new_key(dk_preview *preview, dk_bytes key, dk_buffer *scratch,
                              dk_error *error) {
  const XXH128_hash_t hash = XXH3_128bits(key.data, key.size);
  XXH128_hash_t loose_hash = hash;
  if (preview->filter != nullptr) {
    loose_hash = hash_loosely(preview, key, scratch);
    dk_bit_set(preview->filter, filter_bit(preview, loose_hash));
  }
  sort_key place = {.is_new = true};
  XXH128_canonicalFromHash(&place.loose_hash, loose_hash);
  XXH128_canonicalFromHash(&place.identity, hash);
  return sort_record(preview, &place, (int64_t)preview->sorted_count++, key, scratch, error);
}

static dk_status index_keys(dk_preview *preview, const dk_bytes *keys, int64_t *numbers,
                            size_t count, dk_error *error) {
  int64_t seen = preview->distinct_count;
  dk_index_assign(preview->distinct, keys, count, &preview->distinct_count, numbers);
  DK_AUTO_BUFFER scratch = {};
  for (size_t i = 0; i < count; i++) {
    if (numbers[i] <= seen) {
      continue;
    }
    if (seen < DK_PREVIEW_SAMPLES) {
      preview->samples[seen] = format_key(preview, keys[i]);
    }
    if (preview->filter != nullptr) {
      DK_TRY(sort_new_key(preview, keys[i], &scratch, error));
    }
    seen++;
  }
  return DK_OK;
}

static dk_status sort_unindexed_keys(dk_preview *preview, const dk_bytes *keys, int64_t *numbers,
                                     size_t count, dk_error *error) {
  dk_index_find(preview->distinct, keys, count, DK_VIEW_PENDING, numbers);
  DK_AUTO_BUFFER scratch = {};
  for (size_t i = 0; i < count; i++) {
    if (numbers[i] == DK_NO_ID) {
      DK_TRY(sort_new_key(preview, keys[i], &scratch, error));
    }
  }
  return DK_OK;
}

dk_status dk_preview_add(dk_preview *preview, dk_key_batch *batch, size_t rows, dk_error *error) {
  size_t count = 0;
  for (size_t row = 0; row < rows && count < batch->missing; row++) {
    if (dk_batch_misses(batch, row)) {
      batch->keys[count] = batch->keys[row];
      batch->ids[count++] = DK_NO_ID;
    }
  }
  const bool is_full = preview->distinct_count >= DK_PREVIEW_SAMPLES &&
                       dk_index_bytes(preview->distinct) >= preview->index_bytes;
  DK_TRY(
      (is_full ? sort_unindexed_keys : index_keys)(preview, batch->keys, batch->ids, count, error));
  const size_t held = dk_index_bytes(preview->distinct) + preview->filter_bytes +
                      preview->sorter.records.size + 2 * preview->sorter.items.size;
  return dk_claim_raise(&preview->claim, held, error);
}

/* Those that may be like a new key. */
static dk_status sort_members(dk_preview *preview, dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(preview->claim.keystore->db);
  dk_slot_cursor slots = {&cursor, preview->dimension->number};
  DK_AUTO_BUFFER scratch = {};
  for (dk_slots_seek(&slots, DK_LOWEST_ID); slots.valid; dk_slots_next(&slots)) {
    const dk_slot *slot = &slots.slot;
    if (!dk_slot_binds(slot)) {
      continue;
    }
    const XXH128_hash_t loose_hash = hash_loosely(preview, slot->bytes, &scratch);
    if (dk_bit_get(preview->filter, filter_bit(preview, loose_hash))) {
      sort_key place = {};
      XXH128_canonicalFromHash(&place.loose_hash, loose_hash);
      DK_TRY(sort_record(preview, &place, slot->id, slot->bytes, &scratch, error));
    }
  }
  return dk_slots_check(&slots, error);
}

/* Matches are listed by their member's id, and then the latest new key first. */
static bool comes_before(const dk_near_match *a, const dk_near_match *b) {
  return a->known_id != b->known_id ? a->known_id < b->known_id : a->order > b->order;
}

static void list_match(dk_preview *preview, dk_near_match match, dk_bytes new_key,
                       dk_bytes known_key) {
  dk_near_match *listed = preview->near_matches;
  size_t place = DK_MIN(preview->near_match_count, DK_PREVIEW_NEAR_MATCHES);
  preview->near_match_count++;
  if (place == DK_PREVIEW_NEAR_MATCHES) {
    if (!comes_before(&match, &listed[--place])) {
      return;
    }
    free(listed[place].new_key);
    free(listed[place].known_key);
  }
  for (; place > 0 && comes_before(&match, &listed[place - 1]); place--) {
    listed[place] = listed[place - 1];
  }
  match.new_key = format_key(preview, new_key);
  match.known_key = format_key(preview, known_key);
  listed[place] = match;
}

typedef struct {
  dk_preview *preview;
  sort_key previous;
  int64_t known_id; /* of the first member of the loose form in hand, or DK_NO_ID */
  dk_buffer known_key;
} tallying;

static dk_status tally(void *context, dk_bytes sorted, dk_bytes value, dk_error *error) {
  (void)error;
  tallying *work = context;
  const sort_key *place = (const sort_key *)sorted.data;
  if (memcmp(place, &work->previous, sizeof *place) == 0) {
    return DK_OK; /* a repeat, or a later member */
  }
  if (memcmp(&place->loose_hash, &work->previous.loose_hash, sizeof place->loose_hash) != 0) {
    work->known_id = DK_NO_ID;
  }
  work->previous = *place;
  dk_reader reader = dk_reader_of(value);
  const int64_t number = dk_read_signed(&reader);
  if (!place->is_new) {
    work->known_id = number;
    work->known_key.size = 0;
    dk_buffer_put(&work->known_key, reader.rest);
    return DK_OK;
  }
  work->preview->new_keys++;
  if (work->known_id != DK_NO_ID) {
    const dk_near_match match = {.known_id = work->known_id, .order = (uint64_t)number};
    list_match(work->preview, match, reader.rest, dk_buffer_bytes(&work->known_key));
  }
  return DK_OK;
}

dk_status dk_preview_finish(dk_preview *preview, dk_error *error) {
  /* For near matches, the keys of the index are in the sorter too. */
  preview->new_keys = preview->filter != nullptr ? 0 : preview->distinct_count;
  if (preview->sorted_count == 0) {
    return DK_OK;
  }
  if (preview->filter != nullptr) {
    DK_TRY(sort_members(preview, error));
  }
  tallying work = {.preview = preview, .known_id = DK_NO_ID};
  const dk_status status = dk_sorter_walk(&preview->sorter, tally, &work, error);
  dk_buffer_free(&work.known_key);
  return status;
}
