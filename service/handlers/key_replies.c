#include "service/handlers/key_replies.h"

#include "keystore/history/columns.h"
#include "service/handlers/inputs.h"

/* Rows whose attributes are fetched together, and what those of all batches may take. */
constexpr size_t SLICE_ROWS = 256;
constexpr size_t SLICE_BYTES = DK_MIB;

/* One request's reply, while it is made. */
typedef struct {
  dk_key_replies *replies;
  const Dimkey__V1__KeyRequest *message;
  dk_key_request *request;
  dk_rows_builder attributes; /* of all batches, one after another, since `first_row` */
  size_t first_row;
  size_t first_reject;   /* the first that is not before that row */
  dk_fact_slice *slices; /* for each batch */
} replying;

static void free_replying(replying *work) {
  dk_rows_builder_free(&work->attributes);
  for (size_t i = 0; i < work->request->batch_count; i++) {
    dk_arena_free(&work->slices[i].arena);
    free(work->slices[i].versions);
  }
  free(work->slices);
}

static size_t wanted_count(const dk_key_batch *batch) {
  return batch->facts != nullptr ? batch->facts->wanted_count : 0;
}

static dk_status fail_on_first_miss(const dk_key_request *request, dk_error *error) {
  for (size_t row = 0; row < request->rows; row++) {
    for (size_t i = 0; i < request->batch_count; i++) {
      const dk_key_batch *batch = &request->batches[i];
      if (dk_batch_misses(batch, row)) {
        DK_AUTO_BUFFER key = {};
        dk_key_format(&dk_batch_definition(batch)->key, batch->keys[row], &key);
        dk_error_set(error, DK_NOT_FOUND, "dimension %s: the key %s is not known",
                     dk_batch_name(batch), dk_buffer_string(&key));
        error->row = row + 1;
        return DK_NOT_FOUND;
      }
    }
  }
  return DK_OK;
}

/* Leaves 0 where there is no id. */
static const uint8_t *mark_absent(const replying *work, dk_key_batch *batch, size_t end,
                                  dk_arena *arena) {
  const bool miss_is_unknown = work->message->on_miss == DIMKEY__V1__ON_MISS__ON_MISS_UNKNOWN;
  uint8_t *present = DK_ARENA_NEW(arena, uint8_t, dk_bitmap_bytes(end - work->first_row));
  for (size_t row = work->first_row; row < end; row++) {
    if (miss_is_unknown && dk_batch_misses(batch, row)) {
      batch->ids[row] = dk_batch_definition(batch)->unknown_id;
    }
    if (batch->ids[row] == DK_NO_ID) {
      batch->ids[row] = 0;
    } else {
      dk_bit_set(present, row - work->first_row);
    }
  }
  return present;
}

static void put_counts(const dk_key_batch *batch, Dimkey__V1__KeyResult *result) {
  result->found = (uint32_t)batch->found;
  result->created = (uint32_t)batch->created;
  result->missing = (uint32_t)batch->missing;
  result->null_keys = (uint32_t)batch->null_keys;
  if (batch->facts != nullptr) {
    result->early = (uint32_t)batch->facts->fits[DK_FIT_EARLY];
    result->after_end = (uint32_t)batch->facts->fits[DK_FIT_AFTER_END];
    result->inferred = (uint32_t)batch->facts->fits[DK_FIT_INFERRED];
  }
}

static Dimkey__V1__KeyResult *result_to_wire(const replying *work, size_t position, size_t end,
                                             const dk_column *attributes, dk_arena *arena) {
  dk_key_batch *batch = &work->request->batches[position];
  dk_column ids = {DK_INT64, end - work->first_row, batch->ids + work->first_row};
  if (batch->missing + work->request->reject_count > 0) {
    ids.present = mark_absent(work, batch, end, arena);
  }
  const bool plain = dk_column_is_plain(work->message->batches[position]->parts[0]);
  Dimkey__V1__KeyResult *result = DK_MESSAGE_NEW(arena, key_result);
  result->ids = dk_column_to_wire(&ids, plain, arena);
  result->dimension_id = dk_arena_copy_string(arena, batch->dimension->id.text);
  result->n_attributes = wanted_count(batch);
  if (result->n_attributes > 0) {
    result->attributes = dk_columns_to_wire(attributes, result->n_attributes, plain, arena);
  }
  if (end == work->request->rows) {
    put_counts(batch, result);
  }
  return result;
}

