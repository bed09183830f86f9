#include "keystore/table/put_check.h"

#include "keystore/table/put_encoder.h"

#include <xxhash.h>

#define FIRST_CAPACITY 4096

typedef struct dk_seen_row {
  XXH128_hash_t key;
  uint64_t values; /* odd; 0 in a free slot */
} seen_row;

static seen_row *probe(const dk_put_check *check, XXH128_hash_t key) {
  for (size_t at = key.low64;; at++) {
    seen_row *slot = &check->seen[at & (check->capacity - 1)];
    if (slot->values == 0 || (slot->key.low64 == key.low64 && slot->key.high64 == key.high64)) {
      return slot;
    }
  }
}

static void free_slots(const dk_put_check *check) {
  if (check->seen != NULL) {
    dk_unmap_pages(check->seen, check->capacity * sizeof(seen_row));
  }
}

static dk_status grow(dk_put_check *check, dk_error *error) {
  dk_put_check old = *check;
  const size_t capacity = DK_MAX(2 * old.capacity, FIRST_CAPACITY);
  if (dk_claim_raise(&check->claim, (old.capacity + capacity) * sizeof(seen_row), error) != DK_OK) {
    return dk_error_wrap(error, "checking more than %zu keys for repeats", check->count);
  }
  check->capacity = capacity;
  check->seen = dk_map_pages(capacity * sizeof(seen_row));
  for (size_t i = 0; i < old.capacity; i++) {
    if (old.seen[i].values != 0) {
      *probe(check, old.seen[i].key) = old.seen[i];
    }
  }
  free_slots(&old);
  return DK_OK;
}

static dk_status note(dk_put_check *check, const dk_put_encoder *encoder, dk_bytes encoded,
                      size_t key_end, dk_error *error) {
  DK_TRY(check->count < check->capacity / 8 * 7 ? DK_OK : grow(check, error));
  const seen_row row = {XXH3_128bits(encoded.data, key_end),
                        XXH3_64bits(encoded.data + key_end, encoded.size - key_end) | 1};
  seen_row *slot = probe(check, row.key);
  if (slot->values != 0 && slot->values != row.values) {
    DK_AUTO_BUFFER key = {0};
    dk_put_encoder_describe(encoder, &key);
    dk_error_set(error, DK_CONFLICT, "the key %s came before with other values%s",
                 dk_buffer_string(&key),
                 dk_table_is_mapped(encoder->table)
                     ? "; a table made with --force-unique keeps all such rows"
                     : "");
    return dk_blame_row(DK_CONFLICT, check->rows, error);
  }
  check->count += slot->values == 0;
  *slot = row;
  return DK_OK;
}

dk_status dk_put_check_add(dk_put_check *check, const dk_table *table, const dk_table_input *input,
                           dk_error *error) {
  DK_AUTO_ARENA arena = {0};
  DK_AUTO_BUFFER encoded = {0};
  DK_AUTO_PUT_ENCODER encoder;
  DK_TRY(dk_put_encoder_open(&encoder, table, input, &arena, error));
  for (size_t row = 0; row < dk_table_input_rows(input); row++, check->rows++) {
    size_t key_end = 0;
    encoded.size = 0;
    if (dk_put_encoder_add(&encoder, row, &encoded, &key_end, error) != DK_OK) {
      DK_TRY(dk_reject_list_add(&check->rejects, check->rows + 1, error));
    } else if (!table->force_unique) {
      DK_TRY(note(check, &encoder, dk_buffer_bytes(&encoded), key_end, error));
    }
  }
  return DK_OK;
}

void dk_put_check_free(dk_put_check *check) {
  free_slots(check);
  dk_claim_release(&check->claim);
  dk_reject_list_free(&check->rejects);
}
