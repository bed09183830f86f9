#include "ops/files/totals.h"

#include "base/memory.h"

#include <ctype.h>
#include <strings.h>

static dk_bytes after_padding(dk_bytes text, uint8_t also) {
  while (text.size > 0 && (*text.data == ' ' || *text.data == '"' || *text.data == also)) {
    text = dk_bytes_after(text, 1);
  }
  return text;
}

static bool holds_only_figures(dk_bytes text) {
  bool has_digit = false;
  for (size_t i = 0; i < text.size; i++) {
    if (isalpha(text.data[i])) {
      return false;
    }
    has_digit |= isdigit(text.data[i]) != 0;
  }
  return has_digit;
}

bool dk_record_looks_like_totals(uint8_t delimiter, dk_bytes record) {
  static const char *const labels[] = {"totals", "total", "grand total"};
  record = after_padding(record, delimiter);
  for (size_t i = 0; i < DK_LENGTH(labels); i++) {
    const size_t size = strlen(labels[i]);
    if (record.size > size && strncasecmp((const char *)record.data, labels[i], size) == 0) {
      const dk_bytes rest = after_padding(dk_bytes_after(record, size), ':');
      return rest.size > 0 && *rest.data == delimiter && holds_only_figures(rest);
    }
  }
  return false;
}
