/* Making, describing and counting dimensions, and reserving numbers. */
#include "clients/c/client.h"
#include "clients/c/owned.h"

Dimkey__V1__OptionalId *dk_optional_id_to_wire(const int64_t *id, dk_arena *arena) {
  if (id == nullptr) {
    return nullptr;
  }
  Dimkey__V1__OptionalId *message = DK_MESSAGE_NEW(arena, optional_id);
  message->value = *id;
  return message;
}

static const int64_t *optional_id_from_wire(const Dimkey__V1__OptionalId *message) {
  return message != nullptr ? &message->value : nullptr;
}

static Dimkey__V1__Attribute **attributes_to_wire(const dk_attribute_definition *attributes,
                                                  size_t count, dk_arena *arena) {
  Dimkey__V1__Attribute **messages = DK_ARENA_NEW(arena, Dimkey__V1__Attribute *, count);
  for (size_t i = 0; i < count; i++) {
    messages[i] = DK_MESSAGE_NEW(arena, attribute);
    messages[i]->history = attributes[i].history;
    Dimkey__V1__Field *field = messages[i]->field = DK_MESSAGE_NEW(arena, field);
    field->name = (char *)attributes[i].name;
    field->type = (Dimkey__V1__Type)attributes[i].type;
    field->precision = attributes[i].precision;
    field->scale = attributes[i].scale;
  }
  return messages;
}

static const dk_attribute_definition *attributes_from_wire(const Dimkey__V1__DimensionSpec *spec,
                                                           dk_arena *arena) {
  dk_attribute_definition *read = DK_ARENA_NEW(arena, dk_attribute_definition, spec->n_attributes);
  for (size_t i = 0; i < spec->n_attributes; i++) {
    const Dimkey__V1__Attribute *message = spec->attributes[i];
    const Dimkey__V1__Field *field = message->field ? message->field : DK_MESSAGE_NEW(arena, field);
    read[i] = (dk_attribute_definition){field->name, (dk_type)field->type, message->history,
                                        field->precision, field->scale};
  }
  return read;
}

Dimkey__V1__DimensionSpec *dk_definition_to_wire(const dk_definition *definition, dk_arena *arena) {
  Dimkey__V1__DimensionSpec *spec = DK_MESSAGE_NEW(arena, dimension_spec);
  spec->name = (char *)definition->name;
  spec->n_key = definition->part_count;
  spec->key = DK_ARENA_NEW(arena, Dimkey__V1__Field *, spec->n_key);
  for (size_t i = 0; i < spec->n_key; i++) {
    spec->key[i] = DK_MESSAGE_NEW(arena, field);
    spec->key[i]->name = (char *)definition->parts[i].name;
    spec->key[i]->type = (Dimkey__V1__Type)definition->parts[i].type;
  }
  spec->start = dk_optional_id_to_wire(definition->start, arena);
  spec->max_id = dk_optional_id_to_wire(definition->max_id, arena);
  spec->unknown_id = dk_optional_id_to_wire(definition->unknown_id, arena);
  spec->n_nulls = definition->null_count;
  spec->nulls = (char **)definition->nulls;
  spec->n_attributes = definition->attribute_count;
  spec->attributes = attributes_to_wire(definition->attributes, spec->n_attributes, arena);
  return spec;
}

static dk_definition definition_from_wire(const Dimkey__V1__DimensionSpec *spec, dk_arena *arena) {
  dk_key_part *parts = DK_ARENA_NEW(arena, dk_key_part, spec->n_key);
  for (size_t i = 0; i < spec->n_key; i++) {
    parts[i] = (dk_key_part){spec->key[i]->name, (dk_type)spec->key[i]->type};
  }
  return (dk_definition){.name = spec->name,
                         .part_count = spec->n_key,
                         .parts = parts,
                         .start = optional_id_from_wire(spec->start),
                         .max_id = optional_id_from_wire(spec->max_id),
                         .unknown_id = optional_id_from_wire(spec->unknown_id),
                         .null_count = spec->n_nulls,
                         .nulls = (const char *const *)spec->nulls,
                         .attribute_count = spec->n_attributes,
                         .attributes = attributes_from_wire(spec, arena)};
}

static dk_counter_info counter_from_wire(const Dimkey__V1__Counter *counter) {
  return (dk_counter_info){.name = counter->name,
                           .kind = counter->kind,
                           .members = counter->members,
                           .last_id = counter->last_id,
                           .max_id = counter->max_id,
                           .lookups = counter->lookups,
                           .hits = counter->hits,
                           .races = counter->races,
                           .memory_bytes = counter->memory_bytes,
                           .backlog = counter->backlog,
                           .frozen = counter->frozen};
}

static dk_status dimension_from_wire(const Dimkey__V1__Dimension *message, dk_arena *arena,
                                     dk_dimension_info *info, dk_error *error) {
  if (message->spec == nullptr || message->counter == nullptr) {
    return dk_fail(error, DK_IO, "the server described a dimension only in part");
  }
  *info = (dk_dimension_info){definition_from_wire(message->spec, arena), message->id,
                              counter_from_wire(message->counter)};
  return DK_OK;
}

