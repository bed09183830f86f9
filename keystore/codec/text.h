/* UTF-8, and the canonical form of text. That form is stored, so it is frozen at Unicode 15.0:
 * code points that were assigned later pass through, whatever ICU knows of them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

constexpr int DK_TEXT_MAX_MARKS = 250;

/* Without outer U+0020. */
static inline dk_bytes dk_text_trim(dk_bytes text) {
  while (text.size > 0 && text.data[text.size - 1] == ' ') {
    text.size--;
  }
  while (text.size > 0 && text.data[0] == ' ') {
    text = dk_bytes_after(text, 1);
  }
  return text;
}

bool dk_text_is_ascii(dk_bytes text);
bool dk_text_is_utf8(dk_bytes text);

/* Refuses what is not UTF-8. */
dk_status dk_text_check(dk_bytes text, dk_error *error);

/* ASCII text in lower case, borrowed from `text` or `arena`. */
dk_bytes dk_text_lower_ascii(dk_bytes text, dk_arena *arena);

/* Trims the text, folds its case if `fold`, and puts it in NFC. The result is borrowed from `text`
 * or `arena`. Refuses what is not UTF-8, is past 64 KiB, or has more than DK_TEXT_MAX_MARKS
 * combining marks in a row, which take quadratic time to sort. Any thread. */
dk_status dk_text_canonicalize(dk_bytes text, bool fold, dk_arena *arena, dk_bytes *canonical,
                               dk_error *error);
