#include "keystore/table/member_reader.h"

#include "keystore/codec/parser.h"
#include "keystore/dimension/blocks.h"
#include "keystore/dimension/rows.h"
#include "keystore/history/columns.h"
#include "keystore/history/pages.h"

typedef struct {
  int64_t id;
  dk_bytes row_key; /* empty for NULL */
} special_row;

typedef struct dk_member_reader {
  dk_arena arena;
  dk_bytes_map former_keys; /* record keys; they have rows, but are no members */
  dk_buffer specials;       /* special_row */
  size_t specials_read;
  dk_cursor main;
  bool reads_versions;     /* which costs a seek for each member */
  dk_rows_builder details; /* one row of the fields after the key */
} member_reader;

/* The fields are those of an export. */
dk_relation dk_member_relation(dk_entry *dimension, dk_arena *arena) {
  const dk_dimension *definition = dk_dimension_of(dimension);
  const dk_key_schema *key = &definition->key;
  const size_t attributes = definition->attributes.count;
  const size_t derived_end =
      dk_dimension_has_history(definition) ? DK_COLUMN_VALID_FROM : DK_COLUMN_MEMBER_ID;
  const size_t details = attributes == 0 ? 0 : attributes + derived_end - DK_COLUMN_IS_INFERRED;
  dk_field *fields = DK_ARENA_NEW(arena, dk_field, 1 + key->part_count + details);
  size_t *columns = DK_ARENA_NEW(arena, size_t, key->part_count);
  size_t *sources = DK_ARENA_NEW(arena, size_t, details);
  fields[0] = dk_column_field(dimension->name, nullptr, DK_COLUMN_ID);
  for (size_t i = 0; i < key->part_count; i++) {
    columns[i] = 1 + i;
    fields[1 + i] = key->parts[i];
  }
  for (size_t i = 0; i < details; i++) {
    sources[i] = i < attributes ? i : DK_COLUMN_IS_INFERRED + i - attributes;
    fields[1 + key->part_count + i] =
        dk_column_field(dimension->name, &definition->attributes, sources[i]);
  }
  return (dk_relation){.kind = DK_RELATION_DIMENSION,
                       .entry = dimension,
                       .field_count = 1 + key->part_count + details,
                       .fields = fields,
                       .key = {.count = key->part_count, .columns = columns, .fields = fields + 1},
                       .sources = sources};
}

static void prepare_details(dk_relation_reader *reader) {
  const dk_relation *relation = reader->relation;
  member_reader *members = reader->members;
  members->reads_versions =
      reader->needed[0] && dk_dimension_has_history(dk_dimension_of(relation->entry));
  for (size_t i = 1 + relation->key.count; i < relation->field_count; i++) {
    members->reads_versions |= reader->needed[i];
    dk_rows_builder_add_column(&members->details, relation->fields[i].type);
  }
}

static void note_special(dk_relation_reader *reader, const dk_slot *slot) {
  const dk_dimension *dimension = dk_dimension_of(reader->relation->entry);
  member_reader *members = reader->members;
  reader->key.size = 0;
  if (slot->kind == DK_SLOT_SPECIAL) {
    dk_key_to_row_key(&dimension->key, slot->bytes, &reader->key);
  }
  special_row *row = slot->id == dimension->unknown_id
                         ? DK_BUFFER_ITEMS(&members->specials, special_row)
                         : DK_BUFFER_PUSH(&members->specials, special_row);
  *row = (special_row){slot->id, dk_arena_copy(&members->arena, dk_buffer_bytes(&reader->key))};
}

static void note_former_key(dk_relation_reader *reader, dk_bytes key) {
  dk_rows_record_key(reader->relation->entry, key, &reader->key);
  *dk_bytes_map_at(&reader->members->former_keys, dk_buffer_bytes(&reader->key)) = reader;
}

static dk_status read_blocks(dk_relation_reader *reader, dk_error *error) {
  dk_slot_cursor slots = {.cursor = &reader->members->main,
                          .entry_number = reader->relation->entry->number};
  const dk_slot *slot = &slots.slot;
  for (dk_slots_seek(&slots, DK_LOWEST_ID); slots.valid; dk_slots_next(&slots)) {
    if (slot->kind == DK_SLOT_ALIAS) {
      note_former_key(reader, slot->bytes);
    } else if (slot->kind == DK_SLOT_SPECIAL || slot->kind == DK_SLOT_BLANK) {
      note_special(reader, slot);
    }
  }
  return dk_slots_check(&slots, error);
}

