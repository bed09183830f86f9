/* A table's definition, and making one. docs/tables.md describes the model. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/codec/key.h"
#include "keystore/table/cell.h"
#include "keystore/table/packing.h"

constexpr int DK_TABLE_MAX_FAMILIES = 64;
constexpr int DK_TABLE_MAX_VERSIONS = 10000;
/* Of a mapped row's cells together, or of one cell. */
constexpr size_t DK_TABLE_MAX_VALUE_BYTES = 2 * DK_MIB;

typedef struct {
  char name[DK_NAME_MAX + 1];
  uint32_t versions;
} dk_family;

/* Its place among the table's cells is its column number. */
typedef struct {
  uint8_t family;
  char qualifier[DK_NAME_MAX + 1];
  dk_packing packing;
} dk_mapped_cell;

/* The numbers are stored. */
typedef enum {
  DK_INDEX_NONE = 0,
  DK_INDEX_BUILDING = 1, /* writes keep it, but scans do not use it */
  DK_INDEX_READY = 2,
} dk_index_state;

typedef struct {
  size_t family_count;
  dk_family *families;
  size_t column_count; /* 0 for a table of plain cells, which has nothing below */
  dk_field *columns;
  dk_packing row_key;
  bool force_unique;
  size_t cell_count; /* at least 1; every row has them all */
  dk_mapped_cell *cells;
  const uint8_t *indexes; /* a dk_index_state for each column */
} dk_table;

extern const dk_kind dk_table_kind;

static inline const dk_table *dk_table_of(const dk_entry *entry) {
  return atomic_load(&entry->definition);
}

static inline bool dk_table_is_mapped(const dk_table *table) {
  return table->column_count > 0;
}

/* A cell of the table, with neither time nor value yet. */
static inline dk_cell dk_table_cell(const dk_table *table, dk_bytes row, uint8_t family,
                                    size_t column) {
  return (dk_cell){row, family, (uint32_t)column, table->families[family].versions > 1};
}

/* Whether the cell's family keeps a version that has `rank` newer ones. */
static inline bool dk_table_keeps(const dk_table *table, const dk_cell *cell, size_t rank) {
  return cell->family < table->family_count && rank < table->families[cell->family].versions;
}

/* The stored definition. */
void dk_table_encode(const dk_table *table, dk_buffer *out);

/* Makes it, or gives whatever has the name. */
dk_status dk_table_create(dk_keystore *keystore, const char *name, const dk_table *table,
                          dk_entry **entry, dk_error *error);

/* Fails with DK_EXISTS unless the entry is a table that is defined alike. */
dk_status dk_table_check_alike(const dk_entry *entry, const dk_table *table, dk_error *error);

/* The next two fail with the names that there are. */
dk_status dk_table_find_family(const dk_table *table, dk_bytes name, uint8_t *family,
                               dk_error *error);
dk_status dk_fields_find(const dk_field *fields, size_t count, const char *name, size_t *position,
                         dk_error *error);

/* A table of plain cells as rows. */
typedef enum {
  DK_CELL_FIELD_ROW,
  DK_CELL_FIELD_FAMILY,
  DK_CELL_FIELD_COLUMN,
  DK_CELL_FIELD_TIMESTAMP,
  DK_CELL_FIELD_VALUE,
  DK_CELL_FIELD_COUNT,
} dk_cell_field;

extern const dk_field dk_cell_fields[DK_CELL_FIELD_COUNT];
