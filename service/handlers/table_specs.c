#include "service/handlers/table_specs.h"

#include "proto/wire.h"

#include <ctype.h>

#define DEFAULT_FAMILY "d"
#define DEFAULT_QUALIFIER "_"
#define DEFAULT_DELIMITER '#'

typedef struct {
  dk_table *table;
  dk_arena *arena;
  bool *placed; /* for each column */
  dk_error *error;
} table_draft;

static size_t family_position(const dk_table *table, const char *name) {
  size_t position = 0;
  while (position < table->family_count && !dk_name_equal(table->families[position].name, name)) {
    position++;
  }
  return position;
}

static dk_status add_family(table_draft *draft, const char *name, uint32_t versions) {
  dk_table *table = draft->table;
  if (family_position(table, name) < table->family_count) {
    return dk_fail(draft->error, DK_INVALID, "family %s is given twice", name);
  }
  if (table->family_count == DK_TABLE_MAX_FAMILIES || versions > DK_TABLE_MAX_VERSIONS) {
    return dk_fail(draft->error, DK_TOO_LARGE,
                   "a table has at most %d families, which keep at most %d versions",
                   DK_TABLE_MAX_FAMILIES, DK_TABLE_MAX_VERSIONS);
  }
  dk_family *family = &table->families[table->family_count++];
  family->versions = DK_MAX(versions, 1);
  return dk_name_copy(family->name, name, "family", draft->error);
}

static dk_status read_columns(table_draft *draft, const Dimkey__V1__TableSpec *spec) {
  dk_table *table = draft->table;
  if (spec->n_columns > DK_TABLE_MAX_COLUMNS || spec->n_cells > spec->n_columns) {
    return dk_fail(draft->error, DK_TOO_LARGE,
                   "a table has at most %d columns, and no more cells than columns",
                   DK_TABLE_MAX_COLUMNS);
  }
  table->column_count = spec->n_columns;
  table->columns = DK_ARENA_NEW(draft->arena, dk_field, spec->n_columns);
  table->indexes = DK_ARENA_NEW(draft->arena, uint8_t, spec->n_columns);
  table->cells = DK_ARENA_NEW(draft->arena, dk_mapped_cell, spec->n_cells + 1);
  draft->placed = DK_ARENA_NEW(draft->arena, bool, spec->n_columns);
  for (size_t i = 0; i < spec->n_columns; i++) {
    DK_TRY(dk_field_from_wire(spec->columns[i], "column", &table->columns[i], draft->error));
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (dk_name_equal(table->columns[earlier].name, table->columns[i].name)) {
        return dk_fail(draft->error, DK_INVALID, "column %s is given twice",
                       table->columns[i].name);
      }
    }
  }
  return DK_OK;
}

static dk_status read_delimiter(const Dimkey__V1__Packing *message, dk_packing *packing,
                                dk_error *error) {
  const uint8_t given = (uint8_t)message->delimiter[0];
  const bool delimited = packing->encoding == DK_PACKING_DELIMITED;
  if (given != '\0' && (!delimited || message->delimiter[1] != '\0' || given > '~' ||
                        !ispunct(given) || given == '\\')) {
    return dk_fail(error, DK_INVALID,
                   "a delimiter is one ASCII punctuation mark other than a backslash, and goes "
                   "with the delimited encoding");
  }
  packing->delimiter = delimited && given == '\0' ? DEFAULT_DELIMITER : given;
  return DK_OK;
}

/* Its `fields` stay unset: the stored definition is decoded before use. */
static dk_status read_packing(table_draft *draft, const Dimkey__V1__Packing *message,
                              dk_packing *packing) {
  if (message == nullptr || message->n_columns == 0) {
    return dk_fail(draft->error, DK_INVALID, "the row key, and each cell, needs a column");
  }
  const dk_table *table = draft->table;
  size_t *columns = DK_ARENA_NEW(draft->arena, size_t, message->n_columns);
  *packing = (dk_packing){(dk_packing_encoding)message->encoding, 0, message->n_columns, columns};
  for (size_t i = 0; i < message->n_columns; i++) {
    DK_TRY(dk_fields_find(table->columns, table->column_count, message->columns[i], &columns[i],
                          draft->error));
    if (draft->placed[columns[i]]) {
      return dk_fail(draft->error, DK_INVALID, "column %s is mapped twice", message->columns[i]);
    }
    draft->placed[columns[i]] = true;
  }
  return read_delimiter(message, packing, draft->error);
}

