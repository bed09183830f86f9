#include "keystore/dimension/import_input.h"

#include "keystore/codec/parser.h"
#include "keystore/dimension/import_step.h"

#include <inttypes.h>

/* The most that an index takes beside a key's own bytes, just after it has grown. */
constexpr size_t INDEX_BYTES_PER_KEY = 32;

/* One message's rows. */
typedef struct {
  dk_arena arena;
  size_t rows;
  dk_bytes *keys; /* `data` is NULL for a NULL key, and once a row has been dealt with */
  int64_t *ids;
  const dk_reject **bad_keys;
  bool has_observations;
} incoming;

static void free_incoming(incoming *batch) {
  dk_arena_free(&batch->arena);
}

dk_status dk_import_open(dk_import *import, dk_error *error) {
  import->positions = dk_index_new(0, nullptr);
  import->input.is_import = true;
  return dk_load_input_open(&import->input, &import->spec.definition, &import->text_options, error);
}

void dk_import_free(dk_import *import) {
  dk_claim_release(&import->claim);
  dk_index_free(import->positions);
  dk_reject_list_free(&import->rejects);
  dk_load_input_free(&import->input);
  dk_buffer_free(&import->member_ids);
  dk_buffer_free(&import->pairs);
  dk_buffer_free(&import->special_pairs);
  dk_buffer_free(&import->heap);
  dk_arena_free(&import->arena);
}

void dk_import_keep_pair(dk_import *import, dk_buffer *pairs, const dk_slot *slot, uint64_t row) {
  *DK_BUFFER_PUSH(pairs, dk_sort_item) = (dk_sort_item){dk_sort_key(slot->id), import->heap.size};
  dk_buffer_put_varint(&import->heap, row);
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
  if (bad_key != nullptr && !special) {
    return dk_fail(error, bad_key->status, "%s", bad_key->message);
  }
  if (special || key.data == nullptr) {
    /* A label such as "Unknown" in a column of numbers cannot be kept, and leaves a blank. */
    const dk_slot slot = {batch->ids[row], key.data == nullptr ? DK_SLOT_BLANK : DK_SLOT_SPECIAL,
                          key};
    if (key.data != nullptr || slot.id != import->spec.definition.unknown_id) {
      dk_import_keep_pair(import, &import->special_pairs, &slot, import->rows + row + 1);
    }
    import->special++;
    batch->keys[row].data = nullptr;
  }
  return DK_OK;
}

/* Keeps what a member's row says beside its id. The pairs of a type 2 table are made at the end. */
static dk_status observe_row(dk_import *import, incoming *batch, size_t index, dk_error *error) {
  static const dk_field member_field = {"the member's id", DK_INT64};
  dk_load_input *input = &import->input;
  const bool has_versions = input->columns.times != nullptr;
  dk_load_row row = {batch->keys[index], import->rows + index + 1, .time = DK_FIRST_DATE * DK_DAY,
                     .id = has_versions ? batch->ids[index] : DK_NO_ID};
  int64_t member_id = DK_NO_ID;
  DK_TRY(dk_parse_integer_or(&input->parser, &member_field, input->columns.member_ids, index,
                             DK_NO_ID, &member_id, error));
  DK_TRY(dk_load_input_read(input, index, &row, error));
  dk_load_input_add(input, &row);
  if (has_versions) {
    *DK_BUFFER_PUSH(&import->member_ids, int64_t) = member_id;
    batch->keys[index].data = nullptr;
  }
  return DK_OK;
}

static dk_status read_ids(dk_import *import, incoming *batch, const dk_column *ids,
                          dk_error *error) {
  dk_parser parser = {};
  DK_TRY(dk_parser_open(&parser, &import->text_options, &batch->arena, error));
  parser.for_keys = true;
  DK_TRY(dk_parser_check_column(&parser, &(dk_field){"id", DK_INT64}, ids, error));
  for (size_t row = 0; row < batch->rows; row++) {
    if (read_id(import, &parser, ids, row, &batch->ids[row], error) != DK_OK ||
        classify_row(import, batch, row, error) != DK_OK ||
        (batch->has_observations && batch->keys[row].data != nullptr &&
         observe_row(import, batch, row, error) != DK_OK)) {
      DK_TRY(dk_reject_list_add(&import->rejects, import->rows + row + 1, error));
      batch->keys[row].data = nullptr;
    }
  }
  return DK_OK;
}

static dk_status fail_two_ids(const dk_import *import, const dk_import_pair *first, int64_t id,
                              size_t row, dk_error *error) {
  DK_AUTO_BUFFER text = {};
  dk_slot_format(&import->spec.definition.key, &first->slot, &text);
  dk_error_set(error, DK_CONFLICT, "%s comes with two ids, %" PRId64 " and %" PRId64,
               dk_buffer_string(&text), first->slot.id, id);
  error->row = import->rows + row + 1;
  return DK_CONFLICT;
}

