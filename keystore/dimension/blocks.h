/* Key blocks: what each id of a dimension names, in order of id. They are the truth from which
 * the index and the sorted rows are built, and they are the reverse index. */
#pragma once

#include "keystore/store/db.h"
#include "keystore/store/record.h"

/* Small enough to decode for one reverse lookup; large enough to make LevelDB's work vanish. */
constexpr size_t DK_BLOCK_BYTES = 16 * DK_KIB;

/* The numbers are stored. */
typedef enum {
  DK_SLOT_MEMBER = 0,  /* `bytes` is its key */
  DK_SLOT_ALIAS = 1,   /* follows a member, and shares its id: a former key */
  DK_SLOT_SPECIAL = 2, /* a warehouse's special row; its key matches nothing */
  DK_SLOT_BLANK = 3,   /* a special row whose key is NULL */
  DK_SLOT_VERSION = 4, /* a version of a member; `bytes` says of which */
  DK_SLOT_ERASED = 5,
} dk_slot_kind;

typedef struct {
  int64_t id;
  dk_slot_kind kind;
  dk_bytes bytes;
} dk_slot;

/* Whether the slot's bytes are a key that leads to its id. */
static inline bool dk_slot_binds(const dk_slot *slot) {
  return slot->kind == DK_SLOT_MEMBER || slot->kind == DK_SLOT_ALIAS;
}

/* Set the first two fields, add slots in order of id, and finish. No block that exists may
 * overlap their range. */
typedef struct {
  dk_batch *batch;
  uint32_t entry_number;
  dk_buffer block;
  int64_t last_id;
} dk_block_writer;

void dk_block_writer_add(dk_block_writer *writer, const dk_slot *slot);
/* Ends the block and frees the writer's memory. More slots may follow. */
void dk_block_writer_finish(dk_block_writer *writer);

/* Set the first two fields, then seek. It borrows the cursor, which nothing else may move. */
typedef struct {
  dk_cursor *cursor;
  uint32_t entry_number;
  bool valid;
  dk_slot slot; /* its bytes hold until the cursor leaves the block */
  int64_t block_last_id;
  dk_reader rest; /* of the block */
  int64_t sought_id;
} dk_slot_cursor;

/* Goes to the first slot at or above `id`. Seeking rising ids reads each block once. */
void dk_slots_seek(dk_slot_cursor *slots, int64_t id);
/* Goes to the first slot of the first block that ends at or above `id`. */
void dk_slots_seek_block(dk_slot_cursor *slots, int64_t id);
void dk_slots_next(dk_slot_cursor *slots);
/* Whether the current slot is its block's last. */
static inline bool dk_slots_end_block(const dk_slot_cursor *slots) {
  return slots->rest.rest.size == 0;
}
/* Call it once `valid` is false, before taking anything for absent. */
dk_status dk_slots_check(const dk_slot_cursor *slots, dk_error *error);
