#include "keystore/store/batch_digest.h"

#include <leveldb/c.h>
#include <xxhash.h>

static void add_put(void *context, const char *key, size_t key_size, const char *value,
                    size_t value_size) {
  uint64_t *digest = context;
  *digest = XXH3_64bits_withSeed(value, value_size, XXH3_64bits_withSeed(key, key_size, *digest));
}

static void skip_deletion(void *context, const char *key, size_t key_size) {
  (void)context;
  (void)key;
  (void)key_size;
}

uint64_t dk_batch_digest_puts(const dk_batch *batch) {
  uint64_t digest = 0;
  if (batch->changes != nullptr) {
    leveldb_writebatch_iterate(batch->changes, &digest, add_put, skip_deletion);
  }
  return digest;
}
