#include "keystore/dimension/keying.h"

#include "base/sort.h"
#include "keystore/dimension/members.h"

static dk_status read_rows(const dk_key_request *request, dk_key_batch *batch, dk_arena *arena,
                           dk_buffer *rejects, dk_error *error) {
  const dk_dimension *definition = dk_batch_definition(batch);
  DK_TRY(dk_keys_canonicalize(&definition->key, batch->parts, batch->part_count,
                              &request->text_options, arena, batch->keys, rejects, error));
  return batch->facts == nullptr
             ? DK_OK
             : dk_facts_read(batch->facts, dk_batch_name(batch), definition, batch->keys,
                             request->rows, &request->text_options, arena, rejects, error);
}

static dk_status canonicalize(const dk_key_request *request, dk_key_batch *batch, dk_arena *arena,
                              dk_buffer *rejects, dk_error *error) {
  batch->keys = dk_arena_take(arena, request->rows * sizeof *batch->keys);
  const size_t earlier = DK_BUFFER_COUNT(rejects, dk_reject);
  if (read_rows(request, batch, arena, request->allow_rejects ? rejects : nullptr, error) !=
      DK_OK) {
    return dk_dimension_blame(dk_batch_name(batch), error);
  }
  for (size_t i = earlier; i < DK_BUFFER_COUNT(rejects, dk_reject); i++) {
    dk_reject *reject = &DK_BUFFER_ITEMS(rejects, dk_reject)[i];
    dk_error cause;
    dk_error_set(&cause, reject->status, "%s", reject->message);
    (void)dk_dimension_blame(dk_batch_name(batch), &cause);
    reject->message = dk_arena_copy_string(arena, cause.message);
  }
  return DK_OK;
}

/* Keeps the first cause for each row, and takes the row out of every batch. */
static void set_aside(dk_key_request *request, const dk_buffer *rejects, dk_arena *arena) {
  const dk_reject *all = DK_BUFFER_ITEMS(rejects, dk_reject);
  const size_t count = DK_BUFFER_COUNT(rejects, dk_reject);
  dk_sort_item *order = DK_ARENA_NEW(arena, dk_sort_item, count);
  for (size_t i = 0; i < count; i++) {
    order[i] = (dk_sort_item){all[i].row, i};
  }
  dk_sort(order, count);
  dk_reject *kept = DK_ARENA_NEW(arena, dk_reject, count);
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || order[i].key != order[i - 1].key) {
      kept[request->reject_count++] = all[order[i].payload];
    }
    for (size_t batch = 0; batch < request->batch_count; batch++) {
      request->batches[batch].keys[order[i].key] = (dk_bytes){};
    }
  }
  request->rejects = kept;
}

static void count_the_rest(const dk_key_request *request, dk_key_batch *batch) {
  const int64_t unknown_id = dk_batch_definition(batch)->unknown_id;
  size_t keyless = 0;
  for (size_t row = 0; row < request->rows; row++) {
    if (batch->keys[row].data == nullptr) {
      batch->ids[row] = unknown_id;
      keyless++;
    }
  }
  for (size_t i = 0; i < request->reject_count; i++) {
    batch->ids[request->rejects[i].row] = DK_NO_ID;
  }
  batch->null_keys = keyless - request->reject_count;
  batch->missing = request->rows - batch->found - keyless;
}

static dk_status find(dk_keystore *keystore, const dk_key_request *request, dk_key_batch *batch,
                      dk_error *error) {
  batch->missing = 0;
  if (batch->facts != nullptr) {
    batch->facts->begun_at_commit = dk_committer_durable(keystore->committer);
  }
  if (batch->dimension == nullptr) {
    for (size_t row = 0; row < request->rows; row++) {
      batch->ids[row] = DK_NO_ID;
    }
  } else if (dk_members_find(keystore, batch->dimension, batch->keys, request->rows,
                             DK_VIEW_DURABLE, batch->ids, &batch->found, error) != DK_OK) {
    return dk_dimension_blame(dk_batch_name(batch), error);
  }
  if (batch->found < request->rows) {
    count_the_rest(request, batch);
  }
  return DK_OK;
}

dk_status dk_keying_look_again(dk_keystore *keystore, dk_key_request *request, dk_error *error) {
  for (size_t i = 0; i < request->batch_count; i++) {
    DK_TRY(find(keystore, request, &request->batches[i], error));
  }
  return DK_OK;
}

dk_status dk_keying_look_up(dk_keystore *keystore, dk_key_request *request, dk_arena *arena,
                            dk_error *error) {
  DK_AUTO_BUFFER rejects = {};
  for (size_t i = 0; i < request->batch_count; i++) {
    DK_TRY(canonicalize(request, &request->batches[i], arena, &rejects, error));
  }
  if (rejects.size > 0) {
    set_aside(request, &rejects, arena);
  }
  for (size_t i = 0; i < request->batch_count; i++) {
    dk_key_batch *batch = &request->batches[i];
    batch->ids = dk_arena_take(arena, request->rows * sizeof *batch->ids);
    DK_TRY(find(keystore, request, batch, error));
  }
  return DK_OK;
}

void dk_keying_count(const dk_key_request *request) {
  for (size_t i = 0; i < request->batch_count; i++) {
    const dk_key_batch *batch = &request->batches[i];
    dk_members *members = dk_members_of(batch->dimension);
    members->lookups += batch->found + batch->created + batch->missing;
    members->hits += batch->found;
  }
}
