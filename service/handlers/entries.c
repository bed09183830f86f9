#include "service/handlers/entries.h"

#include "keystore/codec/text.h"

constexpr int MAX_SUGGESTIONS = 5;

static bool is_of_kind(const dk_entry *entry, const dk_kind *kind) {
  return kind == nullptr ? entry->kind->has_counter : entry->kind == kind;
}

void dk_call_list(dk_call *call, const dk_kind *kind, dk_buffer *entries) {
  DK_AUTO_BUFFER all = {};
  dk_catalog_list(call->keystore, &all);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&all, dk_entry *); i++) {
    dk_entry *entry = DK_BUFFER_ITEMS(&all, dk_entry *)[i];
    if (is_of_kind(entry, kind) && dk_call_may(call, DK_RIGHT_READ, entry->name)) {
      *DK_BUFFER_PUSH(entries, dk_entry *) = entry;
    }
  }
}

static void name_the_near_ones(dk_call *call, const dk_kind *kind, const char *what,
                               const char *name) {
  DK_AUTO_BUFFER entries = {};
  DK_AUTO_BUFFER near = {};
  dk_call_list(call, kind, &entries);
  size_t suggested = 0;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&entries, dk_entry *) && suggested < MAX_SUGGESTIONS;
       i++) {
    const dk_entry *entry = DK_BUFFER_ITEMS(&entries, dk_entry *)[i];
    if (dk_name_is_near(name, entry->name)) {
      dk_buffer_printf(&near, "%s%s", suggested++ == 0 ? "; did you mean " : " or ", entry->name);
    }
  }
  dk_error_set(call->error, DK_NOT_FOUND, "there is no %s %s%s%s", what, name,
               dk_buffer_string(&near), suggested > 0 ? "?" : "");
}

dk_status dk_call_find(dk_call *call, const dk_kind *kind, const char *name, dk_right right,
                       dk_entry **entry) {
  const char *what = kind == nullptr ? "dimension or sequence" : kind->name;
  char checked[DK_NAME_MAX + 1];
  DK_TRY(dk_call_require(call, right, name));
  DK_TRY(dk_name_copy(checked, name, what, call->error));
  *entry = dk_catalog_find(call->keystore, name);
  if (*entry == nullptr) {
    /* Another node of a cluster may just have made it. */
    DK_TRY(dk_keystore_catch_up(call->keystore, DK_FRESH, call->error));
    *entry = dk_catalog_find(call->keystore, name);
  }
  if (*entry == nullptr) {
    name_the_near_ones(call, kind, what, name);
    return DK_NOT_FOUND;
  }
  if (!is_of_kind(*entry, kind)) {
    return dk_fail(call->error, DK_NOT_FOUND, "%s is a %s, not a %s", (*entry)->name,
                   (*entry)->kind->name, what);
  }
  return DK_OK;
}

dk_status dk_call_find_dimension(dk_call *call, const char *name, const char *pinned_id,
                                 dk_right right, dk_entry **dimension) {
  DK_TRY(dk_call_find(call, &dk_dimension_kind, name, right, dimension));
  if (pinned_id[0] == '\0' || strcmp(pinned_id, (*dimension)->id.text) == 0) {
    return DK_OK;
  }
  DK_TRY(dk_keystore_catch_up(call->keystore, DK_FRESH, call->error));
  DK_TRY(dk_call_find(call, &dk_dimension_kind, name, right, dimension));
  if (strcmp(pinned_id, (*dimension)->id.text) != 0) {
    return dk_fail(call->error, DK_WRONG_IDENTITY,
                   "dimension %s was dropped and made again, so its ids are not those that this "
                   "client knows",
                   (*dimension)->name);
  }
  return DK_OK;
}

static dk_status key_from_wire(const Dimkey__V1__DimensionSpec *message, dk_arena *arena,
                               dk_key_schema *key, dk_error *error) {
  if (message->n_key > DK_KEY_MAX_PARTS) {
    return dk_fail(error, DK_TOO_LARGE, "a key has at most %d parts", DK_KEY_MAX_PARTS);
  }
  const size_t part_count = DK_MAX(message->n_key, 1);
  dk_field *parts = DK_ARENA_NEW(arena, dk_field, part_count);
  parts[0] = (dk_field){.name = "key", .type = DK_TEXT};
  *key = (dk_key_schema){.part_count = part_count,
                         .parts = parts,
                         .null_count = message->n_nulls,
                         .nulls = (const char *const *)message->nulls};
  for (size_t i = 0; i < message->n_key; i++) {
    DK_TRY(dk_field_from_wire(message->key[i], "key part", &parts[i], error));
  }
  for (size_t i = 0; i < message->n_nulls; i++) {
    if (dk_text_check(dk_bytes_of_string(message->nulls[i]), error) != DK_OK) {
      return dk_error_wrap(error, "a spelling of NULL");
    }
  }
  return DK_OK;
}

dk_status dk_attributes_from_wire(Dimkey__V1__Attribute *const *messages, size_t count,
                                  dk_arena *arena, dk_attributes *attributes, dk_error *error) {
  if (count > DK_MAX_ATTRIBUTES) {
    return dk_fail(error, DK_TOO_LARGE, "a dimension has at most %d attributes", DK_MAX_ATTRIBUTES);
  }
  dk_field *fields = DK_ARENA_NEW(arena, dk_field, count);
  *attributes = (dk_attributes){.fields = fields};
  for (size_t i = 0; i < count; i++) {
    if (messages[i]->field == nullptr) {
      return dk_fail(error, DK_INVALID, "an attribute has no `field`");
    }
    DK_TRY(dk_field_from_wire(messages[i]->field, "attribute", &fields[i], error));
    dk_attributes_count_next(attributes, messages[i]->history);
  }
  return DK_OK;
}

dk_status dk_spec_from_wire(const Dimkey__V1__DimensionSpec *message, dk_arena *arena,
                            dk_dimension_spec *spec, dk_error *error) {
  if (message == nullptr) {
    return dk_fail(error, DK_INVALID, "the request has no `spec`");
  }
  spec->name = message->name;
  spec->max_id = dk_id_or(message->max_id, INT64_MAX);
  spec->definition.start = dk_id_or(message->start, 1);
  spec->definition.unknown_id = dk_id_or(message->unknown_id, 0);
  DK_TRY(key_from_wire(message, arena, &spec->definition.key, error));
  DK_TRY(dk_attributes_from_wire(message->attributes, message->n_attributes, arena,
                                 &spec->definition.attributes, error));
  return dk_dimension_check_spec(spec, error);
}

dk_status dk_spec_keep(const Dimkey__V1__DimensionSpec *message, dk_arena *arena,
                       dk_dimension_spec *spec, dk_error *error) {
  return dk_spec_from_wire(dk_message_copy(message, arena), arena, spec, error);
}

Dimkey__V1__StoreIdentity *dk_identity_to_wire(dk_call *call) {
  const dk_store_identity identity = dk_keystore_identity(call->keystore);
  Dimkey__V1__StoreIdentity *message = DK_MESSAGE_NEW(call->arena, store_identity);
  message->id = dk_arena_copy_string(call->arena, identity.id.text);
  message->epoch = dk_arena_copy_string(call->arena, identity.epoch.text);
  return message;
}
