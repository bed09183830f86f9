#include "keystore/dimension/import_input.h"

#include "keystore/codec/parser.h"
#include "keystore/dimension/import_step.h"
#include "keystore/history/slots.h"

#include <inttypes.h>

/* The most that an index takes beside a key's own bytes, just after it has grown. */
constexpr size_t INDEX_BYTES_PER_KEY = 32;

/* Of slots and their keys in one commit. */
constexpr size_t STEP_BYTES = 2 * DK_MIB;

static const dk_field member_field = {"the member's id", DK_INT64};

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
  import->last_rejected_id = DK_NO_ID;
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
  dk_buffer_free(&import->catch_up.erased_ids);
  dk_buffer_free(&import->catch_up.erasures);
  dk_buffer_free(&import->catch_up.renames);
  dk_buffer_free(&import->catch_up.later_renames);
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

size_t dk_import_read_step(const dk_import *import, size_t first, dk_buffer *slots) {
  slots->size = 0;
  size_t key_bytes = 0;
  for (size_t i = first; i < dk_import_pair_count(import) && slots->size + key_bytes < STEP_BYTES;
       i++) {
    dk_slot *slot = DK_BUFFER_PUSH(slots, dk_slot);
    *slot = dk_import_pair_at(import, i).slot;
    key_bytes += slot->bytes.size;
  }
  return DK_BUFFER_COUNT(slots, dk_slot);
}

