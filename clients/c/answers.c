#include "clients/c/answers.h"

#include "clients/c/owned.h"

dk_answer *dk_answer_new(const dk_outgoing *batch) {
  dk_answer *answer = dk_owned_new(sizeof *answer);
  dk_arena *arena = dk_owned_arena(answer);
  dk_ids *items = DK_ARENA_NEW(arena, dk_ids, batch->count);
  answer->result = (dk_result){.count = batch->count, .items = items};
  answer->batch_rows = batch->rows;
  answer->attributes = DK_ARENA_NEW(arena, dk_rows_builder, batch->count);
  answer->dimensions = DK_ARENA_NEW(arena, const char *, batch->count);
  for (size_t i = 0; i < batch->count; i++) {
    answer->dimensions[i] = dk_arena_copy_string(arena, batch->keys[i].dimension);
    items[i].attribute_count = batch->keys[i].attribute_count;
  }
  /* Last, since each may fill a chunk of the arena. */
  for (size_t i = 0; i < batch->count; i++) {
    items[i].ids =
        (dk_column){.type = DK_INT64, .data = dk_arena_take(arena, batch->rows * sizeof(int64_t))};
  }
  return answer;
}

static dk_status refuse_mismatch(dk_error *error) {
  return dk_fail(error, DK_IO, "the server's reply does not match the request");
}

static void append_presence(dk_answer *answer, dk_column *all, const dk_column *more) {
  if (all->present == nullptr) {
    const size_t size = dk_bitmap_bytes(answer->batch_rows);
    all->present = memset(dk_arena_take(dk_owned_arena(answer), size), 0xff, size);
  }
  uint8_t *present = (uint8_t *)all->present;
  const size_t whole_bytes = all->rows % 8 == 0 ? more->rows / 8 : 0;
  memcpy(present + all->rows / 8, more->present, whole_bytes);
  for (size_t row = whole_bytes * 8; row < more->rows; row++) {
    if (dk_column_is_null(more, row)) {
      dk_bit_clear(present, all->rows + row);
    }
  }
}

static dk_status append_ids(dk_answer *answer, dk_ids *item, const Dimkey__V1__KeyResult *result,
                            size_t end_row, dk_error *error) {
  dk_column more;
  DK_AUTO_ARENA arena = {};
  DK_TRY(dk_column_from_wire(result->ids, &arena, &more, error));
  if (more.rows > end_row - item->ids.rows || (more.rows > 0 && more.type != DK_INT64)) {
    return dk_fail(error, DK_IO, "the server's ids do not match the keys sent");
  }
  memcpy((int64_t *)item->ids.data + item->ids.rows, more.data, more.rows * sizeof(int64_t));
  if (more.present != nullptr) {
    append_presence(answer, &item->ids, &more);
  }
  item->ids.rows += more.rows;
  item->found += result->found;
  item->created += result->created;
  item->missing += result->missing;
  item->null_keys += result->null_keys;
  item->early += result->early;
  item->after_end += result->after_end;
  item->inferred += result->inferred;
  return DK_OK;
}

static dk_status append_attributes(dk_rows_builder *all, const dk_ids *item,
                                   const Dimkey__V1__KeyResult *result, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_column *more = nullptr;
  DK_TRY(dk_columns_from_wire(result->attributes, result->n_attributes, &arena, &more, error));
  DK_TRY(dk_rows_append(all, more, result->n_attributes, error));
  if (all->count != item->attribute_count || all->columns[0].rows != item->ids.rows) {
    return dk_fail(error, DK_IO, "the server's attributes do not match those asked for");
  }
  return DK_OK;
}

/* A reject comes with its rows, and again at the end of its request. */
static dk_status append_rejects(dk_answer *answer, Dimkey__V1__Error *const *rejects, size_t count,
                                dk_row_span request, dk_error *error) {
  for (size_t i = 0; i < count; i++) {
    dk_rejected_row reject = dk_rejected_row_from_wire(rejects[i]);
    if (reject.row < 1 || reject.row > request.rows) {
      return refuse_mismatch(error);
    }
    reject.row += request.first;
    if (reject.row <= answer->last_reject) {
      continue;
    }
    if (reject.row <= answer->given_rows) {
      return dk_fail(error, DK_UNSUPPORTED,
                     "the server's release is too old to set rows aside among so many attributes: "
                     "upgrade it");
    }
    answer->last_reject = reject.row;
    reject.row -= answer->given_rows;
    reject.message = dk_arena_copy_string(dk_owned_arena(answer), reject.message);
    *DK_BUFFER_PUSH(&answer->rejects, dk_rejected_row) = reject;
  }
  return DK_OK;
}