static dk_status call_for_dimension(dk_client *client, dk_rpc rpc, const void *request,
                                    dk_dimension_info **info, dk_error *error) {
  dk_dimension_info *made = dk_owned_new(sizeof *made);
  const Dimkey__V1__Dimension *reply = nullptr;
  dk_status status = dk_client_call(client, rpc, request, dk_owned_arena(made), &reply, error);
  if (status == DK_OK) {
    status = dimension_from_wire(reply, dk_owned_arena(made), made, error);
  }
  return dk_owned_hand_over(status, made, info);
}

dk_status dk_client_create(dk_client *client, const dk_definition *definition, bool if_missing,
                           dk_dimension_info **info, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__CreateRequest request = DIMKEY__V1__CREATE_REQUEST__INIT;
  request.spec = dk_definition_to_wire(definition, &arena);
  request.if_missing = if_missing;
  DK_TRY(call_for_dimension(client, DK_RPC(catalog, Create), &request, info, error));
  dk_client_unpin(client, definition->name);
  return DK_OK;
}

dk_status dk_client_describe(dk_client *client, const char *name, dk_dimension_info **info,
                             dk_error *error) {
  Dimkey__V1__DescribeRequest request = DIMKEY__V1__DESCRIBE_REQUEST__INIT;
  request.name = (char *)name;
  return call_for_dimension(client, DK_RPC(catalog, Describe), &request, info, error);
}

static dk_status fetch_dimensions(dk_client *client, dk_dimension_list *list, dk_error *error) {
  dk_arena *arena = dk_owned_arena(list);
  const Dimkey__V1__ListRequest request = DIMKEY__V1__LIST_REQUEST__INIT;
  const Dimkey__V1__ListReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(catalog, List), &request, arena, &reply, error));
  dk_dimension_info *items = DK_ARENA_NEW(arena, dk_dimension_info, reply->n_dimensions);
  for (size_t i = 0; i < reply->n_dimensions; i++) {
    DK_TRY(dimension_from_wire(reply->dimensions[i], arena, &items[i], error));
  }
  *list = (dk_dimension_list){reply->n_dimensions, items};
  return DK_OK;
}

dk_status dk_client_list(dk_client *client, dk_dimension_list **list, dk_error *error) {
  dk_dimension_list *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(fetch_dimensions(client, made, error), made, list);
}

dk_status dk_client_alter(dk_client *client, const char *name, int64_t max_id, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__AlterRequest request = DIMKEY__V1__ALTER_REQUEST__INIT;
  request.name = (char *)name;
  request.max_id = dk_optional_id_to_wire(&max_id, &arena);
  const Dimkey__V1__Counter *reply = nullptr;
  return dk_client_call(client, DK_RPC(catalog, Alter), &request, &arena, &reply, error);
}

dk_status dk_client_add_attributes(dk_client *client, const char *dimension,
                                   const dk_attribute_definition *attributes, size_t count,
                                   dk_error *error) {
  DK_AUTO_ARENA arena = {};
  Dimkey__V1__AlterRequest request = DIMKEY__V1__ALTER_REQUEST__INIT;
  request.name = (char *)dimension;
  request.n_add_attributes = count;
  request.add_attributes = attributes_to_wire(attributes, count, &arena);
  const Dimkey__V1__Counter *reply = nullptr;
  return dk_client_call(client, DK_RPC(catalog, Alter), &request, &arena, &reply, error);
}

static dk_status fetch_counters(dk_client *client, const char *name, dk_counter_list *list,
                                dk_error *error) {
  dk_arena *arena = dk_owned_arena(list);
  Dimkey__V1__CountersRequest request = DIMKEY__V1__COUNTERS_REQUEST__INIT;
  request.name = (char *)name;
  const Dimkey__V1__CountersReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(catalog, Counters), &request, arena, &reply, error));
  dk_counter_info *items = DK_ARENA_NEW(arena, dk_counter_info, reply->n_counters);
  for (size_t i = 0; i < reply->n_counters; i++) {
    items[i] = counter_from_wire(reply->counters[i]);
  }
  *list = (dk_counter_list){reply->n_counters, items};
  return DK_OK;
}

dk_status dk_client_counters(dk_client *client, const char *name, dk_counter_list **list,
                             dk_error *error) {
  dk_counter_list *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(fetch_counters(client, name, made, error), made, list);
}

dk_status dk_client_next(dk_client *client, const char *sequence, uint64_t count,
                         const dk_sequence_options *options, int64_t *first, dk_error *error) {
  if (count == 0) {
    return dk_fail(error, DK_INVALID, "the count of numbers to reserve must be at least 1");
  }
  DK_AUTO_ARENA arena = {};
  const dk_request_id id = dk_request_id_new();
  Dimkey__V1__NextRequest request = DIMKEY__V1__NEXT_REQUEST__INIT;
  request.sequence = (char *)sequence;
  request.count = count;
  request.request_id = dk_bytes_to_wire(dk_bytes_of(id.bytes, sizeof id.bytes));
  if (options != nullptr) {
    request.create = options->create;
    request.start = dk_optional_id_to_wire(options->start, &arena);
    request.max_id = dk_optional_id_to_wire(options->max_id, &arena);
  }
  const Dimkey__V1__NextReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(keys, Next), &request, &arena, &reply, error));
  *first = reply->first;
  return DK_OK;
}
