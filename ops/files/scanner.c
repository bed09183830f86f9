#include "ops/files/scanner.h"

#include <unicode/utf8.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
  WORD_BYTES = 64,
  LANE_BYTES = 16,
  DOS_END_OF_FILE = 0x1a
};
constexpr uint64_t HIGH_BITS = 0x8080808080808080U;

typedef int8_t lane __attribute__((vector_size(LANE_BYTES)));

/* A bit for each byte whose high bit is set. */
static inline uint64_t lane_bits(lane bytes) {
#ifdef __SSE2__
  return (uint64_t)_mm_movemask_epi8((__m128i)bytes);
#else
  uint64_t halves[2];
  memcpy(halves, &bytes, sizeof halves);
  const uint64_t gather = 0x0002040810204081U;
  return (halves[0] & HIGH_BITS) * gather >> 56 | (halves[1] & HIGH_BITS) * gather >> 56 << 8;
#endif
}

/* Bit i tells of byte i of a word. */
typedef struct {
  uint64_t delimiters;
  uint64_t feeds;
  uint64_t returns;
  uint64_t quotes;
} word_bits;

static inline word_bits classify(const uint8_t *word, int8_t delimiter, lane *all_bytes) {
  word_bits bits = {};
  for (int shift = 0; shift < WORD_BYTES; shift += LANE_BYTES) {
    lane bytes;
    memcpy(&bytes, word + shift, sizeof bytes);
    *all_bytes |= bytes;
    bits.delimiters |= lane_bits(bytes == delimiter) << shift;
    bits.feeds |= lane_bits(bytes == '\n') << shift;
    bits.returns |= lane_bits(bytes == '\r') << shift;
    bits.quotes |= lane_bits(bytes == '"') << shift;
  }
  return bits;
}

typedef struct {
  dk_bytes text;
  size_t start;
  uint8_t delimiter;
  bool inside;
  bool failed;
  size_t after_close; /* a quote here is the second of a pair */
} quote_state;

static inline bool is_boundary(const quote_state *state, size_t offset) {
  const uint8_t byte = state->text.data[offset];
  return byte == state->delimiter || byte == '\n' || byte == '\r';
}

static inline bool starts_field(const quote_state *state, size_t offset) {
  for (; offset > state->start && !is_boundary(state, offset - 1); offset--) {
    if (state->text.data[offset - 1] != ' ') {
      return false;
    }
  }
  return true;
}

static inline bool ends_field(const quote_state *state, size_t offset) {
  for (; offset < state->text.size && !is_boundary(state, offset); offset++) {
    if (state->text.data[offset] != ' ') {
      return false;
    }
  }
  return true;
}

/* The bits of a word that lie in quoted fields, or after a fault. */
static inline uint64_t quoted_bits(quote_state *state, size_t base, uint64_t quotes) {
  uint64_t quoted = state->inside ? UINT64_MAX : 0;
  for (; quotes != 0; quotes &= quotes - 1) {
    const int bit = __builtin_ctzll(quotes);
    const size_t offset = base + (size_t)bit;
    if (state->inside) {
      state->after_close = offset + 1;
      if (!ends_field(state, offset + 1) && state->text.data[offset + 1] != '"') {
        state->failed = true;
        break;
      }
    } else if (offset != state->after_close && !starts_field(state, offset)) {
      continue;
    }
    state->inside = !state->inside;
    quoted ^= UINT64_MAX << bit;
  }
  return quoted;
}

static uint32_t *reserve_offsets(dk_buffer *buffer, size_t count) {
  return (uint32_t *)dk_buffer_reserve(buffer, (count + WORD_BYTES) * sizeof(uint32_t));
}

void dk_scan_records(dk_scan *scan, dk_dialect dialect, dk_bytes text, size_t start,
                     size_t max_records) {
  text.size -= text.size > start && text.data[text.size - 1] == '\r';
  max_records = DK_MIN(max_records, text.size - start);
  uint32_t *records = reserve_offsets(&scan->records, max_records);
  reserve_offsets(&scan->ends, text.size - start);
  uint32_t *ends = DK_BUFFER_ITEMS(&scan->ends, uint32_t);
  size_t end_count = DK_BUFFER_COUNT(&scan->ends, uint32_t);
  size_t record_count = 0;
  quote_state state = {.text = text, .start = start, .delimiter = dialect.delimiter};
  lane all_bytes = {};
  uint64_t after_return = 0;

  for (size_t base = start; base < text.size && record_count < max_records && !state.failed;
       base += WORD_BYTES) {
    const word_bits bits = classify(text.data + base, (int8_t)dialect.delimiter, &all_bytes);
    const size_t left = text.size - base;
    uint64_t live = left < WORD_BYTES ? ((uint64_t)1 << left) - 1 : UINT64_MAX;
    if ((bits.quotes != 0 || state.inside) && !dialect.no_quotes) {
      scan->has_quotes = true;
      live &= ~quoted_bits(&state, base, bits.quotes & live);
    }
    const uint64_t breaks = bits.returns | (bits.feeds & ~(bits.returns << 1 | after_return));
    after_return = bits.returns >> (WORD_BYTES - 1);
    for (uint64_t marks = (bits.delimiters | breaks) & live; marks != 0; marks &= marks - 1) {
      const int bit = __builtin_ctzll(marks);
      ends[end_count++] = (uint32_t)(base + (size_t)bit);
      records[record_count] = (uint32_t)end_count;
      record_count += breaks >> bit & 1;
    }
  }

  scan->has_non_ascii |= lane_bits(all_bytes) != 0;
  scan->stop = state.failed ? DK_SCAN_TEXT_AFTER_QUOTE : DK_SCAN_INSIDE_QUOTES;
  if (!state.inside || (record_count > 0 && record_count >= max_records)) {
    scan->stop = DK_SCAN_CLEAN;
  }
  record_count = DK_MIN(record_count, max_records);
  scan->records.size += record_count * sizeof *records;
  if (record_count > 0) {
    scan->ends.size = records[record_count - 1] * sizeof *ends;
  }
}

