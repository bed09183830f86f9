/* What the slots of versions and of erased ids hold. */
#pragma once

#include "base/arena.h"
#include "keystore/dimension/blocks.h"

/* The member's id. */
static inline dk_slot dk_version_slot(int64_t id, int64_t member_id, dk_arena *arena) {
  uint8_t *bytes = dk_arena_take(arena, DK_VARINT_MAX_BYTES);
  const uint8_t *end = dk_write_varint(bytes, dk_zigzag(member_id));
  return (dk_slot){id, DK_SLOT_VERSION, dk_bytes_of(bytes, (size_t)(end - bytes))};
}

/* The member's id, then the revision that erased it. */
static inline dk_slot dk_erased_slot(int64_t id, int64_t member_id, uint64_t revision,
                                     dk_arena *arena) {
  uint8_t *bytes = dk_arena_take(arena, 2 * DK_VARINT_MAX_BYTES);
  const uint8_t *end = dk_write_varint(dk_write_varint(bytes, dk_zigzag(member_id)), revision);
  return (dk_slot){id, DK_SLOT_ERASED, dk_bytes_of(bytes, (size_t)(end - bytes))};
}

/* Of either. */
static inline int64_t dk_slot_member_id(const dk_slot *slot) {
  dk_reader reader = dk_reader_of(slot->bytes);
  return dk_read_signed(&reader);
}

static inline uint64_t dk_slot_erased_revision(const dk_slot *slot) {
  dk_reader reader = dk_reader_of(slot->bytes);
  dk_read_signed(&reader);
  return dk_read_varint(&reader);
}
