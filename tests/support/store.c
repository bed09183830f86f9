#include "tests/support/store.h"

#include <inttypes.h>
#include <stdio.h>

dk_keystore *dk_test_open(const char *path, size_t memory_bytes) {
  const dk_keystore_options options = {path, DK_OPEN_OR_CREATE, memory_bytes};
  dk_keystore *keystore = nullptr;
  EXPECT_OK(dk_keystore_open(&options, &keystore, &dk_test_error));
  EXPECT_OK(dk_keystore_enter(keystore, &dk_test_error));
  return keystore;
}

void dk_test_close(dk_keystore *keystore) {
  dk_keystore_leave(keystore);
  dk_keystore_close(keystore);
}

dk_entry *dk_test_dimension(dk_keystore *keystore, const char *name) {
  const dk_dimension_spec spec = {
      .name = name,
      .definition = {.key = {1, &(dk_field){"key", DK_TEXT}}, .start = 1},
      .max_id = INT64_MAX};
  dk_entry *dimension = nullptr;
  EXPECT_OK(dk_dimension_create(keystore, &spec, true, &dimension, &dk_test_error));
  return dimension;
}

dk_status dk_test_key_column(dk_keystore *keystore, dk_entry *dimension, const dk_column *keys,
                             bool create, int64_t *ids) {
  DK_AUTO_ARENA arena = {};
  dk_key_batch batch = {.dimension = dimension, .parts = keys, .part_count = 1};
  dk_key_request request = {.batches = &batch, .batch_count = 1, .rows = keys->rows};
  DK_TRY(dk_keying_look_up(keystore, &request, &arena, &dk_test_error));
  size_t completed = 0;
  DK_TRY(create ? dk_keying_create(keystore, &request, 1, &completed, &dk_test_error) : DK_OK);
  memcpy(ids, batch.ids, keys->rows * sizeof *ids);
  return DK_OK;
}

void dk_test_add_words(dk_column_builder *column, const char *words) {
  while (*words != '\0') {
    const size_t size = strcspn(words, " ");
    dk_column_add_bytes(column, dk_bytes_of(words, size));
    words += size + (words[size] == ' ');
  }
}

static const char *key_words(dk_keystore *keystore, dk_entry *dimension, const char *words,
                             bool create) {
  static thread_local char text[1000];
  DK_AUTO_COLUMN_BUILDER builder = {DK_TEXT};
  dk_test_add_words(&builder, words);
  const dk_column keys = dk_column_builder_view(&builder);
  DK_AUTO_FREE int64_t *ids = dk_allocate(keys.rows, sizeof *ids);
  if (dk_test_key_column(keystore, dimension, &keys, create, ids) != DK_OK) {
    return dk_test_error.message;
  }
  DK_AUTO_BUFFER joined = {};
  for (size_t row = 0; row < keys.rows; row++) {
    dk_buffer_printf(&joined, ids[row] == DK_NO_ID ? "%s-" : "%s%" PRId64, row > 0 ? " " : "",
                     ids[row]);
  }
  snprintf(text, sizeof text, "%s", dk_buffer_string(&joined));
  return text;
}

const char *dk_test_assign(dk_keystore *keystore, dk_entry *dimension, const char *keys) {
  return key_words(keystore, dimension, keys, true);
}

const char *dk_test_lookup(dk_keystore *keystore, dk_entry *dimension, const char *keys) {
  return key_words(keystore, dimension, keys, false);
}
