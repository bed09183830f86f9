#include "keystore/dimension/import_step.h"
#include "keystore/dimension/rewrite.h"
#include "keystore/history/ledger.h"

#include <inttypes.h>

void dk_slot_format(const dk_key_schema *schema, const dk_slot *slot, dk_buffer *out) {
  static const char *const kinds[] = {[DK_SLOT_MEMBER] = "key ",
                                      [DK_SLOT_ALIAS] = "the former key ",
                                      [DK_SLOT_SPECIAL] = "the special row ",
                                      [DK_SLOT_BLANK] = "a special row without a key",
                                      [DK_SLOT_VERSION] = "a version of a member",
                                      [DK_SLOT_ERASED] = "an erased member"};
  dk_buffer_printf(out, "%s", kinds[slot->kind]);
  if (slot->kind <= DK_SLOT_SPECIAL) {
    dk_key_format(schema, slot->bytes, out);
  }
}

static bool has_no_key(const dk_slot *slot) {
  return slot->kind == DK_SLOT_BLANK || slot->kind == DK_SLOT_ERASED;
}

/* Not every file tells an erased id from a special row without a key. */
static bool are_alike(const dk_slot *a, const dk_slot *b) {
  return (a->kind == b->kind && dk_bytes_equal(a->bytes, b->bytes)) ||
         (has_no_key(a) && has_no_key(b));
}

dk_status dk_import_check_match(const dk_key_schema *schema, const dk_import_match *match,
                                dk_error *error) {
  const dk_slot *slot = match->slot;
  const dk_slot *stored = match->stored;
  if (match->holder == slot->id ||
      (stored != nullptr ? are_alike(stored, slot) : match->holder == DK_NO_ID)) {
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {};
  dk_slot_format(schema, slot, &text);
  dk_buffer_printf(&text, " cannot take id %" PRId64 ": ", slot->id);
  if (match->holder != DK_NO_ID) {
    dk_buffer_printf(&text, "it already has id %" PRId64, match->holder);
  } else {
    dk_buffer_printf(&text, "that already belongs to ");
    dk_slot_format(schema, stored, &text);
  }
  return dk_fail(error, DK_CONFLICT, "%s", dk_buffer_string(&text));
}

static dk_status find_ids(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                          const dk_slot *slots, size_t count, int64_t *ids, dk_error *error) {
  DK_AUTO_FREE dk_bytes *keys = dk_allocate(count, sizeof *keys);
  for (size_t i = 0; i < count; i++) {
    keys[i] = dk_slot_binds(&slots[i]) ? slots[i].bytes : keys[i];
  }
  size_t found = 0;
  return dk_members_find(keystore, dimension, keys, count, view, ids, &found, error);
}

dk_status dk_import_match_all(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                              const dk_slot *slots, size_t count, dk_import_match_visitor *visit,
                              void *context, dk_error *error) {
  DK_AUTO_FREE int64_t *ids = dk_allocate(count, sizeof *ids);
  DK_AUTO_CURSOR cursor = {};
  dk_slot_cursor stored = {.cursor = &cursor};
  if (dimension != nullptr) {
    DK_TRY(find_ids(keystore, dimension, view, slots, count, ids, error));
    cursor = dk_cursor_open(keystore->db);
    stored.entry_number = dimension->number;
  }
  bool has_more = dimension != nullptr;
  for (size_t i = 0; i < count; i++) {
    if (has_more) {
      dk_slots_seek(&stored, slots[i].id);
      has_more = stored.valid;
      DK_TRY(has_more ? DK_OK : dk_slots_check(&stored, error));
    }
    const dk_import_match match = {
        .position = i,
        .slot = &slots[i],
        .stored = has_more && stored.slot.id == slots[i].id ? &stored.slot : nullptr,
        .holder = dimension != nullptr ? ids[i] : DK_NO_ID};
    if (visit(&match, context, error) != DK_OK) {
      error->row = i + 1;
      return error->status;
    }
  }
  return DK_OK;
}

typedef struct {
  const dk_key_schema *schema;
  dk_slot *next; /* where the next slot that is kept goes */
} comparing;

static dk_status keep_if_new(const dk_import_match *match, void *context, dk_error *error) {
  comparing *work = context;
  DK_TRY(dk_import_check_match(work->schema, match, error));
  if (match->stored == nullptr) {
    *work->next++ = *match->slot;
  }
  return DK_OK;
}

dk_status dk_import_compare(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                            dk_slot *slots, size_t *count, dk_error *error) {
  comparing work = {.schema = &dk_dimension_of(dimension)->key, .next = slots};
  DK_TRY(dk_import_match_all(keystore, dimension, view, slots, *count, keep_if_new, &work, error));
  *count = (size_t)(work.next - slots);
  return DK_OK;
}

static dk_slot *decode_slots(dk_mutation *mutation, dk_slot_kind last_kind, size_t *count) {
  dk_reader *payload = &mutation->payload;
  *count = dk_read_count(payload);
  dk_slot *slots = DK_ARENA_NEW(mutation->arena, dk_slot, *count);
  for (size_t i = 0; i < *count; i++) {
    slots[i].id = dk_read_signed(payload);
    slots[i].kind = (dk_slot_kind)dk_read_byte(payload);
    slots[i].bytes = dk_read_sized(payload);
    if (slots[i].id <= (i == 0 ? DK_UNBOUND_ID : slots[i - 1].id) ||
        slots[i].kind == DK_SLOT_ALIAS || slots[i].kind > last_kind ||
        slots[i].bytes.size > DK_KEY_MAX_BYTES * 4) {
      dk_reader_fail(payload);
    }
  }
  return slots;
}

static dk_status check_id(const dk_mutation *mutation, const dk_entry *dimension, int64_t id) {
  const int64_t max_id = dimension->counter.pending.max_id;
  if (id > max_id) {
    return dk_fail(mutation->error, DK_EXHAUSTED, "id %" PRId64 " is above the maximum, %" PRId64,
                   id, max_id);
  }
  return DK_OK;
}

/* Reserved ids lie below the counter, but as a rule above every slot. Amendments for them would
 * double what a large import writes. */
static dk_status write_reserved(dk_mutation *mutation, dk_entry *dimension, const dk_slot *slots,
                                size_t count) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(mutation->keystore->db);
  dk_slot_cursor stored = {.cursor = &cursor, .entry_number = dimension->number};
  dk_slots_seek(&stored, slots[0].id);
  if (stored.valid) {
    return dk_members_rewrite(mutation, dimension, slots, count);
  }
  DK_TRY(dk_slots_check(&stored, mutation->error));
  return dk_members_rewrite_above(mutation, dimension, slots, count, slots[0].id - 1);
}

