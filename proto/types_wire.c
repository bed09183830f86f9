#include "proto/wire.h"

dk_status dk_field_from_wire(const Dimkey__V1__Field *message, const char *what, dk_field *field,
                             dk_error *error) {
  *field = (dk_field){.type = (dk_type)message->type};
  if (field->type == DK_DECIMAL) {
    field->precision = (uint8_t)DK_MIN(message->precision, UINT8_MAX);
    field->scale = (uint8_t)DK_MIN(message->scale, UINT8_MAX);
  }
  DK_TRY(dk_name_copy(field->name, message->name, what, error));
  if (dk_field_check_type(field, error) != DK_OK) {
    return dk_error_wrap(error, "%s %s", what, field->name);
  }
  return DK_OK;
}

Dimkey__V1__Field **dk_fields_to_wire(const dk_field *fields, size_t count, dk_arena *arena) {
  Dimkey__V1__Field **messages = DK_ARENA_NEW(arena, Dimkey__V1__Field *, count);
  for (size_t i = 0; i < count; i++) {
    messages[i] = DK_MESSAGE_NEW(arena, field);
    messages[i]->name = dk_arena_copy_string(arena, fields[i].name);
    messages[i]->type = (Dimkey__V1__Type)fields[i].type;
    messages[i]->precision = fields[i].precision;
    messages[i]->scale = fields[i].scale;
  }
  return messages;
}

dk_text_options dk_text_options_from_wire(const Dimkey__V1__TextOptions *message) {
  if (message == nullptr) {
    return (dk_text_options){};
  }
  return (dk_text_options){.null_count = message->n_nulls,
                           .nulls = (const char *const *)message->nulls,
                           .date_format = message->date_format,
                           .timezone = message->timezone,
                           .decimal_comma = message->decimal_comma,
                           .decimal_point = message->decimal_point};
}

Dimkey__V1__TextOptions *dk_text_options_to_wire(const dk_text_options *options, dk_arena *arena) {
  Dimkey__V1__TextOptions *message = DK_MESSAGE_NEW(arena, text_options);
  message->n_nulls = options->null_count;
  message->nulls = (char **)options->nulls;
  message->date_format = (char *)options->date_format;
  message->timezone = (char *)options->timezone;
  message->decimal_comma = options->decimal_comma;
  message->decimal_point = options->decimal_point;
  return message;
}

dk_status dk_error_from_wire(const Dimkey__V1__Error *message, dk_error *error) {
  const int code = (int)message->code;
  const bool known = code > DK_OK && code <= DK_UNSUPPORTED;
  dk_error_set(error, known ? (dk_status)code : DK_IO, "%s", message->message);
  error->row = message->row;
  return error->status;
}

Dimkey__V1__Error *dk_error_to_wire(const dk_error *error, dk_arena *arena) {
  Dimkey__V1__Error *message = DK_MESSAGE_NEW(arena, error);
  message->code = (Dimkey__V1__ErrorCode)error->status;
  message->message = dk_arena_copy_string(arena, error->message);
  message->row = error->row;
  return message;
}
