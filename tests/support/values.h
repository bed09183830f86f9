/* Random values that favour the edges of their types, and fields for them. */
#pragma once

#include "keystore/codec/parser.h"

/* `type` is spelled as users do. */
dk_field dk_test_field(const char *name, const char *type);

/* One in eight is NULL. Strings are short, from a small alphabet, and live in `arena`. */
dk_value dk_test_value(const dk_field *field, uint64_t *seed, dk_arena *arena);

/* A column of text in `arena`, with NULL for a NULL pointer. */
dk_column dk_test_text_column(const char *const *texts, size_t count, dk_arena *arena);
#define DK_TEXTS(arena, ...)                                                                       \
  dk_test_text_column((const char *[]){__VA_ARGS__},                                               \
                      sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), arena)

/* Checks the column and reads all its rows, to values[0], values[stride] and so on. A failure
 * names the field, and sets `error->row` if one row is at fault. */
dk_status dk_test_parse_column(dk_parser *parser, const dk_field *field, const dk_column *column,
                               dk_value *values, size_t stride, dk_error *error);