static size_t count_rejects_before(const replying *work, size_t end) {
  const dk_key_request *request = work->request;
  size_t next = work->first_reject;
  while (next < request->reject_count && request->rejects[next].row < end) {
    next++;
  }
  return next - work->first_reject;
}

/* Of the rows from `first_row` up to `end`. */
static Dimkey__V1__KeyReply *reply_to_wire(const replying *work, size_t end,
                                           const dk_column *attributes, dk_arena *arena) {
  const dk_key_request *request = work->request;
  Dimkey__V1__KeyReply *reply = DK_MESSAGE_NEW(arena, key_reply);
  reply->store = work->replies->store;
  reply->n_results = request->batch_count;
  reply->results = DK_ARENA_NEW(arena, Dimkey__V1__KeyResult *, request->batch_count);
  for (size_t i = 0, column = 0; i < request->batch_count; i++) {
    reply->results[i] =
        result_to_wire(work, i, end, attributes == nullptr ? nullptr : attributes + column, arena);
    column += wanted_count(&request->batches[i]);
  }
  reply->continued = end < request->rows;
  reply->n_rejects = reply->continued ? 0 : request->reject_count;
  reply->rejects = dk_rejects_to_wire(request->rejects, reply->n_rejects, arena);
  reply->n_rejects_here = reply->continued ? count_rejects_before(work, end) : 0;
  if (reply->n_rejects_here > 0) {
    reply->rejects_here =
        dk_rejects_to_wire(request->rejects + work->first_reject, reply->n_rejects_here, arena);
  }
  return reply;
}

static void add_waiting(dk_key_replies *replies, Dimkey__V1__KeyReply *reply) {
  *DK_BUFFER_PUSH(&replies->waiting, Dimkey__V1__KeyReply *) = reply;
}

static dk_status send_rows_up_to(replying *work, size_t end) {
  DK_AUTO_ARENA arena = {};
  DK_TRY(dk_key_replies_send(work->replies));
  add_waiting(work->replies,
              reply_to_wire(work, end, dk_rows_builder_view(&work->attributes, &arena), &arena));
  DK_TRY(dk_key_replies_send(work->replies));
  dk_rows_builder_clear(&work->attributes);
  work->first_reject += count_rejects_before(work, end);
  work->first_row = end;
  return DK_OK;
}

/* Before a row is added. */
static dk_status make_room(replying *work, size_t row) {
  const size_t bytes = dk_rows_builder_bytes(&work->attributes);
  if (work->replies->is_stream) {
    const size_t id_bytes = (row - work->first_row) * work->request->batch_count * sizeof(int64_t);
    return bytes + id_bytes < DK_MESSAGE_TARGET_BYTES ? DK_OK : send_rows_up_to(work, row);
  }
  return bytes < DK_MESSAGE_MAX_BYTES
             ? DK_OK
             : dk_fail(work->replies->call->error, DK_TOO_LARGE,
                       "the attributes take more than %zu MiB: use a stream, or send fewer rows",
                       DK_MESSAGE_MAX_BYTES / DK_MIB);
}

static dk_status resolve(replying *work, dk_key_batch *batch, dk_fact_slice *slice) {
  dk_call *call = work->replies->call;
  return dk_facts_resolve(batch->facts, call->keystore, batch->dimension, batch->keys, batch->ids,
                          slice, call->error) == DK_OK
             ? DK_OK
             : dk_dimension_blame(batch->dimension->name, call->error);
}

/* For a batch that wants no attributes. */
static dk_status resolve_all(replying *work, dk_key_batch *batch, dk_fact_slice *slice) {
  slice->count = work->request->rows;
  DK_TRY(resolve(work, batch, slice));
  dk_arena_free(&slice->arena);
  return DK_OK;
}

/* After wide members, slices grow back step by step, since one that proves too large is wasted. */
static dk_status resolve_next(replying *work, dk_key_batch *batch, dk_fact_slice *slice) {
  slice->first += slice->count;
  if (slice->count == 0) {
    slice->count = SLICE_ROWS;
  } else if (2 * slice->arena.used_bytes < slice->most_bytes) {
    slice->count = DK_MIN(2 * slice->count, SLICE_ROWS);
  }
  slice->count = DK_MIN(slice->count, work->request->rows - slice->first);
  return resolve(work, batch, slice);
}

