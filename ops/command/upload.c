#include "ops/command/upload.h"

#include "ops/command/file_options.h"

typedef struct {
  dk_upload *upload;
  dk_arena *arena;
  void *reply_out;
} attempt;

static dk_status send_file(void *context, dk_exchange *exchange, dk_error *error) {
  const attempt *call = context;
  dk_upload *upload = call->upload;
  DK_TRY(dk_csv_rewind(upload->file, error));
  upload->bad_rows = 0;
  DK_AUTO_CSV_BLOCK block = {};
  DK_AUTO_ARENA arena = {};
  for (bool is_first = true; !block.is_last; is_first = false) {
    DK_TRY(dk_csv_read(upload->file, &block, error));
    upload->bad_rows += DK_BUFFER_COUNT(&block.bad_rows, dk_bad_row);
    dk_arena_reset(&arena);
    const void *request = upload->make_request(upload->context, &block, is_first, &arena);
    DK_TRY(dk_exchange_send(exchange, request, error));
    dk_command_show_reading(upload->activity, upload->file, block.rows_before + block.row_count);
  }
  return dk_exchange_finish(exchange, call->arena, call->reply_out, error);
}

dk_status dk_upload_file(dk_invocation *invocation, dk_upload *upload, void *reply_out) {
  dk_client *client = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  attempt call = {upload, invocation->arena, reply_out};
  if (dk_client_exchange(client, upload->rpc, send_file, &call, invocation->error) != DK_OK) {
    return dk_csv_blame(upload->file, invocation->error);
  }
  return DK_OK;
}

static int compare_rows(const void *a, const void *b) {
  const uint64_t first = (*(Dimkey__V1__Error *const *)a)->row;
  const uint64_t second = (*(Dimkey__V1__Error *const *)b)->row;
  return (first > second) - (first < second);
}

dk_status dk_upload_write_rejects(const dk_upload *upload, Dimkey__V1__Error **refused,
                                  size_t count, dk_rejects *rejects, dk_error *error) {
  if (count > 0) {
    qsort(refused, count, sizeof *refused, compare_rows);
  }
  DK_TRY(dk_csv_rewind(upload->file, error));
  DK_AUTO_CSV_BLOCK block = {};
  size_t next = 0;
  while (!block.is_last && rejects->count < upload->bad_rows + count) {
    DK_TRY(dk_csv_read(upload->file, &block, error));
    for (; next < count && refused[next]->row - 1 - block.rows_before < block.row_count; next++) {
      dk_rejects_add(rejects, &block, refused[next]->row - 1 - block.rows_before,
                     refused[next]->message);
    }
    DK_TRY(dk_rejects_write(rejects, &block, error));
  }
  return dk_rejects_commit(rejects, error);
}
