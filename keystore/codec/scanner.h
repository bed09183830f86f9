/* Stepping through the text of a number or a date. Each function takes from the front of `text`. */
#pragma once

#include "base/bytes.h"

#include <strings.h>

static inline bool dk_is_digit(uint8_t byte) {
  return byte >= '0' && byte <= '9';
}

static inline bool dk_is_letter(uint8_t byte) {
  return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* The next byte, or 0 at the end. */
static inline uint8_t dk_scan_peek(const dk_bytes *text) {
  return text->size > 0 ? text->data[0] : 0;
}

static inline dk_bytes dk_scan_take(dk_bytes *text, size_t size) {
  const dk_bytes taken = dk_bytes_of(text->data, size);
  *text = dk_bytes_after(*text, size);
  return taken;
}

static inline bool dk_scan_byte(dk_bytes *text, uint8_t byte) {
  const bool found = text->size > 0 && text->data[0] == byte;
  dk_scan_take(text, found);
  return found;
}

static inline dk_bytes dk_scan_while(dk_bytes *text, bool (*matches)(uint8_t)) {
  size_t size = 0;
  while (size < text->size && matches(text->data[size])) {
    size++;
  }
  return dk_scan_take(text, size);
}

/* Takes `word`, in any case, if it comes next. */
static inline bool dk_scan_word(dk_bytes *text, const char *word) {
  const size_t size = strlen(word);
  const bool found = text->size >= size && strncasecmp((const char *)text->data, word, size) == 0;
  dk_scan_take(text, found ? size : 0);
  return found;
}

/* Whether all of `text` is `word`, in any case. */
static inline bool dk_is_word(dk_bytes text, const char *word) {
  return dk_scan_word(&text, word) && text.size == 0;
}

/* Takes a sign if there is one, and says whether it was a minus. */
static inline bool dk_scan_sign(dk_bytes *text) {
  return !dk_scan_byte(text, '+') && dk_scan_byte(text, '-');
}

/* The value of at most 18 digits. */
static inline int64_t dk_digits_value(dk_bytes digits) {
  int64_t value = 0;
  for (size_t i = 0; i < digits.size; i++) {
    value = value * 10 + (digits.data[i] - '0');
  }
  return value;
}
