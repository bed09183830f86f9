/* Ids back to keys. The server answers as many as fit in a message, and is asked again. */
#include "clients/c/client.h"
#include "clients/c/columns.h"
#include "clients/c/owned.h"

constexpr int IDS_PER_REQUEST = 65536;

typedef struct {
  dk_client *client;
  const char *dimension;
  dk_rows_builder parts;
  uint8_t *states;
  size_t rows; /* answered so far */
} reversal;

static dk_status ask(reversal *work, const dk_column *ids, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_uuid pinned = dk_client_pinned(work->client, work->dimension);
  Dimkey__V1__ReverseRequest request = DIMKEY__V1__REVERSE_REQUEST__INIT;
  request.dimension = (char *)work->dimension;
  request.dimension_id = pinned.text;
  request.ids = dk_column_to_wire(ids, false, &arena);
  const Dimkey__V1__ReverseReply *reply = nullptr;
  DK_TRY(dk_client_call(work->client, DK_RPC(keys, Reverse), &request, &arena, &reply, error));
  DK_TRY(dk_client_pin(work->client, work->dimension, reply->dimension_id, error));

  dk_column *parts = nullptr;
  DK_TRY(dk_columns_from_wire(reply->parts, reply->n_parts, &arena, &parts, error));
  const size_t rows = reply->states.len;
  DK_TRY(dk_rows_append(&work->parts, parts, reply->n_parts, error));
  if (parts[0].rows != rows || rows > ids->rows || (rows == 0 && ids->rows > 0)) {
    return dk_fail(error, DK_IO, "the server's keys do not match the ids asked for");
  }
  if (rows > 0) {
    memcpy(work->states + work->rows, reply->states.data, rows);
  }
  work->rows += rows;
  return DK_OK;
}

static dk_status ask_all(reversal *work, const int64_t *ids, size_t count, dk_error *error) {
  DK_TRY(dk_check_fork(error));
  size_t step = IDS_PER_REQUEST;
  do {
    const size_t before = work->rows;
    const dk_column next = {
        .type = DK_INT64, .rows = DK_MIN(count - before, step), .data = ids + before};
    DK_TRY(ask(work, &next, error));
    /* Long keys fill a reply early: do not keep sending ids that will not be answered. */
    step = DK_MIN(2 * (work->rows - before), IDS_PER_REQUEST);
  } while (work->rows < count);
  return DK_OK;
}

dk_status dk_client_reverse(dk_client *client, const char *dimension, const int64_t *ids,
                            size_t count, dk_reverse_result **result, dk_error *error) {
  dk_reverse_result *made = dk_owned_new(sizeof *made);
  dk_arena *arena = dk_owned_arena(made);
  reversal work = {.client = client, .dimension = dimension, .states = dk_arena_take(arena, count)};
  const dk_status status = ask_all(&work, ids, count, error);
  *made = (dk_reverse_result){.rows = count, .part_count = work.parts.count, .states = work.states};
  made->parts = dk_rows_finish(&work.parts, arena);
  return dk_owned_hand_over(status, made, result);
}
