#include "keystore/table/member_reader.h"

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/rows.h"

#include <stdio.h>

#define OPEN_ATTEMPTS 5

typedef struct {
  int64_t id;
  dk_bytes row_key; /* empty for NULL */
} special_row;

typedef struct dk_member_reader {
  /* Later members are left out: the rows may hold only some of them. */
  int64_t last_id;
  dk_arena arena;
  dk_bytes_map former_keys; /* record keys; they have rows, but are no members */
  dk_buffer specials;       /* special_row */
  size_t specials_read;
} member_reader;

dk_relation dk_member_relation(dk_entry *dimension, dk_arena *arena) {
  const dk_key_schema *key = &dk_dimension_of(dimension)->key;
  dk_field *fields = DK_ARENA_NEW(arena, dk_field, 1 + key->part_count);
  size_t *columns = DK_ARENA_NEW(arena, size_t, key->part_count);
  snprintf(fields[0].name, sizeof fields[0].name, "%.*s_sk", DK_NAME_MAX - 3, dimension->name);
  fields[0].type = DK_INT64;
  for (size_t i = 0; i < key->part_count; i++) {
    columns[i] = 1 + i;
    fields[1 + i] = key->parts[i];
  }
  return (dk_relation){.kind = DK_RELATION_DIMENSION,
                       .entry = dimension,
                       .field_count = 1 + key->part_count,
                       .fields = fields,
                       .key = {.count = key->part_count, .columns = columns, .fields = fields + 1}};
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

/* A member that was renamed since the rows were opened has no row under its new key. */
static dk_status note_former_key(dk_relation_reader *reader, dk_bytes former, dk_bytes current,
                                 bool *stale, dk_error *error) {
  dk_rows_record_key(reader->relation->entry, former, &reader->key);
  *dk_bytes_map_at(&reader->members->former_keys, dk_buffer_bytes(&reader->key)) = reader;
  dk_rows_record_key(reader->relation->entry, current, &reader->key);
  DK_TRY(dk_cursor_find(&reader->cursor, dk_buffer_bytes(&reader->key), error));
  *stale |= !reader->cursor.valid;
  return DK_OK;
}

static dk_status read_blocks(dk_relation_reader *reader, dk_cursor *main, bool *stale,
                             dk_error *error) {
  dk_slot_cursor slots = {main, reader->relation->entry->number};
  const dk_slot *slot = &slots.slot;
  dk_buffer *current = &reader->record;
  dk_slots_seek(&slots, DK_LOWEST_ID);
  for (; slots.valid && slot->id <= reader->members->last_id; dk_slots_next(&slots)) {
    if (slot->kind == DK_SLOT_MEMBER) {
      current->size = 0;
      dk_buffer_put(current, slot->bytes);
    } else if (slot->kind == DK_SLOT_ALIAS) {
      DK_TRY(note_former_key(reader, slot->bytes, dk_buffer_bytes(current), stale, error));
    } else if (slot->kind == DK_SLOT_SPECIAL || slot->kind == DK_SLOT_BLANK) {
      note_special(reader, slot);
    }
  }
  return slots.valid ? DK_OK : dk_slots_check(&slots, error);
}

static dk_status open_view(dk_relation_reader *reader, dk_keystore *keystore, bool *stale,
                           dk_error *error) {
  dk_entry *dimension = reader->relation->entry;
  dk_member_reader_close(reader->members);
  dk_cursor_close(&reader->cursor);
  member_reader *members = reader->members = dk_allocate(1, sizeof *members);
  members->former_keys.arena = &members->arena;
  members->last_id = dk_counter_get(dimension).last_id;
  *DK_BUFFER_PUSH(&members->specials, special_row) =
      (special_row){dk_dimension_of(dimension)->unknown_id};
  dk_db *db = NULL;
  DK_TRY(dk_relation_database(keystore, reader->relation, &db, error));
  reader->cursor = dk_cursor_open(db);
  DK_AUTO_CURSOR main = dk_cursor_open(keystore->db);
  dk_counter_value counter;
  DK_TRY(dk_counter_read(&main, dimension->number, &counter, error));
  return counter.slots == counter.members ? DK_OK : read_blocks(reader, &main, stale, error);
}

dk_status dk_member_reader_open(dk_relation_reader *reader, dk_keystore *keystore,
                                dk_error *error) {
  for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
    bool stale = false;
    DK_TRY(open_view(reader, keystore, &stale, error));
    if (!stale) {
      return DK_OK;
    }
  }
  return dk_fail(error, DK_UNAVAILABLE, "its members are being renamed");
}

static dk_status take_member(dk_relation_reader *reader, int64_t id, dk_bytes row_key,
                             dk_error *error) {
  const dk_relation *relation = reader->relation;
  memset(reader->values, 0, relation->field_count * sizeof(dk_value));
  reader->values[0] = dk_value_of_integer(id);
  reader->found = true;
  return row_key.size == 0 ||
                 dk_packing_read_key(&relation->key, row_key, &reader->scratch, reader->values)
             ? DK_OK
             : dk_db_damaged(reader->cursor.db, "a row's key cannot be read", error);
}

dk_status dk_member_read(dk_relation_reader *reader, dk_error *error) {
  dk_cursor *cursor = &reader->cursor;
  dk_reader record = dk_reader_of(cursor->value);
  const int64_t id = dk_read_signed(&record);
  if (!dk_reader_finished(&record)) {
    return dk_db_damaged(cursor->db, "a row cannot be read", error);
  }
  if (id <= reader->members->last_id &&
      dk_bytes_map_find(&reader->members->former_keys, cursor->key) == NULL) {
    DK_TRY(take_member(reader, id, dk_bytes_after(cursor->key, DK_RECORD_PREFIX_BYTES), error));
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
  return take_member(reader, row->id, row->row_key, error);
}

void dk_member_reader_close(member_reader *members) {
  if (members != NULL) {
    dk_arena_free(&members->arena);
    dk_buffer_free(&members->specials);
    free(members);
  }
}
