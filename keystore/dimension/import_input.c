#include "keystore/dimension/import_input.h"

#include "keystore/codec/parser.h"
#include "keystore/dimension/import_step.h"

#include <inttypes.h>

/* One message's rows. */
typedef struct {
  dk_arena arena;
  size_t rows;
  dk_bytes *keys; /* `data` is NULL for a NULL key, and once a row has been dealt with */
  int64_t *ids;
  const dk_reject **bad_keys;
} incoming;

static void free_incoming(incoming *batch) {
  dk_arena_free(&batch->arena);
}

void dk_import_free(dk_import *import) {
  dk_claim_release(&import->claim);
  dk_index_free(import->positions);
  dk_buffer_free(&import->rejects);
  dk_buffer_free(&import->pairs);
  dk_buffer_free(&import->special_pairs);
  dk_buffer_free(&import->heap);
  dk_arena_free(&import->arena);
}

static void keep_pair(dk_import *import, dk_buffer *pairs, const dk_slot *slot, size_t row) {
  *DK_BUFFER_PUSH(pairs, dk_sort_item) = (dk_sort_item){dk_sort_key(slot->id), import->heap.size};
  dk_buffer_put_varint(&import->heap, import->rows + row + 1);
  dk_buffer_put_byte(&import->heap, (uint8_t)slot->kind);
  dk_buffer_put_sized(&import->heap, slot->bytes);
}

dk_import_pair dk_import_read_pair(const dk_import *import, const dk_sort_item *item) {
  dk_reader reader = dk_reader_of(dk_bytes_after(dk_buffer_bytes(&import->heap), item->payload));
  dk_import_pair pair = {.slot.id = (int64_t)dk_sort_key((int64_t)item->key)};
  pair.row = dk_read_varint(&reader);
  pair.slot.kind = (dk_slot_kind)dk_read_byte(&reader);
  pair.slot.bytes = dk_read_sized(&reader);
  return pair;
}

static dk_status read_id(const dk_import *import, dk_parser *parser, const dk_column *ids,
                         size_t row, int64_t *id, dk_error *error) {
  static const dk_field field = {"id", DK_INT64};
  dk_value value;
  if (dk_parse_cell(parser, &field, ids, row, &value, error) != DK_OK) {
    return dk_error_wrap(error, "the id");
  }
  if (!value.present) {
    return dk_fail(error, DK_INVALID, "the id is missing");
  }
  *id = value.integer;
  if (*id < DK_LOWEST_ID || *id > import->spec.max_id) {
    return dk_fail(error, DK_EXHAUSTED, "id %" PRId64 " is not between %" PRId64 " and %" PRId64,
                   *id, DK_LOWEST_ID, import->spec.max_id);
  }
  return DK_OK;
}

static bool is_special(const dk_import *import, int64_t id) {
  const dk_dimension *definition = &import->spec.definition;
  bool special = id == definition->unknown_id || (id == -1 && id < definition->start);
  for (size_t i = 0; i < import->special_id_count; i++) {
    special |= id == import->special_ids[i];
  }
  return special;
}

/* Keeps a special row, and leaves the key of a member. */
static dk_status classify_row(dk_import *import, incoming *batch, size_t row, dk_error *error) {
  const dk_reject *bad_key = batch->bad_keys[row];
  const dk_bytes key = batch->keys[row];
  const bool special = is_special(import, batch->ids[row]);
  if (bad_key != NULL && !special) {
    return dk_fail(error, bad_key->status, "%s", bad_key->message);
  }
  if (special || key.data == NULL) {
    /* A label such as "Unknown" in a column of numbers cannot be kept, and leaves a blank. */
    const dk_slot slot = {batch->ids[row], key.data == NULL ? DK_SLOT_BLANK : DK_SLOT_SPECIAL, key};
    if (key.data != NULL || slot.id != import->spec.definition.unknown_id) {
      keep_pair(import, &import->special_pairs, &slot, row);
    }
    import->special++;
    batch->keys[row].data = NULL;
  }
  return DK_OK;
}

static dk_status reject_row(dk_import *import, size_t row, dk_error *error) {
  error->row = import->rows + row + 1;
  if (!import->allow_rejects) {
    return error->status;
  }
  if (DK_BUFFER_COUNT(&import->rejects, dk_reject) == DK_IMPORT_MAX_REJECTS) {
    return dk_error_wrap(error, "more than %d rows are bad", DK_IMPORT_MAX_REJECTS);
  }
  *DK_BUFFER_PUSH(&import->rejects, dk_reject) = (dk_reject){
      error->row - 1, error->status, dk_arena_copy_string(&import->arena, error->message)};
  return DK_OK;
}

static dk_status read_ids(dk_import *import, incoming *batch, const dk_column *ids,
                          dk_error *error) {
  DK_AUTO_PARSER parser = {0};
  DK_TRY(dk_parser_open(&parser, &import->text_options, &batch->arena, error));
  parser.for_keys = true;
  DK_TRY(dk_parser_check_column(&parser, &(dk_field){"id", DK_INT64}, ids, error));
  for (size_t row = 0; row < batch->rows; row++) {
    if (read_id(import, &parser, ids, row, &batch->ids[row], error) != DK_OK ||
        classify_row(import, batch, row, error) != DK_OK) {
      DK_TRY(reject_row(import, row, error));
      batch->keys[row].data = NULL;
    }
  }
  return DK_OK;
}

