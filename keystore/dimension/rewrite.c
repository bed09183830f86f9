#include "keystore/dimension/rewrite.h"

#include "keystore/dimension/amendments.h"

typedef struct {
  dk_mutation *mutation;
  const dk_slot *next; /* of the new slots */
  const dk_slot *end;
  dk_block_writer writer;
  dk_counter_value counter;
  dk_bindings bindings;
} rewriting;

static void free_rewriting(rewriting *work) {
  dk_buffer_free(&work->writer.block);
  dk_bindings_free(&work->bindings);
}

static void count_slot(dk_counter_value *counter, const dk_slot *slot, int64_t change) {
  counter->members += (uint64_t)(slot->kind == DK_SLOT_MEMBER ? change : 0);
  counter->slots += (uint64_t)change;
  counter->key_bytes += (uint64_t)change * slot->bytes.size;
}

static void write_new_up_to(rewriting *work, int64_t last_id) {
  for (; work->next < work->end && work->next->id <= last_id; work->next++) {
    dk_block_writer_add(&work->writer, work->next);
    count_slot(&work->counter, work->next, 1);
    work->counter.revision++;
    work->counter.last_id = DK_MAX(work->counter.last_id, work->next->id);
  }
}

static void drop_old(rewriting *work, const dk_slot *slot) {
  count_slot(&work->counter, slot, -1);
  if (dk_slot_binds(slot)) {
    dk_bindings_add(&work->bindings, dk_arena_copy(work->mutation->arena, slot->bytes),
                    DK_UNBOUND_ID);
  }
}

/* Writes the cursor's block again, merged with the new slots up to its end. */
static void merge_block(rewriting *work, dk_slot_cursor *old) {
  dk_batch_delete(work->writer.batch, old->cursor->key);
  int64_t replaced_id = DK_NO_ID;
  for (; old->valid; dk_slots_next(old)) {
    const dk_slot *before = work->next;
    write_new_up_to(work, old->slot.id);
    replaced_id = work->next == before ? replaced_id : work->next[-1].id;
    if (old->slot.id == replaced_id) {
      drop_old(work, &old->slot);
    } else {
      dk_block_writer_add(&work->writer, &old->slot);
    }
    if (dk_slots_end_block(old)) {
      break;
    }
  }
  dk_block_writer_finish(&work->writer);
}

static dk_status merge_blocks(rewriting *work, const dk_entry *dimension) {
  dk_mutation *mutation = work->mutation;
  DK_TRY(dk_transaction_settle(&mutation->transaction, mutation->error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  dk_slot_cursor old = {&cursor, dimension->number};
  do {
    dk_slots_seek_block(&old, work->next->id);
    if (old.valid) {
      merge_block(work, &old);
    }
  } while (old.valid && work->next < work->end);
  return dk_slots_check(&old, mutation->error);
}

dk_status dk_members_rewrite(dk_mutation *mutation, dk_entry *dimension, const dk_slot *slots,
                             size_t count) {
  return dk_members_rewrite_above(mutation, dimension, slots, count,
                                  dimension->counter.pending.last_id);
}

dk_status dk_members_rewrite_above(dk_mutation *mutation, dk_entry *dimension, const dk_slot *slots,
                                   size_t count, int64_t filled_id) {
  if (count == 0) {
    return DK_OK;
  }
  DK_TRY(dk_members_load(mutation->keystore, dimension, mutation->error));
  dk_counter_value *pending = &dimension->counter.pending;
  DK_CLEANUP(free_rewriting)
  rewriting work = {
      mutation, slots, slots + count, {&mutation->transaction.batch, dimension->number}, *pending};
  DK_TRY(slots[0].id <= filled_id ? merge_blocks(&work, dimension) : DK_OK);
  write_new_up_to(&work, INT64_MAX);
  dk_block_writer_finish(&work.writer);

  /* After the keys that were unbound, since a key may be among both. */
  for (size_t i = 0; i < count; i++) {
    if (dk_slot_binds(&slots[i])) {
      dk_bindings_add(&work.bindings, slots[i].bytes, slots[i].id);
    }
  }
  dk_amendment_put(&mutation->transaction, dimension->number, &work.bindings, filled_id);
  dk_bindings_move_to(&work.bindings, dk_members_of(dimension)->index);
  *pending = work.counter;
  dk_members_commit(mutation, dimension);
  return DK_OK;
}
