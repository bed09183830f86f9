#include "service/handlers/inputs.h"

dk_status dk_call_find_target(dk_call *call, const dk_input_target *target, dk_arena *arena,
                              dk_entry **dimension, dk_dimension_spec *spec) {
  const dk_status status =
      dk_call_find_dimension(call, target->name, target->pinned_id, DK_RIGHT_WRITE, dimension);
  if (status == DK_NOT_FOUND && *dimension == nullptr && target->create != nullptr) {
    DK_TRY(target->dry_run ? DK_OK : dk_call_require(call, DK_RIGHT_ADMIN, target->name));
    target->create->name = (char *)target->name;
    return dk_spec_from_wire(target->create, arena, spec, call->error);
  }
  DK_TRY(status);
  *spec = (dk_dimension_spec){(*dimension)->name, *dk_dimension_of(*dimension),
                              dk_counter_get(*dimension).max_id};
  return DK_OK;
}

dk_status dk_call_read_parts(dk_call *call, Dimkey__V1__Column *const *messages, size_t count,
                             dk_column **parts) {
  DK_TRY(dk_columns_from_wire(messages, count, call->arena, parts, call->error));
  return count == 0 || (*parts)->rows <= DK_MESSAGE_MAX_KEYS
             ? DK_OK
             : dk_fail(call->error, DK_TOO_LARGE, "a message holds at most %d keys",
                       DK_MESSAGE_MAX_KEYS);
}

dk_status dk_call_read_optional(dk_call *call, const Dimkey__V1__Column *message,
                                const dk_column **column) {
  dk_column *read = message == nullptr ? nullptr : DK_ARENA_NEW(call->arena, dk_column, 1);
  *column = read;
  return read == nullptr ? DK_OK : dk_column_from_wire(message, call->arena, read, call->error);
}

dk_status dk_call_read_observations(dk_call *call, const Dimkey__V1__Observations *message,
                                    dk_observation_columns *columns) {
  *columns = (dk_observation_columns){};
  if (message == nullptr) {
    return DK_OK;
  }
  dk_column *attributes = nullptr;
  DK_TRY(dk_columns_from_wire(message->attributes, message->n_attributes, call->arena, &attributes,
                              call->error));
  columns->attributes = attributes;
  columns->attribute_count = message->n_attributes;
  DK_TRY(dk_call_read_optional(call, message->times, &columns->times));
  DK_TRY(dk_call_read_optional(call, message->ends, &columns->ends));
  return dk_call_read_optional(call, message->deleted, &columns->deleted);
}

dk_status dk_call_blame_input(dk_call *call, uint64_t rows_before) {
  call->error->row += call->error->row == 0 ? 0 : rows_before;
  return call->error->status;
}

dk_status dk_call_read_input(dk_call *call, const void *message, dk_message_reader *read,
                             void *context) {
  while (message != nullptr) {
    bool last = false;
    DK_TRY(read(call, context, message, &last));
    if (last) {
      return DK_OK;
    }
    DK_TRY(dk_call_receive(call, &message));
  }
  return dk_fail(call->error, DK_INVALID, "the input ended before its last message");
}

Dimkey__V1__Error **dk_rejects_to_wire(const dk_reject *rejects, size_t count, dk_arena *arena) {
  Dimkey__V1__Error **messages = DK_ARENA_NEW(arena, Dimkey__V1__Error *, count);
  for (size_t i = 0; i < count; i++) {
    messages[i] = DK_MESSAGE_NEW(arena, error);
    messages[i]->code = (Dimkey__V1__ErrorCode)rejects[i].status;
    messages[i]->message = (char *)rejects[i].message;
    messages[i]->row = rejects[i].row + 1;
  }
  return messages;
}

Dimkey__V1__Error **dk_reject_list_to_wire(const dk_reject_list *list, size_t *count,
                                           dk_arena *arena) {
  *count = dk_reject_list_count(list);
  return dk_rejects_to_wire(DK_BUFFER_ITEMS(&list->items, dk_reject), *count, arena);
}
