#include "keystore/codec/calendar.h"
#include "keystore/dimension/statistics.h"
#include "service/cluster/nodes_wire.h"
#include "service/handlers/entries.h"

#include <inttypes.h>

static Dimkey__V1__Counter *counter_to_wire(dk_call *call, dk_entry *entry) {
  const dk_statistics figures = dk_statistics_of(call->keystore, entry);
  Dimkey__V1__Counter *message = DK_MESSAGE_NEW(call->arena, counter);
  message->name = dk_arena_copy_string(call->arena, entry->name);
  message->kind = (char *)entry->kind->name;
  message->members = figures.counter.members;
  message->last_id = figures.counter.last_id;
  message->max_id = figures.counter.max_id;
  message->frozen = figures.counter.frozen;
  message->lookups = figures.lookups;
  message->hits = figures.hits;
  message->races = figures.races;
  message->memory_bytes = figures.memory_bytes;
  message->backlog = figures.backlog;
  return message;
}

static Dimkey__V1__OptionalId *id_to_wire(dk_call *call, int64_t id) {
  Dimkey__V1__OptionalId *message = DK_MESSAGE_NEW(call->arena, optional_id);
  message->value = id;
  return message;
}

static Dimkey__V1__Attribute **attributes_to_wire(dk_call *call, const dk_attributes *attributes) {
  Dimkey__V1__Field **fields =
      dk_fields_to_wire(attributes->fields, attributes->count, call->arena);
  Dimkey__V1__Attribute **messages =
      DK_ARENA_NEW(call->arena, Dimkey__V1__Attribute *, attributes->count);
  for (size_t i = 0; i < attributes->count; i++) {
    messages[i] = DK_MESSAGE_NEW(call->arena, attribute);
    messages[i]->field = fields[i];
    messages[i]->history = dk_set_has(&attributes->kept, i);
  }
  return messages;
}

static void describe_entry(dk_call *call, dk_entry *entry, Dimkey__V1__Dimension *message) {
  const dk_dimension *definition = dk_dimension_of(entry);
  message->id = dk_arena_copy_string(call->arena, entry->id.text);
  message->counter = counter_to_wire(call, entry);
  Dimkey__V1__DimensionSpec *spec = message->spec = DK_MESSAGE_NEW(call->arena, dimension_spec);
  spec->name = message->counter->name;
  spec->n_key = definition->key.part_count;
  spec->key = dk_fields_to_wire(definition->key.parts, spec->n_key, call->arena);
  spec->start = id_to_wire(call, definition->start);
  spec->max_id = id_to_wire(call, message->counter->max_id);
  spec->unknown_id = id_to_wire(call, definition->unknown_id);
  spec->n_attributes = definition->attributes.count;
  spec->attributes = attributes_to_wire(call, &definition->attributes);
  spec->n_nulls = definition->key.null_count;
  spec->nulls = DK_ARENA_NEW(call->arena, char *, spec->n_nulls);
  for (size_t i = 0; i < spec->n_nulls; i++) {
    spec->nulls[i] = dk_arena_copy_string(call->arena, definition->key.nulls[i]);
  }
}

static dk_status get_store(dk_call *call, const void *request, void *reply) {
  (void)request;
  *(Dimkey__V1__StoreIdentity *)reply = *dk_identity_to_wire(call);
  return DK_OK;
}

static dk_status now(dk_call *call, const void *request, void *reply_message) {
  (void)request;
  Dimkey__V1__NowReply *reply = reply_message;
  DK_TRY(dk_clock_now(call->keystore, &reply->micros, call->error));
  DK_AUTO_BUFFER text = {};
  dk_timestamp_format(reply->micros, &text);
  reply->text = dk_bytes_to_wire(dk_arena_copy(call->arena, dk_buffer_bytes(&text)));
  return DK_OK;
}

static dk_status create(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__CreateRequest *request = message;
  dk_dimension_spec spec;
  DK_TRY(dk_spec_from_wire(request->spec, call->arena, &spec, call->error));
  /* A job that says --create runs without admin rights once the dimension is there. */
  DK_TRY(dk_call_require(call, DK_RIGHT_READ, spec.name));
  const bool missing = dk_catalog_find(call->keystore, spec.name) == nullptr;
  DK_TRY(missing ? dk_call_require(call, DK_RIGHT_ADMIN, spec.name) : DK_OK);
  dk_entry *entry = nullptr;
  DK_TRY(dk_dimension_create(call->keystore, &spec, request->if_missing, &entry, call->error));
  if (missing) {
    dk_call_audit(call, "created dimension %s", entry->name);
  }
  describe_entry(call, entry, reply);
  return DK_OK;
}

