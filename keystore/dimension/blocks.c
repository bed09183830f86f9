/* A block is stored under its last id. It holds its first id, then slots. A slot starts with a
 * varint: twice the size of a member's key, which follows; or twice another kind plus one, and
 * then sized bytes. Kind 0 there is a gap, followed by how many ids it leaves out. */
#include "keystore/dimension/blocks.h"

constexpr int GAP_HEADER = 1;

static void end_block(dk_block_writer *writer) {
  if (writer->block.size > 0) {
    const dk_record_key key = dk_record_at(DK_SPACE_BLOCK, writer->entry_number, writer->last_id);
    dk_batch_put(writer->batch, dk_record_bytes(&key), dk_buffer_bytes(&writer->block));
    writer->block.size = 0;
  }
}

void dk_block_writer_add(dk_block_writer *writer, const dk_slot *slot) {
  dk_buffer *block = &writer->block;
  const bool alias = slot->kind == DK_SLOT_ALIAS;
  if (block->size >= DK_BLOCK_BYTES && !alias) {
    end_block(writer);
  }
  DK_ASSERT(alias ? block->size > 0 && slot->id == writer->last_id
                  : block->size == 0 || slot->id > writer->last_id);
  if (block->size == 0) {
    dk_buffer_put_signed(block, slot->id);
  } else if (!alias && slot->id - 1 != writer->last_id) {
    dk_buffer_put_byte(block, GAP_HEADER);
    dk_buffer_put_varint(block, (uint64_t)slot->id - (uint64_t)writer->last_id - 1);
  }
  if (slot->kind == DK_SLOT_MEMBER) {
    dk_buffer_put_varint(block, slot->bytes.size * 2);
    dk_buffer_put(block, slot->bytes);
  } else {
    dk_buffer_put_byte(block, (uint8_t)(slot->kind * 2 + 1));
    dk_buffer_put_sized(block, slot->bytes);
  }
  writer->last_id = slot->id;
}

void dk_block_writer_finish(dk_block_writer *writer) {
  end_block(writer);
  dk_buffer_free(&writer->block);
}

static void read_slot(dk_slot_cursor *slots) {
  dk_reader *reader = &slots->rest;
  uint64_t id = (uint64_t)slots->slot.id;
  uint64_t header = dk_read_varint(reader);
  if (header == GAP_HEADER) {
    id += dk_read_varint(reader);
    header = dk_read_varint(reader);
  }
  const uint64_t kind = header % 2 == 0 ? DK_SLOT_MEMBER : header / 2;
  slots->slot.kind = (dk_slot_kind)DK_MIN(kind, DK_SLOT_ERASED);
  slots->slot.bytes = header % 2 == 0 ? dk_read_bytes(reader, header / 2) : dk_read_sized(reader);
  slots->slot.id = (int64_t)(id + (kind != DK_SLOT_ALIAS));
  if (kind > DK_SLOT_ERASED || slots->slot.id > slots->block_last_id ||
      (dk_slots_end_block(slots) && slots->slot.id != slots->block_last_id)) {
    dk_reader_fail(reader);
  }
  slots->valid = !reader->failed;
}

static void enter_block(dk_slot_cursor *slots) {
  slots->valid = false;
  if (slots->cursor->valid) {
    slots->block_last_id = dk_record_position(slots->cursor->key);
    slots->rest = dk_reader_of(slots->cursor->value);
    slots->slot.id = (int64_t)((uint64_t)dk_read_signed(&slots->rest) - 1);
    read_slot(slots);
  }
}

void dk_slots_seek_block(dk_slot_cursor *slots, int64_t id) {
  const dk_record_key key = dk_record_at(DK_SPACE_BLOCK, slots->entry_number, id);
  dk_cursor_seek(slots->cursor, dk_record_bytes(&key), DK_RECORD_PREFIX_BYTES);
  slots->sought_id = id;
  enter_block(slots);
}

void dk_slots_seek(dk_slot_cursor *slots, int64_t id) {
  if (!slots->valid || id < slots->sought_id || id > slots->block_last_id) {
    dk_slots_seek_block(slots, id);
  }
  while (slots->valid && slots->slot.id < id) {
    read_slot(slots);
  }
  slots->sought_id = id;
}

void dk_slots_next(dk_slot_cursor *slots) {
  slots->sought_id = INT64_MAX; /* slots were passed, so the next seek starts afresh */
  if (dk_slots_end_block(slots)) {
    dk_cursor_next(slots->cursor);
    enter_block(slots);
  } else {
    read_slot(slots);
  }
}

dk_status dk_slots_check(const dk_slot_cursor *slots, dk_error *error) {
  DK_TRY(dk_cursor_check(slots->cursor, error));
  return slots->rest.failed ? dk_db_damaged(slots->cursor->db, "a key block cannot be read", error)
                            : DK_OK;
}
