/* ICU defines the canonical form. Most text is spared the trip through UTF-16: where every
 * character stands alone, the form of the text is the forms of its characters, which are kept. */
#include "keystore/codec/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unicode/unorm2.h>
#include <unicode/uset.h>
#include <unicode/ustring.h>

constexpr size_t MAX_BYTES = 64 * DK_KIB;
/* Decomposing and folding turn one UTF-16 unit into at most four, with room to spare. */
constexpr int MAX_GROWTH = 6;
constexpr int NEEDS_CONTEXT = -1;

static struct {
  pthread_once_t once;
  USet *assigned;
  UNormalizer2 *nfc;
  UNormalizer2 *nfd;
} frozen = {PTHREAD_ONCE_INIT};

/* By `fold` and code point: its canonical code point, NEEDS_CONTEXT, or 0 until first seen. */
static _Atomic UChar32 known_forms[2][UCHAR_MAX_VALUE + 1];

typedef struct {
  UChar *units;
  int32_t size;
  int32_t capacity;
} utf16;

static void load_frozen(void) {
  UErrorCode code = U_ZERO_ERROR;
  frozen.assigned = uset_openPattern(u"[:age=15.0:]", -1, &code);
  DK_ASSERT(U_SUCCESS(code));
  uset_freeze(frozen.assigned);
  frozen.nfc = unorm2_openFiltered(unorm2_getNFCInstance(&code), frozen.assigned, &code);
  frozen.nfd = unorm2_openFiltered(unorm2_getNFDInstance(&code), frozen.assigned, &code);
  DK_ASSERT(U_SUCCESS(code));
}

bool dk_text_is_ascii(dk_bytes text) {
  uint64_t seen = 0;
  size_t i = 0;
  for (; i + sizeof seen <= text.size; i += sizeof seen) {
    uint64_t word;
    memcpy(&word, text.data + i, sizeof word);
    seen |= word;
  }
  for (; i < text.size; i++) {
    seen |= text.data[i];
  }
  return (seen & 0x8080808080808080) == 0;
}

bool dk_text_is_utf8(dk_bytes text) {
  UChar32 character = 0;
  for (size_t at = dk_text_is_ascii(text) ? text.size : 0; at < text.size && character >= 0;) {
    U8_NEXT(text.data, at, text.size, character);
  }
  return character >= 0;
}

dk_status dk_text_check(dk_bytes text, dk_error *error) {
  return dk_text_is_utf8(text)
             ? DK_OK
             : dk_fail(error, DK_INVALID, "%s is not valid UTF-8", dk_quote(text).text);
}

static bool is_upper(uint8_t byte) {
  return (uint8_t)(byte - 'A') <= 'Z' - 'A';
}

static uint8_t lower(uint8_t byte) {
  return is_upper(byte) ? byte + ('a' - 'A') : byte;
}

dk_bytes dk_text_lower_ascii(dk_bytes text, dk_arena *arena) {
  uint8_t has_upper = 0;
  for (size_t i = 0; i < text.size; i++) {
    has_upper |= is_upper(text.data[i]);
  }
  if (!has_upper) {
    return text;
  }
  uint8_t *copy = dk_arena_take(arena, text.size);
  for (size_t i = 0; i < text.size; i++) {
    copy[i] = lower(text.data[i]);
  }
  return dk_bytes_of(copy, text.size);
}

static void normalize(const UNormalizer2 *form, const utf16 *from, utf16 *to) {
  UErrorCode code = U_ZERO_ERROR;
  to->size = unorm2_normalize(form, from->units, from->size, to->units, to->capacity, &code);
  DK_ASSERT(U_SUCCESS(code));
}

static void fold_case(const utf16 *from, utf16 *to) {
  UErrorCode code = U_ZERO_ERROR;
  to->size = 0;
  for (int32_t at = 0; at < from->size;) {
    const int32_t known =
        uset_span(frozen.assigned, from->units + at, from->size - at, USET_SPAN_SIMPLE);
    to->size += u_strFoldCase(to->units + to->size, to->capacity - to->size, from->units + at,
                              known, U_FOLD_CASE_DEFAULT, &code);
    DK_ASSERT(U_SUCCESS(code));
    at += known;
    const int32_t later =
        uset_span(frozen.assigned, from->units + at, from->size - at, USET_SPAN_NOT_CONTAINED);
    u_memcpy(to->units + to->size, from->units + at, later);
    to->size += later;
    at += later;
  }
}

/* Overwrites `text`. Folding starts from NFD, as in Unicode's canonical caseless match. */
static void transform(utf16 *text, bool fold, utf16 *result) {
  if (fold) {
    normalize(frozen.nfd, text, result);
    fold_case(result, text);
  }
  normalize(frozen.nfc, text, result);
}

