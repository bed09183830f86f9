/* Natural keys in their canonical form, which is stored and so never changes.
 *
 * A key of one text, nocase or bytes part is just that part's canonical bytes, so that most keys
 * are borrowed from the request as they lie. Any other key is the ordered encoding of its parts. */
#pragma once

#include "keystore/codec/value.h"

constexpr int DK_KEY_MAX_PARTS = 16;
constexpr size_t DK_KEY_MAX_BYTES = 16 * DK_KIB;

typedef struct {
  size_t part_count;
  const dk_field *parts;
  /* Spellings of NULL that are stored with the dimension. */
  size_t null_count;
  const char *const *nulls;
} dk_key_schema;

/* Whether a key is the bytes of its one part. */
static inline bool dk_key_is_bare(const dk_key_schema *schema) {
  return schema->part_count == 1 && dk_type_is_string(schema->parts[0].type);
}

/* A row that was set aside. */
typedef struct {
  size_t row; /* from 0 */
  dk_status status;
  const char *message;
} dk_reject;

/* Gives each row of `parts` its key in `keys`, borrowed from `parts` or `arena`. A key that is
 * NULL in every part has `data` NULL; no other has.
 *
 * A bad value fails the call, naming its part and cause, with `error->row` set. If `rejects` is
 * not NULL, a dk_reject is pushed there instead, and the row's key is NULL. The wrong number of
 * parts, or a column of the wrong type, always fails. */
dk_status dk_keys_canonicalize(const dk_key_schema *schema, const dk_column *parts,
                               size_t part_count, const dk_text_options *options, dk_arena *arena,
                               dk_bytes *keys, dk_buffer *rejects, dk_error *error);

/* Adds the schema's spellings of NULL to those of `options`. The list lives in `arena`. */
void dk_key_add_stored_nulls(const dk_key_schema *schema, dk_text_options *options,
                             dk_arena *arena);

/* Adds the key's parts, as a row, to `part_count` builders. Fails with DK_DAMAGED. */
dk_status dk_key_to_columns(const dk_key_schema *schema, dk_bytes key, dk_column_builder *builders,
                            dk_error *error);

/* Appends the key as a row key of the multi-map: the ordered encoding of its parts. Row keys sort
 * as their keys do by dk_bytes_compare, and none is a prefix of another. */
void dk_key_to_row_key(const dk_key_schema *schema, dk_bytes key, dk_buffer *out);

/* Undoes that. The key is borrowed from `row_key` or `arena`, and is NULL if that is damaged. */
dk_bytes dk_key_from_row_key(const dk_key_schema *schema, dk_bytes row_key, dk_arena *arena);

/* Appends the key for people: `"oak"`, or `("west", NULL, 7)`, with text as dk_quote gives it. */
void dk_key_format(const dk_key_schema *schema, dk_bytes key, dk_buffer *out);

/* Appends bytes that are equal for keys that differ only by case or leading zeros. */
void dk_key_loosen(const dk_key_schema *schema, dk_bytes key, dk_buffer *out);
