#include "proto/wire.h"

/* A plain value of 4 bytes unpacks into about 70. */
constexpr int UNPACKED_BYTES_PER_BYTE = 2;
constexpr size_t UNPACKED_BYTES_ALLOWANCE = 64 * DK_MIB;

typedef struct {
  dk_arena *arena;
  size_t bytes_left;
  bool exceeded;
} capped_arena;

static void *capped_take(void *context, size_t size) {
  capped_arena *capped = context;
  if (size > capped->bytes_left) {
    capped->exceeded = true;
    return nullptr;
  }
  capped->bytes_left -= size;
  return dk_arena_take(capped->arena, size);
}

static void keep(void *context, void *memory) {
  (void)context;
  (void)memory;
}

void *dk_message_new(dk_arena *arena, const ProtobufCMessageDescriptor *descriptor) {
  void *message = dk_arena_take(arena, descriptor->sizeof_message);
  protobuf_c_message_init(descriptor, message);
  return message;
}

dk_status dk_message_unpack(const ProtobufCMessageDescriptor *descriptor, dk_bytes bytes,
                            dk_arena *arena, void *message_out, dk_error *error) {
  capped_arena capped = {arena, bytes.size * UNPACKED_BYTES_PER_BYTE + UNPACKED_BYTES_ALLOWANCE,
                         false};
  ProtobufCAllocator allocator = {capped_take, keep, &capped};
  ProtobufCMessage *message =
      protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
  if (capped.exceeded) {
    return dk_fail(error, DK_TOO_LARGE,
                   "the %s has too many parts: send fewer rows, or packed columns",
                   descriptor->short_name);
  }
  if (message == nullptr) {
    return dk_fail(error, DK_INVALID, "the message is not a valid %s", descriptor->name);
  }
  memcpy(message_out, &message, sizeof message);
  return DK_OK;
}

void dk_message_pack(const void *message, dk_buffer *out) {
  protobuf_c_message_pack(message,
                          dk_buffer_extend(out, protobuf_c_message_get_packed_size(message)));
}

void *dk_message_copy(const void *message, dk_arena *arena) {
  if (message == nullptr) {
    return nullptr;
  }
  DK_AUTO_BUFFER packed = {};
  dk_message_pack(message, &packed);
  capped_arena uncapped = {arena, SIZE_MAX, false};
  ProtobufCAllocator allocator = {capped_take, keep, &uncapped};
  return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, &allocator,
                                   packed.size, packed.data);
}

/* The values that a field holds, and how many. */
static const void *field_values(const ProtobufCMessage *message,
                                const ProtobufCFieldDescriptor *field, size_t *count) {
  const uint8_t *base = (const uint8_t *)message;
  const void *quantifier = base + field->quantifier_offset;
  const void *member = base + field->offset;
  if (field->label == PROTOBUF_C_LABEL_REPEATED) {
    *count = *(const size_t *)quantifier;
    return *(const void *const *)member;
  }
  const bool in_oneof = (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0;
  *count = !in_oneof || *(const uint32_t *)quantifier == field->id;
  return member;
}

static dk_status check_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                             dk_error *error) {
  size_t count = 0;
  const void *values = field_values(message, field, &count);
  for (size_t i = 0; i < count; i++) {
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
      const ProtobufCMessage *child = ((const ProtobufCMessage *const *)values)[i];
      DK_TRY(child == nullptr ? DK_OK : dk_message_check_known(child, error));
    } else if (!protobuf_c_enum_descriptor_get_value(field->descriptor, ((const int *)values)[i])) {
      return dk_fail(error, DK_INVALID, "%s.%s is %d, which this server does not know",
                     message->descriptor->short_name, field->name, ((const int *)values)[i]);
    }
  }
  return DK_OK;
}

dk_status dk_message_check_known(const void *message, dk_error *error) {
  const ProtobufCMessage *base = message;
  if (base->n_unknown_fields > 0) {
    return dk_fail(error, DK_UNSUPPORTED,
                   "%s has a field %u, which this server does not know: upgrade the server",
                   base->descriptor->short_name, base->unknown_fields[0].tag);
  }
  for (unsigned i = 0; i < base->descriptor->n_fields; i++) {
    const ProtobufCFieldDescriptor *field = &base->descriptor->fields[i];
    if (field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_ENUM) {
      DK_TRY(check_field(base, field, error));
    }
  }
  return DK_OK;
}