static dk_status keep_members(dk_import *import, incoming *batch, dk_error *error) {
  int64_t *positions = DK_ARENA_NEW(&batch->arena, int64_t, batch->rows);
  for (size_t row = 0; row < batch->rows; row++) {
    batch->keys[row].size = batch->keys[row].data == nullptr ? 0 : batch->keys[row].size;
    positions[row] = batch->keys[row].data == nullptr ? 0 : DK_NO_ID;
  }
  int64_t count = (int64_t)DK_BUFFER_COUNT(&import->pairs, dk_sort_item);
  dk_index_assign(import->positions, batch->keys, batch->rows, &count, positions);
  for (size_t row = 0; row < batch->rows; row++) {
    if ((size_t)positions[row] > DK_BUFFER_COUNT(&import->pairs, dk_sort_item)) {
      dk_import_keep_pair(import, &import->pairs,
                          &(dk_slot){batch->ids[row], DK_SLOT_MEMBER, batch->keys[row]},
                          import->rows + row + 1);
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

static dk_status take_observations(dk_import *import, incoming *batch,
                                   const dk_observation_columns *columns, dk_error *error) {
  const bool has_history = dk_dimension_has_history(&import->spec.definition);
  batch->has_observations = columns->attribute_count > 0 || columns->times != nullptr ||
                            columns->deleted != nullptr || columns->inferred != nullptr;
  if (columns->times != nullptr && !has_history) {
    return dk_fail(error, DK_INVALID, "it keeps no history, so its rows have no times");
  }
  if (columns->times == nullptr &&
      (columns->ends != nullptr || (has_history && batch->has_observations))) {
    return dk_fail(error, DK_INVALID,
                   "the rows must say from when they hold: give --at-column COL");
  }
  return dk_load_input_take(&import->input, columns, batch->rows, error);
}

static size_t pair_bytes(const dk_import *import) {
  return import->pairs.size + import->heap.size + 2 * import->special_pairs.size;
}

/* For an input that is too large, which from then on is only measured. */
static void drop_rows(dk_import *import) {
  const size_t count = DK_BUFFER_COUNT(&import->pairs, dk_sort_item);
  import->dropped_bytes += pair_bytes(import) + import->heap.size + count * INDEX_BYTES_PER_KEY;
  dk_load_input_drop(&import->input);
  dk_buffer_free(&import->pairs);
  dk_buffer_free(&import->special_pairs);
  dk_buffer_free(&import->heap);
  dk_buffer_free(&import->member_ids);
  dk_index_free(import->positions);
  import->positions = dk_index_new(0, nullptr);
}

static dk_status claim_input(dk_import *import, dk_error *error) {
  size_t bytes = dk_index_bytes(import->positions) + pair_bytes(import) +
                 2 * dk_load_input_bytes(&import->input);
  if (dk_claim_is_refused(&import->claim)) {
    bytes += import->dropped_bytes + DK_HUGE_PAGE; /* an index grows by such pages */
  }
  DK_TRY(dk_claim_raise_or_count(&import->claim, bytes, error));
  if (dk_claim_is_refused(&import->claim)) {
    drop_rows(import);
  }
  return DK_OK;
}

dk_status dk_import_add(dk_import *import, const dk_column *parts, size_t part_count,
                        const dk_column *ids, const dk_observation_columns *columns,
                        dk_error *error) {
  if (part_count > 0 && parts[0].rows != ids->rows) {
    return dk_fail(error, DK_INVALID, "there are %zu keys but %zu ids", parts[0].rows, ids->rows);
  }
  DK_CLEANUP(free_incoming) incoming batch = {.rows = ids->rows};
  DK_TRY(take_observations(import, &batch, columns, error));
  dk_checked_keys keys;
  DK_TRY(dk_keys_check(&import->spec.definition.key, parts, part_count, &import->text_options,
                       &batch.arena, &keys, error));
  batch.keys = keys.keys;
  batch.bad_keys = keys.bad;
  batch.ids = DK_ARENA_NEW(&batch.arena, int64_t, batch.rows);
  DK_TRY(read_ids(import, &batch, ids, error));
  DK_TRY(keep_members(import, &batch, error));
  import->rows += batch.rows;
  return claim_input(import, error);
}

static dk_status check_same(const dk_import *import, const dk_sort_item *a, const dk_sort_item *b,
                            dk_error *error) {
  const dk_import_pair first = dk_import_read_pair(import, a);
  const dk_import_pair second = dk_import_read_pair(import, b);
  if (first.slot.kind == second.slot.kind && dk_bytes_equal(first.slot.bytes, second.slot.bytes)) {
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {};
  dk_slot_format(&import->spec.definition.key, &first.slot, &text);
  dk_buffer_printf(&text, " and ");
  dk_slot_format(&import->spec.definition.key, &second.slot, &text);
  dk_error_set(error, DK_CONFLICT, "id %" PRId64 " is given to both %s", first.slot.id,
               dk_buffer_string(&text));
  error->row = DK_MAX(first.row, second.row);
  return DK_CONFLICT;
}

dk_status dk_import_sort(dk_import *import, dk_error *error) {
  DK_TRY(dk_claim_check(&import->claim, error));
  dk_index_free(import->positions); /* which makes room for the sort */
  import->positions = nullptr;
  DK_TRY(import->member_ids.size > 0 ? dk_import_pair_versions(import, error) : DK_OK);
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