static dk_status add_row(replying *work, size_t row) {
  dk_column_builder *builders = work->attributes.columns;
  for (size_t i = 0; i < work->request->batch_count; i++) {
    dk_key_batch *batch = &work->request->batches[i];
    dk_fact_slice *slice = &work->slices[i];
    if (wanted_count(batch) == 0) {
      continue;
    }
    if (row == slice->first + slice->count) {
      DK_TRY(resolve_next(work, batch, slice));
    }
    const dk_version_row *version = &slice->versions[row - slice->first];
    DK_TRY(dk_columns_add_version(batch->dimension, batch->facts->sources, wanted_count(batch),
                                  version->id == DK_NO_ID ? nullptr : version, builders,
                                  work->replies->call->error));
    builders += wanted_count(batch);
  }
  return DK_OK;
}

static dk_status reply_with_attributes(replying *work) {
  const size_t rows = work->request->rows;
  for (size_t row = 0; row < rows; row++) {
    DK_TRY(make_room(work, row));
    DK_TRY(add_row(work, row));
  }
  if (work->replies->is_stream) {
    return send_rows_up_to(work, rows);
  }
  dk_arena *arena = work->replies->call->arena;
  dk_column *columns = DK_ARENA_NEW(arena, dk_column, work->attributes.count);
  for (size_t i = 0; i < work->attributes.count; i++) {
    columns[i] = dk_column_builder_copy(&work->attributes.columns[i], arena);
  }
  add_waiting(work->replies, reply_to_wire(work, rows, columns, arena));
  return DK_OK;
}

static void prepare_attributes(replying *work, const dk_key_batch *batch, dk_fact_slice *slice) {
  slice->versions = dk_reallocate(nullptr, SLICE_ROWS * sizeof *slice->versions);
  slice->most_bytes = SLICE_BYTES / work->request->batch_count;
  for (size_t i = 0; i < wanted_count(batch); i++) {
    const dk_field field = dk_column_field(
        batch->dimension->name, &dk_batch_definition(batch)->attributes, batch->facts->sources[i]);
    dk_rows_builder_add_column(&work->attributes, field.type);
  }
}

dk_status dk_key_replies_add(dk_key_replies *replies, const Dimkey__V1__KeyRequest *message,
                             dk_key_request *request) {
  if (message->on_miss == DIMKEY__V1__ON_MISS__ON_MISS_FAIL) {
    DK_TRY(fail_on_first_miss(request, replies->call->error));
  }
  replies->store = replies->store != nullptr ? replies->store : dk_identity_to_wire(replies->call);
  DK_CLEANUP(free_replying) replying work = {replies, message, request};
  work.slices = dk_allocate(request->batch_count, sizeof *work.slices);
  for (size_t i = 0; i < request->batch_count; i++) {
    dk_key_batch *batch = &request->batches[i];
    if (wanted_count(batch) > 0) {
      prepare_attributes(&work, batch, &work.slices[i]);
    } else if (batch->facts != nullptr) {
      DK_TRY(resolve_all(&work, batch, &work.slices[i]));
    }
  }
  if (work.attributes.count > 0) {
    return reply_with_attributes(&work);
  }
  add_waiting(replies, reply_to_wire(&work, request->rows, nullptr, replies->call->arena));
  return DK_OK;
}

dk_status dk_key_replies_send(dk_key_replies *replies) {
  Dimkey__V1__KeyReplies message = DIMKEY__V1__KEY_REPLIES__INIT;
  message.replies = DK_BUFFER_ITEMS(&replies->waiting, Dimkey__V1__KeyReply *);
  message.n_replies = DK_BUFFER_COUNT(&replies->waiting, Dimkey__V1__KeyReply *);
  replies->waiting.size = 0;
  return message.n_replies > 0 ? dk_call_send(replies->call, &message) : DK_OK;
}

void dk_key_replies_free(dk_key_replies *replies) {
  dk_buffer_free(&replies->waiting);
}
