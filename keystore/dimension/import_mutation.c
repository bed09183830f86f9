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

/* `stored` is what the slot's id names, or NULL; `stored_id` is the id of the slot's key. */
static dk_status check_slot(const dk_entry *dimension, const dk_slot *slot, const dk_slot *stored,
                            int64_t stored_id, dk_error *error) {
  /* An export shows an erased id as a row without a key. */
  const bool same = stored != nullptr &&
                    ((stored->kind == slot->kind && dk_bytes_equal(stored->bytes, slot->bytes)) ||
                     (stored->kind == DK_SLOT_ERASED && slot->kind == DK_SLOT_BLANK));
  if (stored_id == slot->id || same || (stored == nullptr && stored_id == DK_NO_ID)) {
    return DK_OK;
  }
  const dk_key_schema *schema = &dk_dimension_of(dimension)->key;
  DK_AUTO_BUFFER text = {};
  dk_slot_format(schema, slot, &text);
  dk_buffer_printf(&text, " cannot take id %" PRId64 ": ", slot->id);
  if (stored_id != DK_NO_ID) {
    dk_buffer_printf(&text, "it already has id %" PRId64, stored_id);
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

dk_status dk_import_compare(dk_keystore *keystore, dk_entry *dimension, dk_view view,
                            dk_slot *slots, size_t *count, dk_error *error) {
  DK_AUTO_FREE int64_t *ids = dk_allocate(*count, sizeof *ids);
  DK_TRY(find_ids(keystore, dimension, view, slots, *count, ids, error));
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  dk_slot_cursor stored = {&cursor, dimension->number};
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++) {
    if (i == 0 || stored.valid) {
      dk_slots_seek(&stored, slots[i].id);
      DK_TRY(stored.valid ? DK_OK : dk_slots_check(&stored, error));
    }
    const bool taken = stored.valid && stored.slot.id == slots[i].id;
    if (check_slot(dimension, &slots[i], taken ? &stored.slot : nullptr, ids[i], error) != DK_OK) {
      error->row = i + 1;
      return error->status;
    }
    slots[kept] = slots[i];
    kept += !taken;
  }
  *count = kept;
  return DK_OK;
}

static dk_slot *decode_slots(dk_mutation *mutation, size_t *count) {
  dk_reader *payload = &mutation->payload;
  *count = dk_read_count(payload);
  dk_slot *slots = DK_ARENA_NEW(mutation->arena, dk_slot, *count);
  for (size_t i = 0; i < *count; i++) {
    slots[i].id = dk_read_signed(payload);
    slots[i].kind = (dk_slot_kind)dk_read_byte(payload);
    slots[i].bytes = dk_read_sized(payload);
    if (slots[i].id <= (i == 0 ? DK_UNBOUND_ID : slots[i - 1].id) ||
        slots[i].kind == DK_SLOT_ALIAS || slots[i].kind > DK_SLOT_VERSION ||
        slots[i].bytes.size > DK_KEY_MAX_BYTES * 4) {
      dk_reader_fail(payload);
    }
  }
  return slots;
}

static dk_status write_slots(dk_mutation *mutation, dk_entry *dimension, dk_slot *slots,
                             size_t *count) {
  const int64_t max_id = dimension->counter.pending.max_id;
  if (slots[*count - 1].id > max_id) {
    return dk_fail(mutation->error, DK_EXHAUSTED, "id %" PRId64 " is above the maximum, %" PRId64,
                   slots[*count - 1].id, max_id);
  }
  dk_ledger ledger;
  DK_TRY(dk_ledger_settle(mutation, dimension->number, &ledger));
  if (dk_import_compare(mutation->keystore, dimension, DK_VIEW_PENDING, slots, count,
                        mutation->error) != DK_OK) {
    mutation->error->row = 0;
    return mutation->error->status;
  }
  if (*count > 0 && slots[0].id <= dimension->counter.pending.last_id) {
    ledger.backfilled = ++ledger.revision;
    dk_ledger_put(mutation, dimension->number, &ledger);
  }
  return dk_members_rewrite(mutation, dimension, slots, *count);
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const bool take_over = dk_read_byte(&mutation->payload);
  const uint64_t importer = dk_read_varint(&mutation->payload);
  const uint64_t next_importer = dk_read_varint(&mutation->payload);
  size_t count = 0;
  dk_slot *slots = decode_slots(mutation, &count);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *dimension = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_dimension_kind, &dimension));
  dk_counter_value *counter = &dimension->counter.pending;
  if (!take_over && counter->importer != importer) {
    return dk_fail(mutation->error, DK_CONFLICT,
                   importer == 0 ? "another import has not ended: let it finish, or run it again"
                                 : "another import, or a thaw, has taken over from this one");
  }
  DK_TRY(count == 0 ? DK_OK : write_slots(mutation, dimension, slots, &count));
  dk_buffer_put_varint(mutation->answer, counter->importer);
  dk_buffer_put_varint(mutation->answer, count);
  if (counter->importer != next_importer) {
    counter->importer = next_importer;
    dk_counter_commit(mutation, dimension);
  }
  return DK_OK;
}

const dk_mutation_type dk_import_mutation = {.name = "import", .apply = apply};

dk_status dk_import_submit(dk_keystore *keystore, dk_entry *dimension, dk_import_step *step,
                           dk_error *error) {
  DK_AUTO_BUFFER payload = {};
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
  DK_TRY(dk_mutation_submit(keystore, &dk_import_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  step->previous_importer = dk_read_varint(&reader);
  step->imported = dk_read_varint(&reader);
  return DK_OK;
}
