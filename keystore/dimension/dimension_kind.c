#include "keystore/dimension/dimension.h"

#include "keystore/dimension/members.h"
#include "keystore/history/columns.h"
#include "keystore/history/verify.h"

#include <inttypes.h>

void dk_dimension_encode(const dk_dimension *definition, dk_buffer *out) {
  dk_buffer_put_signed(out, definition->start);
  dk_buffer_put_signed(out, definition->unknown_id);
  dk_buffer_put_varint(out, definition->key.part_count);
  for (size_t i = 0; i < definition->key.part_count; i++) {
    dk_field_encode(&definition->key.parts[i], out);
  }
  dk_buffer_put_varint(out, definition->key.null_count);
  for (size_t i = 0; i < definition->key.null_count; i++) {
    dk_buffer_put_sized(out, dk_bytes_of_string(definition->key.nulls[i]));
  }
  dk_attributes_encode(&definition->attributes, out);
}

static const void *decode(dk_reader *reader, dk_arena *arena) {
  dk_dimension *definition = DK_ARENA_NEW(arena, dk_dimension, 1);
  dk_key_schema *key = &definition->key;
  definition->start = dk_read_signed(reader);
  definition->unknown_id = dk_read_signed(reader);
  key->part_count = dk_read_count(reader);
  if (key->part_count == 0 || key->part_count > DK_KEY_MAX_PARTS) {
    dk_reader_fail(reader);
    return nullptr;
  }
  dk_field *parts = DK_ARENA_NEW(arena, dk_field, key->part_count);
  for (size_t i = 0; i < key->part_count; i++) {
    dk_field_decode(&parts[i], reader);
  }
  key->parts = parts;
  key->null_count = dk_read_count(reader);
  const char **nulls = DK_ARENA_NEW(arena, const char *, key->null_count);
  for (size_t i = 0; i < key->null_count; i++) {
    nulls[i] = (const char *)dk_arena_copy(arena, dk_read_sized(reader)).data;
  }
  key->nulls = nulls;
  definition->attributes = dk_attributes_decode(reader, arena);
  return definition;
}

const dk_kind dk_dimension_kind = {.name = "dimension",
                                   .has_counter = true,
                                   .decode = decode,
                                   .state_bytes = DK_MEMBERS_EMPTY_BYTES,
                                   .open = dk_members_open,
                                   .close = dk_members_close,
                                   .verify = dk_history_verify};

static dk_status check_key(const dk_key_schema *key, dk_error *error) {
  for (size_t i = 0; i < key->part_count; i++) {
    const dk_field *part = &key->parts[i];
    if (part->type > DK_TIMESTAMP) {
      return dk_fail(error, DK_INVALID,
                     "key part %s cannot be %s: use text, nocase, bytes, int32, int64, date or "
                     "timestamp",
                     part->name, dk_type_name(part->type));
    }
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (dk_name_equal(key->parts[earlier].name, part->name)) {
        return dk_fail(error, DK_INVALID, "two key parts are named %s", part->name);
      }
    }
  }
  bool too_many = key->null_count > DK_DIMENSION_MAX_NULLS;
  for (size_t i = 0; i < key->null_count; i++) {
    too_many |= strlen(key->nulls[i]) > DK_NAME_MAX;
  }
  return too_many ? dk_fail(error, DK_TOO_LARGE, "at most %d spellings of NULL, of %d bytes each",
                            DK_DIMENSION_MAX_NULLS, DK_NAME_MAX)
                  : DK_OK;
}

dk_status dk_dimension_check_attributes(const char *name, const dk_dimension *definition,
                                        dk_error *error) {
  const dk_attributes *attributes = &definition->attributes;
  for (size_t i = 0; i < attributes->count; i++) {
    const char *attribute = attributes->fields[i].name;
    bool is_key_part = false;
    for (size_t part = 0; part < definition->key.part_count; part++) {
      is_key_part |= dk_name_equal(definition->key.parts[part].name, attribute);
    }
    if (is_key_part || dk_attributes_position(attributes, attribute) < i) {
      return dk_fail(error, DK_INVALID, "attribute %s has the name of %s", attribute,
                     is_key_part ? "a key part" : "another");
    }
    if (dk_derived_column_named(name, attribute) != DK_COLUMN_END) {
      return dk_fail(error, DK_INVALID, "attribute %s has the name of a column that export adds",
                     attribute);
    }
  }
  return DK_OK;
}