static UChar32 compute_form(UChar32 character, bool fold) {
  pthread_once(&frozen.once, load_frozen);
  UChar units[2][U16_MAX_LENGTH * MAX_GROWTH];
  utf16 text = {units[0], 0, DK_LENGTH(units[0])};
  utf16 result = {units[1], 0, DK_LENGTH(units[1])};
  U16_APPEND_UNSAFE(text.units, text.size, character);
  transform(&text, fold, &result);
  UChar32 form = 0;
  U16_GET_UNSAFE(result.units, 0, form);
  const bool stands_alone = result.size == U16_LENGTH(form) &&
                            unorm2_hasBoundaryBefore(frozen.nfc, character) &&
                            unorm2_hasBoundaryBefore(frozen.nfc, form);
  return stands_alone ? form : NEEDS_CONTEXT;
}

/* `character` is negative for bytes that are not UTF-8. */
static inline UChar32 form_of(UChar32 character, bool fold) {
  if (character < 0x80) {
    return character < 0 ? NEEDS_CONTEXT : fold ? lower((uint8_t)character) : character;
  }
  UChar32 form = atomic_load_explicit(&known_forms[fold][character], memory_order_relaxed);
  if (form == 0) {
    form = compute_form(character, fold);
    atomic_store_explicit(&known_forms[fold][character], form, memory_order_relaxed);
  }
  return form;
}

/* Returns false if some character needs its context. */
static bool map_characters(dk_bytes text, bool fold, dk_arena *arena, dk_bytes *canonical) {
  bool changed = false;
  size_t size = 0;
  UChar32 character = 0;
  for (size_t at = 0; at < text.size;) {
    U8_NEXT(text.data, at, text.size, character);
    const UChar32 form = form_of(character, fold);
    if (form == NEEDS_CONTEXT) {
      return false;
    }
    changed |= form != character;
    size += U8_LENGTH(form);
  }
  *canonical = text;
  if (changed) {
    uint8_t *copy = dk_arena_take(arena, size);
    for (size_t at = 0, written = 0; at < text.size;) {
      U8_NEXT_UNSAFE(text.data, at, character);
      U8_APPEND_UNSAFE(copy, written, form_of(character, fold));
    }
    *canonical = dk_bytes_of(copy, size);
  }
  return true;
}

static dk_status check_marks(const utf16 *text, dk_error *error) {
  size_t marks = 0;
  for (int32_t at = 0; text->size > DK_TEXT_MAX_MARKS && at < text->size;) {
    UChar32 character = 0;
    U16_NEXT_UNSAFE(text->units, at, character);
    marks = unorm2_hasBoundaryBefore(frozen.nfd, character) ? 0 : marks + 1;
    if (marks > DK_TEXT_MAX_MARKS) {
      return dk_fail(error, DK_TOO_LARGE, "the text has more than %d combining marks in a row",
                     DK_TEXT_MAX_MARKS);
    }
  }
  return DK_OK;
}

static dk_status transform_whole(dk_bytes text, bool fold, dk_arena *arena, dk_bytes *canonical,
                                 dk_error *error) {
  DK_TRY(dk_text_check(text, error));
  pthread_once(&frozen.once, load_frozen);
  const int32_t capacity = (int32_t)text.size * MAX_GROWTH;
  DK_AUTO_FREE UChar *units = dk_reallocate(nullptr, 2 * (size_t)capacity * sizeof(UChar));
  utf16 source = {units, 0, capacity};
  utf16 result = {units + capacity, 0, capacity};
  UErrorCode code = U_ZERO_ERROR;
  u_strFromUTF8(source.units, capacity, &source.size, (const char *)text.data, (int32_t)text.size,
                &code);
  DK_TRY(check_marks(&source, error));
  transform(&source, fold, &result);
  DK_TRY(check_marks(&result, error));
  int32_t size = 0;
  u_strToUTF8((char *)units, capacity * (int32_t)sizeof(UChar), &size, result.units, result.size,
              &code);
  DK_ASSERT(U_SUCCESS(code));
  const dk_bytes bytes = dk_bytes_of(units, (size_t)size);
  *canonical = dk_bytes_equal(bytes, text) ? text : dk_arena_copy(arena, bytes);
  return DK_OK;
}

dk_status dk_text_canonicalize(dk_bytes text, bool fold, dk_arena *arena, dk_bytes *canonical,
                               dk_error *error) {
  text = dk_text_trim(text);
  if (text.size > MAX_BYTES) {
    return dk_fail(error, DK_TOO_LARGE, "%s, at %zu bytes, is too long for a key",
                   dk_quote(text).text, text.size);
  }
  if (dk_text_is_ascii(text)) {
    *canonical = fold ? dk_text_lower_ascii(text, arena) : text;
    return DK_OK;
  }
  return map_characters(text, fold, arena, canonical)
             ? DK_OK
             : transform_whole(text, fold, arena, canonical, error);
}
