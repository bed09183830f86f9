/* Borrowed byte strings. */
#pragma once

#include <dimkey/types.h>
#include <string.h>

static inline dk_bytes dk_bytes_of(const void *data, size_t size) {
  return (dk_bytes){data, size};
}

#define DK_BYTES_OF_ARRAY(array) dk_bytes_of(array, sizeof(array))

static inline dk_bytes dk_bytes_of_string(const char *text) {
  return dk_bytes_of(text, strlen(text));
}

static inline bool dk_bytes_equal(dk_bytes a, dk_bytes b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline int dk_bytes_compare(dk_bytes a, dk_bytes b) {
  const size_t shared = a.size < b.size ? a.size : b.size;
  const int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
  return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool dk_bytes_start_with(dk_bytes bytes, dk_bytes prefix) {
  return bytes.size >= prefix.size && dk_bytes_equal(dk_bytes_of(bytes.data, prefix.size), prefix);
}

/* What follows the first `count` bytes. */
static inline dk_bytes dk_bytes_after(dk_bytes bytes, size_t count) {
  return dk_bytes_of(bytes.data + count, bytes.size - count);
}