dk_status dk_answer_add(dk_answer *answer, dk_client *client, const Dimkey__V1__KeyReply *reply,
                        dk_row_span request, dk_error *error) {
  const size_t end_row = request.first + request.rows - answer->given_rows;
  dk_ids *items = (dk_ids *)answer->result.items;
  bool matches = reply->n_results == answer->result.count;
  for (size_t i = 0; matches && i < reply->n_results; i++) {
    DK_TRY(dk_client_pin(client, answer->dimensions[i], reply->results[i]->dimension_id, error));
    DK_TRY(append_ids(answer, &items[i], reply->results[i], end_row, error));
    if (items[i].attribute_count > 0) {
      DK_TRY(append_attributes(&answer->attributes[i], &items[i], reply->results[i], error));
    }
    matches = items[i].ids.rows == (reply->continued ? items[0].ids.rows : end_row);
  }
  if (!matches) {
    return refuse_mismatch(error);
  }
  DK_TRY(append_rejects(answer, reply->rejects_here, reply->n_rejects_here, request, error));
  DK_TRY(append_rejects(answer, reply->rejects, reply->n_rejects, request, error));
  answer->result.rows = items[0].ids.rows;
  return DK_OK;
}

/* Into `result`, whose items are `items`. */
static void move_attributes_and_rejects(dk_answer *answer, dk_result *result, dk_ids *items) {
  dk_arena *arena = dk_owned_arena(result);
  for (size_t i = 0; i < result->count; i++) {
    items[i].attributes = dk_rows_finish(&answer->attributes[i], arena);
  }
  result->reject_count = DK_BUFFER_COUNT(&answer->rejects, dk_rejected_row);
  if (result->reject_count > 0) {
    result->rejects = (const void *)dk_arena_copy(arena, dk_buffer_bytes(&answer->rejects)).data;
  }
  dk_buffer_free(&answer->rejects);
}

static dk_column move_ids(dk_column *ids, dk_arena *arena) {
  dk_column moved = *ids;
  moved.data = dk_arena_copy(arena, dk_bytes_of(ids->data, ids->rows * sizeof(int64_t))).data;
  if (ids->present != nullptr) {
    const size_t size = dk_bitmap_bytes(ids->rows);
    moved.present = dk_arena_copy(arena, dk_bytes_of(ids->present, size)).data;
    memset((uint8_t *)ids->present, 0xff, size);
  }
  ids->rows = 0;
  return moved;
}

dk_result *dk_answer_take_part(dk_answer *answer) {
  dk_result *part = dk_owned_new(sizeof *part);
  dk_arena *arena = dk_owned_arena(part);
  dk_ids *held = (dk_ids *)answer->result.items;
  dk_ids *items = DK_ARENA_NEW(arena, dk_ids, answer->result.count);
  *part = (dk_result){.rows = answer->result.rows, .count = answer->result.count, .items = items};
  for (size_t i = 0; i < part->count; i++) {
    items[i].ids = move_ids(&held[i].ids, arena);
    items[i].attribute_count = held[i].attribute_count;
  }
  dk_rejected_row *rejects = DK_BUFFER_ITEMS(&answer->rejects, dk_rejected_row);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&answer->rejects, dk_rejected_row); i++) {
    rejects[i].message = dk_arena_copy_string(arena, rejects[i].message);
  }
  move_attributes_and_rejects(answer, part, items);
  answer->given_rows += part->rows;
  answer->result.rows = 0;
  return part;
}

size_t dk_answer_attribute_bytes(const dk_answer *answer) {
  size_t bytes = 0;
  for (size_t i = 0; i < answer->result.count; i++) {
    bytes += dk_rows_builder_bytes(&answer->attributes[i]);
  }
  return bytes;
}

void dk_answer_finish(dk_answer *answer) {
  move_attributes_and_rejects(answer, &answer->result, (dk_ids *)answer->result.items);
}
