/* A keystore in a scratch folder, and short ways to key text in it. */
#pragma once

#include "keystore/dimension/keying.h"
#include "tests/support/unit.h"

/* Opens or makes the store, and enters it. `memory_bytes` may be 0. */
dk_keystore *dk_test_open(const char *path, size_t memory_bytes);
void dk_test_close(dk_keystore *keystore);

/* Makes or finds a dimension with one text part. */
dk_entry *dk_test_dimension(dk_keystore *keystore, const char *name);

/* Looks up, and with `create` assigns, one request of text keys. Any thread. */
dk_status dk_test_key_column(dk_keystore *keystore, dk_entry *dimension, const dk_column *keys,
                             bool create, int64_t *ids);

/* The same for keys apart by spaces. Gives their ids likewise, with "-" for none, or the error's
 * message. The text holds until the thread's next call. */
const char *dk_test_assign(dk_keystore *keystore, dk_entry *dimension, const char *keys);
const char *dk_test_lookup(dk_keystore *keystore, dk_entry *dimension, const char *keys);

/* Adds each of the words, which are apart by spaces, as a row. */
void dk_test_add_words(dk_column_builder *column, const char *words);
