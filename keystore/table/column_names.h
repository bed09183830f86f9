/* The names of a table's undeclared columns, each stored once and numbered in order of first use.
 * A number never changes, so it can be read outside any view.
 *
 *   'Q' entry(4) 00 name         its number, a varint
 *   'Q' entry(4) 01 number(4)    its name
 *   'Q' entry(4) 02              how many there are, a varint */
#pragma once

#include "keystore/table/bytes_map.h"
#include "keystore/table/table.h"

constexpr size_t DK_COLUMN_NAME_MAX_BYTES = DK_KIB;

/* Set the first two fields. It keeps what it has read. One thread at a time. */
typedef struct {
  dk_db *db;
  uint32_t entry_number;
  dk_arena arena;
  dk_bytes_map records;
  dk_buffer key;
  dk_buffer value;
} dk_column_names;

#define DK_AUTO_COLUMN_NAMES DK_CLEANUP(dk_column_names_free) dk_column_names

dk_status dk_column_names_find(dk_column_names *names, dk_bytes name, uint32_t *column, bool *found,
                               dk_error *error);
/* The name holds until the next call. */
dk_status dk_column_names_spell(dk_column_names *names, uint32_t column, dk_bytes *name,
                                dk_error *error);
/* Finds the name, or numbers it with the mutation. */
dk_status dk_column_names_add(dk_column_names *names, dk_mutation *mutation, dk_bytes name,
                              uint32_t *column);
/* For a repair: writes again each record that its twin shows to be lost, and the count. In `named`,
 * a bitmap of every possible number, it sets those that have a name. */
dk_status dk_column_names_mend(dk_column_names *names, uint8_t *named, dk_error *error);
void dk_column_names_free(dk_column_names *names);