static dk_status read_keys(const dk_import *import, incoming *batch, const dk_column *parts,
                           size_t part_count, dk_error *error) {
  DK_AUTO_BUFFER rejects = {0};
  DK_TRY(dk_keys_canonicalize(&import->spec.definition.key, parts, part_count,
                              &import->text_options, &batch->arena, batch->keys, &rejects, error));
  const dk_reject *kept =
      (const void *)dk_arena_copy(&batch->arena, dk_buffer_bytes(&rejects)).data;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&rejects, dk_reject); i++) {
    batch->bad_keys[kept[i].row] = &kept[i];
  }
  return DK_OK;
}

static dk_status fail_two_ids(const dk_import *import, const dk_import_pair *first, int64_t id,
                              size_t row, dk_error *error) {
  DK_AUTO_BUFFER text = {0};
  dk_slot_format(&import->spec.definition.key, &first->slot, &text);
  dk_error_set(error, DK_CONFLICT, "%s comes with two ids, %" PRId64 " and %" PRId64,
               dk_buffer_string(&text), first->slot.id, id);
  error->row = import->rows + row + 1;
  return DK_CONFLICT;
}

static dk_status keep_members(dk_import *import, incoming *batch, dk_error *error) {
  int64_t *positions = DK_ARENA_NEW(&batch->arena, int64_t, batch->rows);
  for (size_t row = 0; row < batch->rows; row++) {
    batch->keys[row].size = batch->keys[row].data == NULL ? 0 : batch->keys[row].size;
    positions[row] = batch->keys[row].data == NULL ? 0 : DK_NO_ID;
  }
  int64_t count = (int64_t)DK_BUFFER_COUNT(&import->pairs, dk_sort_item);
  dk_index_assign(import->positions, batch->keys, batch->rows, &count, positions);
  for (size_t row = 0; row < batch->rows; row++) {
    if ((size_t)positions[row] > DK_BUFFER_COUNT(&import->pairs, dk_sort_item)) {
      keep_pair(import, &import->pairs,
                &(dk_slot){batch->ids[row], DK_SLOT_MEMBER, batch->keys[row]}, row);
    } else if (positions[row] > 0) {
      const dk_sort_item *earlier =
          &DK_BUFFER_ITEMS(&import->pairs, dk_sort_item)[positions[row] - 1];
      if (earlier->key != dk_sort_key(batch->ids[row])) {
        const dk_import_pair first = dk_import_read_pair(import, earlier);
        return fail_two_ids(import, &first, batch->ids[row], row, error);
      }
    }
  }
  return DK_OK;
}

dk_status dk_import_add(dk_import *import, const dk_column *parts, size_t part_count,
                        const dk_column *ids, dk_error *error) {
  if (part_count > 0 && parts[0].rows != ids->rows) {
    return dk_fail(error, DK_INVALID, "there are %zu keys but %zu ids", parts[0].rows, ids->rows);
  }
  import->positions = import->positions != NULL ? import->positions : dk_index_new(0, NULL);
  DK_CLEANUP(free_incoming) incoming batch = {.rows = ids->rows};
  batch.keys = DK_ARENA_NEW(&batch.arena, dk_bytes, batch.rows);
  batch.ids = DK_ARENA_NEW(&batch.arena, int64_t, batch.rows);
  batch.bad_keys = DK_ARENA_NEW(&batch.arena, const dk_reject *, batch.rows);
  DK_TRY(read_keys(import, &batch, parts, part_count, error));
  DK_TRY(read_ids(import, &batch, ids, error));
  DK_TRY(keep_members(import, &batch, error));
  import->rows += batch.rows;
  return dk_claim_raise(&import->claim,
                        dk_index_bytes(import->positions) + import->pairs.size + import->heap.size +
                            2 * import->special_pairs.size + import->arena.used_bytes,
                        error);
}

static dk_status check_same(const dk_import *import, const dk_sort_item *a, const dk_sort_item *b,
                            dk_error *error) {
  const dk_import_pair first = dk_import_read_pair(import, a);
  const dk_import_pair second = dk_import_read_pair(import, b);
  if (first.slot.kind == second.slot.kind && dk_bytes_equal(first.slot.bytes, second.slot.bytes)) {
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {0};
  dk_slot_format(&import->spec.definition.key, &first.slot, &text);
  dk_buffer_printf(&text, " and ");
  dk_slot_format(&import->spec.definition.key, &second.slot, &text);
  dk_error_set(error, DK_CONFLICT, "id %" PRId64 " is given to both %s", first.slot.id,
               dk_buffer_string(&text));
  error->row = DK_MAX(first.row, second.row);
  return DK_CONFLICT;
}

dk_status dk_import_sort(dk_import *import, dk_error *error) {
  dk_index_free(import->positions); /* which makes room for the sort */
  import->positions = NULL;
  dk_buffer_put(&import->pairs, dk_buffer_bytes(&import->special_pairs));
  dk_sort_item *pairs = DK_BUFFER_ITEMS(&import->pairs, dk_sort_item);
  const size_t count = DK_BUFFER_COUNT(&import->pairs, dk_sort_item);
  dk_sort(pairs, count);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (kept > 0 && pairs[i].key == pairs[kept - 1].key) {
      DK_TRY(check_same(import, &pairs[kept - 1], &pairs[i], error));
    } else {
      pairs[kept++] = pairs[i];
    }
  }
  import->pairs.size = kept * sizeof *pairs;
  return DK_OK;
}
