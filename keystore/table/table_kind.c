#include "keystore/table/table.h"

#include "keystore/codec/scanner.h"
#include "keystore/table/indexer.h"
#include "keystore/table/tidy.h"

const dk_field dk_cell_fields[] = {{"row", DK_BYTES},
                                   {"family", DK_TEXT},
                                   {"column", DK_TEXT},
                                   {"timestamp", DK_TIMESTAMP},
                                   {"value", DK_BYTES}};

static void encode_packing(const dk_packing *packing, dk_buffer *out) {
  dk_buffer_put_byte(out, (uint8_t)packing->encoding);
  dk_buffer_put_byte(out, packing->delimiter);
  dk_buffer_put_varint(out, packing->count);
  for (size_t i = 0; i < packing->count; i++) {
    dk_buffer_put_varint(out, packing->columns[i]);
  }
}

/* A varint below `limit`. */
static size_t read_below(dk_reader *reader, size_t limit) {
  const uint64_t number = dk_read_varint(reader);
  if (number < limit) {
    return number;
  }
  dk_reader_fail(reader);
  return 0;
}

static dk_packing decode_packing(dk_reader *reader, const dk_table *table, size_t max_count,
                                 dk_arena *arena) {
  dk_packing packing = {.encoding = read_below(reader, DK_PACKING_JSON + 1)};
  packing.delimiter = dk_read_byte(reader);
  packing.count = read_below(reader, DK_MIN(table->column_count, max_count) + 1);
  size_t *columns = DK_ARENA_NEW(arena, size_t, packing.count);
  dk_field *fields = DK_ARENA_NEW(arena, dk_field, packing.count);
  for (size_t i = 0; i < packing.count; i++) {
    columns[i] = read_below(reader, table->column_count);
    fields[i] = table->columns[columns[i]];
  }
  packing.columns = columns;
  packing.fields = fields;
  return packing;
}

/* The states of the indexes come last, since they alone change. */
void dk_table_encode(const dk_table *table, dk_buffer *out) {
  dk_buffer_put_varint(out, table->family_count);
  for (size_t i = 0; i < table->family_count; i++) {
    dk_buffer_put_sized(out, dk_bytes_of_string(table->families[i].name));
    dk_buffer_put_varint(out, table->families[i].versions);
  }
  dk_buffer_put_varint(out, table->column_count);
  for (size_t i = 0; i < table->column_count; i++) {
    dk_field_encode(&table->columns[i], out);
  }
  encode_packing(&table->row_key, out);
  dk_buffer_put_byte(out, table->force_unique);
  dk_buffer_put_varint(out, table->cell_count);
  for (size_t i = 0; i < table->cell_count; i++) {
    dk_buffer_put_varint(out, table->cells[i].family);
    dk_buffer_put_sized(out, dk_bytes_of_string(table->cells[i].qualifier));
    encode_packing(&table->cells[i].packing, out);
  }
  dk_buffer_put(out, dk_bytes_of(table->indexes, table->column_count));
}

static const void *decode(dk_reader *reader, dk_arena *arena) {
  dk_table *table = DK_ARENA_NEW(arena, dk_table, 1);
  table->family_count = read_below(reader, DK_TABLE_MAX_FAMILIES + 1);
  table->families = DK_ARENA_NEW(arena, dk_family, table->family_count);
  for (size_t i = 0; i < table->family_count; i++) {
    dk_read_string(reader, table->families[i].name, sizeof table->families[i].name);
    table->families[i].versions = (uint32_t)read_below(reader, DK_TABLE_MAX_VERSIONS + 1);
  }
  table->column_count = read_below(reader, DK_TABLE_MAX_COLUMNS + 1);
  table->columns = DK_ARENA_NEW(arena, dk_field, table->column_count);
  for (size_t i = 0; i < table->column_count; i++) {
    dk_field_decode(&table->columns[i], reader);
  }
  table->row_key = decode_packing(reader, table, DK_KEY_MAX_PARTS, arena);
  table->force_unique = dk_read_byte(reader);
  table->cell_count = read_below(reader, table->column_count + 1);
  table->cells = DK_ARENA_NEW(arena, dk_mapped_cell, table->cell_count);
  for (dk_mapped_cell *cell = table->cells; cell < table->cells + table->cell_count; cell++) {
    cell->family = (uint8_t)read_below(reader, table->family_count);
    dk_read_string(reader, cell->qualifier, sizeof cell->qualifier);
    cell->packing = decode_packing(reader, table, DK_TABLE_MAX_COLUMNS, arena);
  }
  table->indexes = dk_read_bytes(reader, table->column_count).data;
  return table;
}

const dk_kind dk_table_kind = {.name = "table",
                               .decode = decode,
                               .open = dk_tidy_open,
                               .close = dk_tidy_close,
                               .verify = dk_table_verify};

dk_status dk_table_create(dk_keystore *keystore, const char *name, const dk_table *table,
                          dk_entry **entry, dk_error *error) {
  DK_AUTO_BUFFER wanted = {};
  dk_table_encode(table, &wanted);
  const dk_entry_plan plan = {&dk_table_kind, name, dk_uuid_new(), dk_buffer_bytes(&wanted)};
  return dk_catalog_create(keystore, &plan, entry, error);
}

dk_status dk_table_check_alike(const dk_entry *entry, const dk_table *table, dk_error *error) {
  if (entry->kind != &dk_table_kind) {
    return dk_fail(error, DK_EXISTS, "%s is already the name of a %s", entry->name,
                   entry->kind->name);
  }
  DK_AUTO_BUFFER wanted = {};
  DK_AUTO_BUFFER found = {};
  dk_table_encode(table, &wanted);
  dk_table_encode(dk_table_of(entry), &found);
  if (found.size != wanted.size ||
      memcmp(found.data, wanted.data, wanted.size - table->column_count) != 0) {
    return dk_fail(error, DK_EXISTS, "table %s exists with another definition", entry->name);
  }
  return DK_OK;
}

dk_status dk_table_find_family(const dk_table *table, dk_bytes name, uint8_t *family,
                               dk_error *error) {
  for (size_t i = 0; i < table->family_count; i++) {
    if (dk_is_word(name, table->families[i].name)) {
      *family = (uint8_t)i;
      return DK_OK;
    }
  }
  DK_AUTO_BUFFER names = {};
  for (size_t i = 0; i < table->family_count; i++) {
    dk_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", table->families[i].name);
  }
  return dk_fail(error, DK_INVALID, "there is no family %s, only %s", dk_quote(name).text,
                 dk_buffer_string(&names));
}

dk_status dk_fields_find(const dk_field *fields, size_t count, const char *name, size_t *position,
                         dk_error *error) {
  for (*position = 0; *position < count; ++*position) {
    if (dk_name_equal(fields[*position].name, name)) {
      return DK_OK;
    }
  }
  DK_AUTO_BUFFER names = {};
  for (size_t i = 0; i < count; i++) {
    dk_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", fields[i].name);
  }
  return dk_fail(error, DK_INVALID, "there is no column %s, only %s",
                 dk_quote(dk_bytes_of_string(name)).text, dk_buffer_string(&names));
}