dk_status dk_member_reader_open(dk_relation_reader *reader, dk_keystore *keystore,
                                dk_error *error) {
  dk_entry *dimension = reader->relation->entry;
  member_reader *members = reader->members = dk_allocate(1, sizeof *members);
  members->former_keys.arena = &members->arena;
  *DK_BUFFER_PUSH(&members->specials, special_row) =
      (special_row){.id = dk_dimension_of(dimension)->unknown_id};
  DK_TRY(dk_rows_open_views(keystore, dimension, &members->main, &reader->cursor, error));
  prepare_details(reader);
  dk_counter_value counter;
  DK_TRY(dk_counter_read(&members->main, dimension->number, &counter, error));
  return counter.slots == counter.members ? DK_OK : read_blocks(reader, error);
}

static dk_status read_latest_version(dk_relation_reader *reader, dk_version_row *row,
                                     dk_error *error) {
  dk_page_walk walk = {&reader->members->main, reader->relation->entry->number, DK_SERIES_MEMBERS};
  DK_TRY(dk_page_walk_seek(&walk, row->id, error));
  const dk_bytes entry = walk.valid && walk.entry.id == row->id ? walk.entry.bytes : (dk_bytes){};
  dk_member member;
  if (!dk_member_decode(&member, row->id, entry, &reader->scratch)) {
    return dk_history_damaged(walk.cursor->db, error);
  }
  *row = dk_member_row(&member, nullptr);
  return DK_OK;
}

static dk_status take_details(dk_relation_reader *reader, bool is_special, dk_error *error) {
  const dk_relation *relation = reader->relation;
  dk_rows_builder *details = &reader->members->details;
  const int64_t id = reader->values[0].integer;
  dk_version_row row = {id, id, DK_BEGINNING, DK_FOREVER};
  DK_TRY(is_special ? DK_OK : read_latest_version(reader, &row, error));
  reader->values[0].integer = row.id;
  dk_rows_builder_clear(details);
  DK_TRY(dk_columns_add_version(relation->entry, relation->sources, details->count, &row,
                                details->columns, error));
  dk_parser parser = {.arena = &reader->scratch};
  for (size_t i = 0, field = 1 + relation->key.count; i < details->count; i++, field++) {
    const dk_column column = dk_column_builder_view(&details->columns[i]);
    DK_TRY(dk_parse_cell(&parser, &relation->fields[field], &column, 0, &reader->values[field],
                         error));
  }
  return DK_OK;
}

static dk_status take_member(dk_relation_reader *reader, int64_t id, dk_bytes row_key,
                             bool is_special, dk_error *error) {
  const dk_packing *key = &reader->relation->key;
  reader->values[0] = dk_value_of_integer(id);
  reader->found = true;
  if (row_key.size == 0) {
    memset(reader->values + 1, 0, key->count * sizeof(dk_value));
  } else if (!dk_packing_read_key(key, row_key, &reader->scratch, reader->values)) {
    return dk_db_damaged(reader->cursor.db, "a row's key cannot be read", error);
  }
  return reader->members->reads_versions ? take_details(reader, is_special, error) : DK_OK;
}

dk_status dk_member_read(dk_relation_reader *reader, dk_error *error) {
  dk_cursor *cursor = &reader->cursor;
  dk_reader record = dk_reader_of(cursor->value);
  const int64_t id = dk_read_signed(&record);
  if (!dk_reader_finished(&record)) {
    return dk_db_damaged(cursor->db, "a row cannot be read", error);
  }
  if (dk_bytes_map_find(&reader->members->former_keys, cursor->key) == nullptr) {
    DK_TRY(
        take_member(reader, id, dk_bytes_after(cursor->key, DK_RECORD_PREFIX_BYTES), false, error));
  }
  return DK_OK;
}

dk_status dk_member_read_special(dk_relation_reader *reader, dk_error *error) {
  member_reader *members = reader->members;
  reader->found = false;
  if (members->specials_read == DK_BUFFER_COUNT(&members->specials, special_row)) {
    return DK_OK;
  }
  const special_row *row =
      DK_BUFFER_ITEMS(&members->specials, special_row) + members->specials_read++;
  return take_member(reader, row->id, row->row_key, true, error);
}

void dk_member_reader_close(member_reader *members) {
  if (members != nullptr) {
    dk_arena_free(&members->arena);
    dk_buffer_free(&members->specials);
    dk_cursor_close(&members->main);
    dk_rows_builder_free(&members->details);
    free(members);
  }
}