static dk_status list(dk_call *call, const void *request, void *reply_message) {
  (void)request;
  Dimkey__V1__ListReply *reply = reply_message;
  DK_AUTO_BUFFER entries = {};
  dk_call_list(call, &dk_dimension_kind, &entries);
  reply->n_dimensions = DK_BUFFER_COUNT(&entries, dk_entry *);
  reply->dimensions = DK_ARENA_NEW(call->arena, Dimkey__V1__Dimension *, reply->n_dimensions);
  for (size_t i = 0; i < reply->n_dimensions; i++) {
    reply->dimensions[i] = DK_MESSAGE_NEW(call->arena, dimension);
    describe_entry(call, DK_BUFFER_ITEMS(&entries, dk_entry *)[i], reply->dimensions[i]);
  }
  return DK_OK;
}

static dk_status describe(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__DescribeRequest *request = message;
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, &dk_dimension_kind, request->name, DK_RIGHT_READ, &entry));
  describe_entry(call, entry, reply);
  return DK_OK;
}

static dk_status add_attributes(dk_call *call, const dk_entry *entry,
                                const Dimkey__V1__AlterRequest *request) {
  if (entry->kind != &dk_dimension_kind) {
    return dk_fail(call->error, DK_INVALID, "%s is a %s, and only a dimension has attributes",
                   entry->name, entry->kind->name);
  }
  dk_attributes added;
  if (dk_attributes_from_wire(request->add_attributes, request->n_add_attributes, call->arena,
                              &added, call->error) != DK_OK ||
      dk_dimension_add_attributes(call->keystore, entry, &added, call->error) != DK_OK) {
    return dk_dimension_blame(entry->name, call->error);
  }
  dk_call_audit(call, "added attributes to %s", entry->name);
  return DK_OK;
}

static dk_status alter(dk_call *call, const void *message, void *reply) {
  const Dimkey__V1__AlterRequest *request = message;
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, nullptr, request->name, DK_RIGHT_ADMIN, &entry));
  DK_TRY(request->n_add_attributes > 0 ? add_attributes(call, entry, request) : DK_OK);
  if (request->max_id != nullptr) {
    DK_TRY(dk_counter_set_max_id(call->keystore, entry, request->max_id->value, call->error));
    dk_call_audit(call, "set the maximum id of %s to %" PRId64, entry->name,
                  request->max_id->value);
  }
  *(Dimkey__V1__Counter *)reply = *counter_to_wire(call, entry);
  return DK_OK;
}

static dk_status counters(dk_call *call, const void *message, void *reply_message) {
  const Dimkey__V1__CountersRequest *request = message;
  Dimkey__V1__CountersReply *reply = reply_message;
  DK_AUTO_BUFFER entries = {};
  if (request->name[0] == '\0') {
    dk_call_list(call, nullptr, &entries);
  } else {
    DK_TRY(dk_call_find(call, nullptr, request->name, DK_RIGHT_READ,
                        DK_BUFFER_PUSH(&entries, dk_entry *)));
  }
  reply->n_counters = DK_BUFFER_COUNT(&entries, dk_entry *);
  reply->counters = DK_ARENA_NEW(call->arena, Dimkey__V1__Counter *, reply->n_counters);
  for (size_t i = 0; i < reply->n_counters; i++) {
    reply->counters[i] = counter_to_wire(call, DK_BUFFER_ITEMS(&entries, dk_entry *)[i]);
  }
  dk_nodes_to_wire(call, reply);
  return DK_OK;
}

static const dk_method methods[] = {
    {"GetStore", DK_CALL_UNARY, get_store, DK_LOCAL},
    {"Now", DK_CALL_UNARY, now},
    {"Create", DK_CALL_UNARY, create, DK_FRESH_IF_POSSIBLE},
    {"List", DK_CALL_UNARY, list, DK_FRESH_IF_POSSIBLE},
    {"Describe", DK_CALL_UNARY, describe, DK_FRESH_IF_POSSIBLE},
    {"Alter", DK_CALL_UNARY, alter},
    {"Counters", DK_CALL_UNARY, counters, DK_FRESH_IF_POSSIBLE},
};

const dk_handlers dk_catalog_handlers = {.service = &dimkey__v1__catalog__descriptor,
                                         .methods = methods,
                                         .method_count = DK_LENGTH(methods)};