static dk_status read_row_key(table_draft *draft, const Dimkey__V1__Packing *message) {
  dk_packing *key = &draft->table->row_key;
  DK_TRY(read_packing(draft, message, key));
  if (key->count > DK_KEY_MAX_PARTS || key->encoding == DK_PACKING_JSON) {
    return dk_fail(draft->error, DK_INVALID,
                   "a row key has at most %d parts, and is binary or delimited", DK_KEY_MAX_PARTS);
  }
  for (size_t i = 0; i < key->count; i++) {
    const dk_field *part = &draft->table->columns[key->columns[i]];
    if (part->type == DK_FLOAT64) {
      return dk_fail(draft->error, DK_INVALID, "column %s: a float is never a key; use a decimal",
                     part->name);
    }
  }
  return DK_OK;
}

static dk_status add_cell(table_draft *draft, const char *family, const char *qualifier,
                          dk_packing packing) {
  dk_table *table = draft->table;
  const size_t position = family_position(table, family);
  DK_TRY(position < table->family_count ? DK_OK : add_family(draft, family, 1));
  for (size_t i = 0; i < table->cell_count; i++) {
    if (table->cells[i].family == position && dk_name_equal(table->cells[i].qualifier, qualifier)) {
      return dk_fail(draft->error, DK_INVALID, "cell %s:%s is given twice", family, qualifier);
    }
  }
  dk_mapped_cell *cell = &table->cells[table->cell_count++];
  *cell = (dk_mapped_cell){.family = (uint8_t)position, .packing = packing};
  return dk_name_copy(cell->qualifier, qualifier, "qualifier", draft->error);
}

/* A table that is all key still needs a cell, so that its rows have records. */
static dk_status place_other_columns(table_draft *draft) {
  const dk_table *table = draft->table;
  size_t *columns = DK_ARENA_NEW(draft->arena, size_t, table->column_count);
  dk_packing packing = {.columns = columns};
  for (size_t i = 0; i < table->column_count; i++) {
    if (!draft->placed[i]) {
      columns[packing.count++] = i;
    }
  }
  const char *family = table->family_count > 0 ? table->families[0].name : DEFAULT_FAMILY;
  return packing.count == 0 && table->cell_count > 0
             ? DK_OK
             : add_cell(draft, family, DEFAULT_QUALIFIER, packing);
}

static dk_status read_mapping(table_draft *draft, const Dimkey__V1__TableSpec *spec) {
  DK_TRY(read_columns(draft, spec));
  DK_TRY(read_row_key(draft, spec->row_key));
  draft->table->force_unique = spec->force_unique;
  for (size_t i = 0; i < spec->n_cells; i++) {
    dk_packing packing;
    DK_TRY(read_packing(draft, spec->cells[i]->packing, &packing));
    DK_TRY(add_cell(draft, spec->cells[i]->family, spec->cells[i]->qualifier, packing));
  }
  return place_other_columns(draft);
}

dk_status dk_table_from_wire(const Dimkey__V1__TableSpec *spec, dk_arena *arena, dk_table *table,
                             dk_error *error) {
  *table = (dk_table){.families = DK_ARENA_NEW(arena, dk_family, DK_TABLE_MAX_FAMILIES)};
  table_draft draft = {.table = table, .arena = arena, .error = error};
  for (size_t i = 0; i < spec->n_families; i++) {
    DK_TRY(add_family(&draft, spec->families[i]->name, spec->families[i]->versions));
  }
  if (spec->n_columns > 0) {
    return read_mapping(&draft, spec);
  }
  if (spec->n_families == 0 || (spec->row_key != nullptr && spec->row_key->n_columns > 0) ||
      spec->n_cells > 0 || spec->force_unique) {
    return dk_fail(error, DK_INVALID,
                   "a table has either families alone, or columns and a row key");
  }
  return DK_OK;
}