static dk_status check_ids(const dk_dimension_spec *spec, dk_error *error) {
  const dk_dimension *definition = &spec->definition;
  DK_TRY(dk_counter_check_range(definition->start, spec->max_id, error));
  if (definition->unknown_id >= definition->start || definition->unknown_id < DK_LOWEST_ID) {
    return dk_fail(error, DK_INVALID,
                   "the unknown member's id, %" PRId64 ", must be below the first id, %" PRId64
                   ": choose one with --unknown-id",
                   definition->unknown_id, definition->start);
  }
  return DK_OK;
}

dk_status dk_dimension_check_spec(const dk_dimension_spec *spec, dk_error *error) {
  char name[DK_NAME_MAX + 1];
  DK_TRY(dk_name_copy(name, spec->name, "dimension", error));
  if (check_key(&spec->definition.key, error) != DK_OK || check_ids(spec, error) != DK_OK ||
      dk_dimension_check_attributes(name, &spec->definition, error) != DK_OK) {
    return dk_dimension_blame(name, error);
  }
  return DK_OK;
}

static bool has_nulls_of(const dk_key_schema *key, const dk_key_schema *other) {
  for (size_t i = 0; i < other->null_count; i++) {
    bool found = false;
    for (size_t j = 0; j < key->null_count; j++) {
      found |= strcmp(key->nulls[j], other->nulls[i]) == 0;
    }
    if (!found) {
      return false;
    }
  }
  return true;
}

/* Attributes that were added since do not spoil a set-up script that is run again. */
static bool starts_with_attributes(const dk_attributes *all, const dk_attributes *first) {
  bool alike = first->count <= all->count;
  for (size_t i = 0; alike && i < first->count; i++) {
    alike = dk_attributes_alike(all, i, first, i);
  }
  return alike;
}

/* NULL if they are alike. */
static const char *difference(const dk_dimension *a, const dk_dimension *b) {
  bool same_key = a->key.part_count == b->key.part_count;
  for (size_t i = 0; same_key && i < a->key.part_count; i++) {
    same_key = dk_field_equal(&a->key.parts[i], &b->key.parts[i]);
  }
  if (!same_key) {
    return "another key";
  }
  if (!has_nulls_of(&a->key, &b->key) || !has_nulls_of(&b->key, &a->key)) {
    return "other spellings of NULL";
  }
  if (!starts_with_attributes(&a->attributes, &b->attributes)) {
    return "other attributes";
  }
  if (a->start != b->start) {
    return "another first id";
  }
  return a->unknown_id != b->unknown_id ? "another unknown id" : nullptr;
}

static dk_status check_alike(dk_entry *entry, const dk_dimension_spec *spec, dk_error *error) {
  const char *differs = difference(dk_dimension_of(entry), &spec->definition);
  /* A maximum that was raised since does not spoil a set-up script that is run again. */
  if (differs == nullptr && spec->max_id > dk_counter_get(entry).max_id) {
    differs = "a lower maximum id";
  }
  return differs == nullptr ? DK_OK
                            : dk_fail(error, DK_EXISTS, "dimension %s already exists, with %s",
                                      entry->name, differs);
}

dk_status dk_dimension_create(dk_keystore *keystore, const dk_dimension_spec *spec, bool if_missing,
                              dk_entry **entry, dk_error *error) {
  DK_TRY(dk_dimension_check_spec(spec, error));
  DK_AUTO_BUFFER definition = {};
  dk_dimension_encode(&spec->definition, &definition);
  const dk_entry_plan plan = {.kind = &dk_dimension_kind,
                              .name = spec->name,
                              .id = dk_uuid_new(),
                              .definition = dk_buffer_bytes(&definition),
                              .start = spec->definition.start,
                              .max_id = spec->max_id};
  DK_TRY(dk_catalog_create(keystore, &plan, entry, error));
  if ((*entry)->kind != &dk_dimension_kind) {
    return dk_fail(error, DK_EXISTS, "%s already exists, as a %s", (*entry)->name,
                   (*entry)->kind->name);
  }
  return if_missing ? DK_OK : check_alike(*entry, spec, error);
}