void dk_scan_clear(dk_scan *scan) {
  *scan = (dk_scan){.ends = scan->ends, .records = scan->records};
  scan->ends.size = 0;
  scan->records.size = 0;
}

void dk_scan_free(dk_scan *scan) {
  dk_buffer_free(&scan->ends);
  dk_buffer_free(&scan->records);
}

size_t dk_find_break(dk_bytes text, size_t start) {
  for (size_t i = start; i < text.size; i++) {
    if (text.data[i] == '\n' || (text.data[i] == '\r' && i + 1 < text.size)) {
      return i;
    }
  }
  return text.size;
}

size_t dk_count_lines(dk_bytes text) {
  if (text.size == 0) {
    return 0;
  }
  uint32_t count = text.data[0] == '\n' || text.data[0] == '\r';
  for (size_t i = 1; i < text.size; i++) {
    count +=
        (uint8_t)((text.data[i] == '\r') | ((text.data[i] == '\n') & (text.data[i - 1] != '\r')));
  }
  return count;
}

bool dk_field_unquote(dk_dialect dialect, dk_bytes field, dk_buffer *out) {
  const uint8_t *from = field.data;
  const uint8_t *end = field.data + field.size;
  while (from < end && *from == ' ') {
    from++;
  }
  if (from == end || *from != '"' || dialect.no_quotes) {
    dk_buffer_put(out, field);
    return false;
  }
  while (*--end != '"') {
  }
  uint8_t *to = dk_buffer_reserve(out, field.size);
  for (from++; from < end; from += *from == '"' ? 2 : 1) {
    *to++ = *from;
  }
  out->size = (size_t)(to - out->data);
  return true;
}

static bool needs_quotes(uint8_t delimiter, dk_bytes value) {
  /* Other delimiters mislead readers that guess; `\.` alone ends PostgreSQL's input. */
  static const bool special[256] = {['"'] = true, ['\n'] = true, ['\r'] = true, [','] = true,
                                    [';'] = true, ['\t'] = true, ['|'] = true};
  bool found = value.size == 0 || value.data[0] == ' ' || value.data[value.size - 1] == ' ' ||
               dk_bytes_equal(value, dk_bytes_of_string("\\."));
  for (size_t i = 0; i < value.size; i++) {
    found |= special[value.data[i]] | (value.data[i] == delimiter);
  }
  return found;
}

void dk_field_quote(uint8_t delimiter, dk_bytes value, dk_buffer *out) {
  if (!needs_quotes(delimiter, value)) {
    dk_buffer_put(out, value);
    return;
  }
  uint8_t *to = dk_buffer_reserve(out, 2 * value.size + 2);
  *to++ = '"';
  for (size_t i = 0; i < value.size; i++) {
    if (value.data[i] == '"') {
      *to++ = '"';
    }
    *to++ = value.data[i];
  }
  *to++ = '"';
  out->size = (size_t)(to - out->data);
}

bool dk_record_is_blank(dk_dialect dialect, dk_bytes record, uint8_t filler) {
  for (size_t i = 0; i < record.size; i++) {
    const uint8_t byte = record.data[i];
    if (byte != dialect.delimiter && byte != ' ' && byte != '\t' && byte != filler &&
        byte != '\r' && byte != '\n' && byte != DOS_END_OF_FILE) {
      return false;
    }
  }
  return true;
}

bool dk_is_utf8(dk_bytes text) {
  const int32_t size = (int32_t)text.size;
  for (int32_t offset = 0; offset < size;) {
    uint64_t eight = HIGH_BITS;
    if (size - offset >= (int32_t)sizeof eight) {
      memcpy(&eight, text.data + offset, sizeof eight);
    }
    if ((eight & HIGH_BITS) == 0) {
      offset += (int32_t)sizeof eight;
      continue;
    }
    UChar32 character = 0;
    offset += __builtin_ctzll(eight & HIGH_BITS) / 8;
    U8_NEXT(text.data, offset, size, character);
    if (character < 0) {
      return false;
    }
  }
  return true;
}
