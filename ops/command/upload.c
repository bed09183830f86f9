#include "ops/command/upload.h"

#include "ops/command/file_options.h"
#include "proto/limits.h"

typedef struct {
  dk_upload *upload;
  dk_arena *arena;
  void *reply_out;
} attempt;

/* The block's rows from `first` on that make one message, as a block that borrows from it. */
static dk_csv_block rows_of_message(const dk_csv_block *block, size_t first) {
  const size_t offset_bytes = block->column_count * sizeof(uint32_t);
  size_t end = first;
  for (size_t bytes = 0; end < block->row_count; end++) {
    bytes += dk_csv_row_text(block, end).size + offset_bytes;
    if (bytes > DK_UPLOAD_TARGET_BYTES && end > first) {
      break;
    }
  }
  dk_csv_block part = *block;
  part.row_count = end - first;
  part.rows_before += first;
  part.is_last = block->is_last && end == block->row_count;
  if (first > 0) {
    part.rows.data += first * sizeof(dk_csv_row);
  }
  part.rows.size = part.row_count * sizeof(dk_csv_row);
  return part;
}

static dk_status send_block(const dk_upload *upload, const dk_csv_block *block, bool is_first,
                            dk_exchange *exchange, dk_arena *arena, dk_error *error) {
  size_t sent = 0;
  do {
    const dk_csv_block part = rows_of_message(block, sent);
    dk_arena_reset(arena);
    const void *request =
        upload->make_request(upload->context, &part, is_first && sent == 0, arena);
    DK_TRY(dk_exchange_send(exchange, request, error));
    sent += part.row_count;
  } while (sent < block->row_count);
  return DK_OK;
}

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
    DK_TRY(send_block(upload, &block, is_first, exchange, &arena, error));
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