static char **names_to_wire(const dk_packing *packing, dk_arena *arena) {
  char **names = DK_ARENA_NEW(arena, char *, packing->count);
  for (size_t i = 0; i < packing->count; i++) {
    names[i] = dk_arena_copy_string(arena, packing->fields[i].name);
  }
  return names;
}

static Dimkey__V1__Packing *packing_to_wire(const dk_packing *packing, dk_arena *arena) {
  Dimkey__V1__Packing *message = DK_MESSAGE_NEW(arena, packing);
  message->n_columns = packing->count;
  message->columns = names_to_wire(packing, arena);
  message->encoding = (Dimkey__V1__Encoding)packing->encoding;
  message->delimiter = dk_arena_copy_string(arena, (char[]){(char)packing->delimiter, '\0'});
  return message;
}

static void mapping_to_wire(const dk_table *table, dk_arena *arena, Dimkey__V1__TableSpec *spec) {
  spec->n_columns = table->column_count;
  spec->columns = dk_fields_to_wire(table->columns, table->column_count, arena);
  spec->row_key = packing_to_wire(&table->row_key, arena);
  spec->force_unique = table->force_unique;
  spec->n_cells = table->cells[0].packing.count == 0 ? 0 : table->cell_count;
  spec->cells = DK_ARENA_NEW(arena, Dimkey__V1__CellMapping *, spec->n_cells);
  for (size_t i = 0; i < spec->n_cells; i++) {
    Dimkey__V1__CellMapping *cell = spec->cells[i] = DK_MESSAGE_NEW(arena, cell_mapping);
    cell->family = spec->families[table->cells[i].family]->name;
    cell->qualifier = dk_arena_copy_string(arena, table->cells[i].qualifier);
    cell->packing = packing_to_wire(&table->cells[i].packing, arena);
  }
}

static size_t indexes_to_wire(const dk_table *table, dk_index_state state, dk_arena *arena,
                              char ***names) {
  size_t count = 0;
  *names = DK_ARENA_NEW(arena, char *, table->column_count);
  for (size_t i = 0; i < table->column_count; i++) {
    if (table->indexes[i] == state) {
      (*names)[count++] = dk_arena_copy_string(arena, table->columns[i].name);
    }
  }
  return count;
}

static void table_to_wire(const dk_table *table, dk_arena *arena, Dimkey__V1__Table *message) {
  Dimkey__V1__TableSpec *spec = message->spec;
  spec->n_families = table->family_count;
  spec->families = DK_ARENA_NEW(arena, Dimkey__V1__Family *, table->family_count);
  for (size_t i = 0; i < table->family_count; i++) {
    spec->families[i] = DK_MESSAGE_NEW(arena, family);
    spec->families[i]->name = dk_arena_copy_string(arena, table->families[i].name);
    spec->families[i]->versions = table->families[i].versions;
  }
  if (dk_table_is_mapped(table)) {
    mapping_to_wire(table, arena, spec);
  }
  message->n_indexes = indexes_to_wire(table, DK_INDEX_READY, arena, &message->indexes);
  message->n_unfinished_indexes =
      indexes_to_wire(table, DK_INDEX_BUILDING, arena, &message->unfinished_indexes);
}

void dk_relation_to_wire(dk_entry *entry, dk_arena *arena, Dimkey__V1__Table *message) {
  const dk_relation relation = dk_relation_of(entry, false, arena);
  message->spec = DK_MESSAGE_NEW(arena, table_spec);
  message->spec->name = dk_arena_copy_string(arena, entry->name);
  message->kind = (Dimkey__V1__TableKind)relation.kind;
  message->n_fields = relation.field_count;
  message->fields = dk_fields_to_wire(relation.fields, relation.field_count, arena);
  message->n_key = relation.key.count;
  message->key = names_to_wire(&relation.key, arena);
  if (relation.table != nullptr) {
    table_to_wire(relation.table, arena, message);
  }
}