static dk_status write_slots(dk_mutation *mutation, dk_entry *dimension, dk_slot *slots,
                             size_t *count, const dk_import_reservation *reservation) {
  DK_TRY(check_id(mutation, dimension, slots[*count - 1].id));
  dk_ledger ledger;
  DK_TRY(dk_ledger_settle(mutation, dimension->number, &ledger));
  if (dk_import_compare(mutation->keystore, dimension, DK_VIEW_PENDING, slots, count,
                        mutation->error) != DK_OK) {
    mutation->error->row = 0;
    return mutation->error->status;
  }
  if (*count == 0) {
    return DK_OK;
  }
  const bool is_reserved = reservation != nullptr && slots[0].id > reservation->earlier_last_id;
  if (slots[0].id <= dimension->counter.pending.last_id && !is_reserved) {
    ledger.backfilled = ++ledger.revision;
    dk_ledger_put(mutation, dimension->number, &ledger);
  }
  return reservation != nullptr ? write_reserved(mutation, dimension, slots, *count)
                                : dk_members_rewrite(mutation, dimension, slots, *count);
}

dk_status dk_import_apply(dk_mutation *mutation, const dk_import_reservation *reservation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const bool take_over = dk_read_byte(&mutation->payload);
  const uint64_t importer = dk_read_varint(&mutation->payload);
  const uint64_t next_importer = dk_read_varint(&mutation->payload);
  size_t count = 0;
  dk_slot *slots =
      decode_slots(mutation, reservation != nullptr ? DK_SLOT_ERASED : DK_SLOT_VERSION, &count);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *dimension = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_dimension_kind, &dimension));
  dk_counter_value *counter = &dimension->counter.pending;
  if (!take_over && counter->importer != importer) {
    return dk_fail(mutation->error, DK_CONFLICT,
                   importer == 0 ? "another import has not ended: let it finish, or run it again"
                                 : "another import, or a thaw, has taken over from this one");
  }
  int64_t reserved_id = DK_NO_ID;
  if (reservation != nullptr) {
    DK_TRY(check_id(mutation, dimension, reservation->last_id));
    dk_buffer_put_signed(mutation->answer, counter->last_id);
    if (count > 0 || counter->revision == reservation->checked_revision) {
      reserved_id = reservation->last_id;
    }
  }
  DK_TRY(count == 0 ? DK_OK : write_slots(mutation, dimension, slots, &count, reservation));
  dk_buffer_put_varint(mutation->answer, counter->importer);
  dk_buffer_put_varint(mutation->answer, count);
  if (counter->importer != next_importer || counter->last_id < reserved_id) {
    counter->importer = next_importer;
    counter->last_id = DK_MAX(counter->last_id, reserved_id);
    dk_counter_commit(mutation, dimension);
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  return dk_import_apply(mutation, nullptr);
}

const dk_mutation_type dk_import_mutation = {.name = "import", .apply = apply};

dk_status dk_import_submit(dk_keystore *keystore, dk_entry *dimension, dk_import_step *step,
                           dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  const dk_mutation_type *type = &dk_import_mutation;
  if (step->reservation != nullptr) {
    type = &dk_import_reserving_mutation;
    dk_import_reservation_put(&payload, step->reservation);
  }
  dk_buffer_put_varint(&payload, dimension->number);
  dk_buffer_put_byte(&payload, step->take_over);
  dk_buffer_put_varint(&payload, step->importer);
  dk_buffer_put_varint(&payload, step->next_importer);
  dk_buffer_put_varint(&payload, step->slot_count);
  for (size_t i = 0; i < step->slot_count; i++) {
    dk_buffer_put_signed(&payload, step->slots[i].id);
    dk_buffer_put_byte(&payload, (uint8_t)step->slots[i].kind);
    dk_buffer_put_sized(&payload, step->slots[i].bytes);
  }
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, type, dk_buffer_bytes(&payload), DK_NO_REQUEST_ID, &answer,
                            error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  if (step->reservation != nullptr) {
    step->previous_last_id = dk_read_signed(&reader);
  }
  step->previous_importer = dk_read_varint(&reader);
  step->imported = dk_read_varint(&reader);
  return DK_OK;
}