dk_status dk_import_blame_pair(const dk_import *import, size_t first, dk_error *error) {
  if (error->row > 0) {
    error->row = dk_import_pair_at(import, first + error->row - 1).row;
  }
  return error->status;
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

/* Its revision is 0: an export since any cursor has it as a new id, or as one that filled a gap. */
static void keep_erased(dk_import *import, incoming *batch, int64_t id, int64_t member_id,
                        size_t row) {
  const dk_slot slot = dk_erased_slot(id, member_id, 0, &batch->arena);
  dk_import_keep_pair(import, &import->special_pairs, &slot, import->rows + row + 1);
}

/* Whether a row without a key is an erased id, rather than a special row. The export of a dimension
 * without attributes has no flag, but gives the unknown member a row of its own first. */
static dk_status read_erased(dk_import *import, size_t row, int64_t id, bool *erased,
                             dk_error *error) {
  static const dk_field deleted_field = {"the deleted flag", DK_BOOL};
  const dk_dimension *definition = &import->spec.definition;
  const bool is_plain_export = import->has_unknown_row && definition->attributes.count == 0;
  int64_t flag = id >= definition->start && (import->catch_up.is_on || is_plain_export);
  DK_TRY(dk_parse_integer_or(&import->input.parser, &deleted_field, import->input.columns.deleted,
                             row, flag, &flag, error));
  *erased = flag;
  return DK_OK;
}

static void keep_special(dk_import *import, incoming *batch, size_t row) {
  const dk_bytes key = batch->keys[row];
  /* A label such as "Unknown" in a column of numbers cannot be kept, and leaves a blank. */
  const dk_slot slot = {batch->ids[row], key.data == nullptr ? DK_SLOT_BLANK : DK_SLOT_SPECIAL,
                        key};
  if (key.data != nullptr || slot.id != import->spec.definition.unknown_id) {
    dk_import_keep_pair(import, &import->special_pairs, &slot, import->rows + row + 1);
  } else {
    import->has_unknown_row = true;
  }
  import->special++;
}

/* Keeps a special row or an erased id, and leaves the key of a member. */
static dk_status classify_row(dk_import *import, incoming *batch, size_t row, dk_error *error) {
  const int64_t id = batch->ids[row];
  const dk_reject *bad_key = batch->bad_keys[row];
  bool erased = false;
  if (!is_special(import, id)) {
    if (bad_key != nullptr) {
      return dk_fail(error, bad_key->status, "%s", bad_key->message);
    }
    if (dk_id_set_has(&import->catch_up.erased_ids, id)) {
      erased = true;
    } else if (batch->keys[row].data == nullptr) {
      DK_TRY(read_erased(import, row, id, &erased, error));
    } else {
      return DK_OK;
    }
  }
  if (erased) {
    const dk_observation_columns *columns = &import->input.columns;
    int64_t member_id = id;
    DK_TRY(dk_parse_integer_or(&import->input.parser, &member_field,
                               columns->times != nullptr ? columns->member_ids : nullptr, row, id,
                               &member_id, error));
    keep_erased(import, batch, id, member_id, row);
  } else {
    keep_special(import, batch, row);
  }
  batch->keys[row].data = nullptr;
  return DK_OK;
}

/* Keeps what a member's row says beside its id. The pairs of a type 2 table are made at the end. */
static dk_status observe_row(dk_import *import, incoming *batch, size_t index, dk_error *error) {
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

/* Once its id has been read. */
static dk_status take_row(dk_import *import, incoming *batch, size_t row, dk_error *error) {
  dk_status status = classify_row(import, batch, row, error);
  if (status == DK_OK && batch->has_observations && batch->keys[row].data != nullptr) {
    status = observe_row(import, batch, row, error);
  }
  if (status != DK_OK) {
    import->last_rejected_id = DK_MAX(import->last_rejected_id, batch->ids[row]);
  }
  return status;
}

static dk_status read_ids(dk_import *import, incoming *batch, const dk_column *ids,
                          dk_error *error) {
  dk_parser parser = {};
  DK_TRY(dk_parser_open(&parser, &import->text_options, &batch->arena, error));
  parser.for_keys = true;
  DK_TRY(dk_parser_check_column(&parser, &(dk_field){"id", DK_INT64}, ids, error));
  for (size_t row = 0; row < batch->rows; row++) {
    if (read_id(import, &parser, ids, row, &batch->ids[row], error) != DK_OK ||
        take_row(import, batch, row, error) != DK_OK) {
      DK_TRY(dk_reject_list_add(&import->rejects, import->rows + row + 1, error));
      batch->keys[row].data = nullptr;
    }
  }
  return DK_OK;
}

/* For a row whose key came before with another id. Facts that a fenced store catches up with may
 * hold a key from before its erasure and after. Then the lower id is erased, and keeps the key as
 * an alias only until import_catch_up.c has checked it. */
static dk_status take_second_id(dk_import *import, incoming *batch, size_t row,
                                dk_sort_item *earlier, dk_error *error) {
  const dk_slot first = dk_import_read_pair(import, earlier).slot;
  const int64_t id = batch->ids[row];
  if (import->catch_up.is_on && !batch->has_observations &&
      !dk_dimension_has_history(&import->spec.definition)) {
    earlier->key = dk_sort_key(DK_MAX(first.id, id));
    const dk_slot former = {DK_MIN(first.id, id), DK_SLOT_ALIAS, batch->keys[row]};
    dk_import_keep_pair(import, &import->special_pairs, &former, import->rows + row + 1);
    keep_erased(import, batch, former.id, former.id, row);
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {};
  dk_slot_format(&import->spec.definition.key, &first, &text);
  dk_error_set(error, DK_CONFLICT, "%s comes with two ids, %" PRId64 " and %" PRId64,
               dk_buffer_string(&text), first.id, id);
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
      dk_sort_item *earlier = &DK_BUFFER_ITEMS(&import->pairs, dk_sort_item)[positions[row] - 1];
      if (earlier->key != dk_sort_key(batch->ids[row])) {
        DK_TRY(take_second_id(import, batch, row, earlier, error));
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

dk_status dk_import_check_same(const dk_import *import, const dk_sort_item *a,
                               const dk_sort_item *b, dk_error *error) {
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
  if (import->catch_up.is_on) {
    return DK_OK;
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (kept > 0 && pairs[i].key == pairs[kept - 1].key) {
      DK_TRY(dk_import_check_same(import, &pairs[kept - 1], &pairs[i], error));
    } else {
      pairs[kept++] = pairs[i];
    }
  }
  import->pairs.size = kept * sizeof *pairs;
  return DK_OK;
}
