/* Between the messages of types.proto and the types of base/. Nothing is copied that can be
 * borrowed: a result lives as long as both its source and the arena. */
#pragma once

#include "base/column.h"
#include "base/field.h"
#include "dimkey/v1/types.pb-c.h"

/* An initialised message in `arena`. */
void *dk_message_new(dk_arena *arena, const ProtobufCMessageDescriptor *descriptor);
#define DK_MESSAGE_NEW(arena, name) dk_message_new(arena, &dimkey__v1__##name##__descriptor)

/* Parses `bytes` into `arena`, and refuses a message whose parts would take far more memory than
 * its bytes. */
dk_status dk_message_unpack(const ProtobufCMessageDescriptor *descriptor, dk_bytes bytes,
                            dk_arena *arena, void *message_out, dk_error *error);
/* Appends the message's bytes. */
void dk_message_pack(const void *message, dk_buffer *out);
/* A deep copy in `arena`, of a message that was unpacked. Takes NULL. */
void *dk_message_copy(const void *message, dk_arena *arena);
/* Refuses an unknown field or enum value at any depth. */
dk_status dk_message_check_known(const void *message, dk_error *error);

static inline dk_bytes dk_bytes_from_wire(ProtobufCBinaryData bytes) {
  return dk_bytes_of(bytes.data, bytes.len);
}

static inline ProtobufCBinaryData dk_bytes_to_wire(dk_bytes bytes) {
  return (ProtobufCBinaryData){.len = bytes.size, .data = (uint8_t *)bytes.data};
}

/* Takes either form, and checks every size and offset. `message` may be NULL: no rows. */
dk_status dk_column_from_wire(const Dimkey__V1__Column *message, dk_arena *arena, dk_column *column,
                              dk_error *error);
/* The same for `count` columns, which must be equally long. */
dk_status dk_columns_from_wire(Dimkey__V1__Column *const *messages, size_t count, dk_arena *arena,
                               dk_column **columns, dk_error *error);
static inline bool dk_column_is_plain(const Dimkey__V1__Column *message) {
  return message != nullptr && message->n_values > 0;
}

/* Packed offsets are sent as they are, so a slice must first be rebased to start at 0. */
Dimkey__V1__Column *dk_column_to_wire(const dk_column *column, bool plain, dk_arena *arena);
Dimkey__V1__Column **dk_columns_to_wire(const dk_column *columns, size_t count, bool plain,
                                        dk_arena *arena);
/* The builder's rows so far, packed; valid until it next changes. */
Dimkey__V1__Rows *dk_rows_to_wire(dk_rows_builder *builder, dk_arena *arena);

/* `what` is as for dk_name_copy. */
dk_status dk_field_from_wire(const Dimkey__V1__Field *message, const char *what, dk_field *field,
                             dk_error *error);
/* Copies the names. */
Dimkey__V1__Field **dk_fields_to_wire(const dk_field *fields, size_t count, dk_arena *arena);

/* `message` may be NULL. */
dk_text_options dk_text_options_from_wire(const Dimkey__V1__TextOptions *message);
Dimkey__V1__TextOptions *dk_text_options_to_wire(const dk_text_options *options, dk_arena *arena);

/* Returns the status that it gave `error`, never DK_OK. */
dk_status dk_error_from_wire(const Dimkey__V1__Error *message, dk_error *error);
/* Copies the message. */
Dimkey__V1__Error *dk_error_to_wire(const dk_error *error, dk_arena *arena);
