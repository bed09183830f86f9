#include "ops/command/keys/fact_writer.h"

#include "base/thread.h"
#include "ops/command/file_options.h"
#include "ops/files/digits.h"

constexpr int QUEUED_PARTS = 4;

struct dk_fact_writer {
  const dk_plan *plan;
  const dk_layout *layout;
  dk_csv_block ring[DK_FACT_RING_MAX_BLOCKS];
  size_t ring_blocks; /* that are used */
  dk_result_part queue[QUEUED_PARTS];
  uint64_t blocks_taken;
  uint64_t blocks_handed_over;
  pthread_t thread;
  bool is_running;

  pthread_mutex_t mutex; /* guards the rest, up to the thread's own */
  pthread_cond_t changed;
  uint64_t parts_handed_over;
  uint64_t parts_written;
  uint64_t blocks_written;
  bool is_ending;
  dk_error failure;

  /* The thread's own, while it runs. */
  dk_output *output;
  dk_rejects rejects;
  dk_buffer text;
  dk_buffer scratch;
};

static void put_name(dk_fact_writer *writer, const char *name) {
  dk_buffer_put_byte(&writer->text, writer->layout->dialect.delimiter);
  dk_field_quote(writer->layout->dialect.delimiter, dk_bytes_of_string(name), &writer->text);
}

static void put_header(dk_fact_writer *writer) {
  const dk_plan *plan = writer->plan;
  dk_buffer_put(&writer->text, writer->layout->header);
  for (const dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    put_name(writer, key->output);
    for (size_t i = 0; i < key->request.attribute_count; i++) {
      put_name(writer, key->attribute_outputs[i]);
    }
  }
  dk_buffer_printf(&writer->text, "%s\n", writer->layout->uses_crlf ? "\r" : "");
}

/* Writes at `out` in the text, which may move, and returns their end with `room` after it. */
static uint8_t *put_attributes(dk_fact_writer *writer, const uint8_t *out, size_t room,
                               const dk_ids *item, size_t row) {
  const uint8_t delimiter = writer->layout->dialect.delimiter;
  writer->text.size = (size_t)(out - writer->text.data);
  for (size_t i = 0; i < item->attribute_count; i++) {
    dk_buffer_put_byte(&writer->text, delimiter);
    dk_cell_to_csv(&item->attributes[i], row, delimiter, &writer->scratch, &writer->text);
  }
  return dk_buffer_reserve(&writer->text, room);
}

/* The part's rows from `first` to before `end`. */
static void put_rows(dk_fact_writer *writer, const dk_csv_block *whole, const dk_result_part *part,
                     size_t first, size_t end) {
  const dk_csv_block block = *whole;
  const size_t first_row = part->first_row;
  const dk_ids *items = part->result->items;
  const size_t count = part->result->count;
  const uint8_t delimiter = writer->layout->dialect.delimiter;
  const bool uses_crlf = writer->layout->uses_crlf;
  const size_t added_bytes = (end - first) * (count * (1 + DK_DIGITS_MAX_BYTES) + 2);
  const size_t room = block.text.size + added_bytes + DK_SCAN_PADDING;
  uint8_t *out = dk_buffer_reserve(&writer->text, room);
  for (size_t row = first; row < end; row++) {
    const dk_bytes text = dk_csv_row_text(&block, first_row + row);
    dk_copy_padded(out, text);
    out += text.size;
    for (const dk_ids *item = items; item < items + count; item++) {
      *out++ = delimiter;
      if (!dk_column_is_null(&item->ids, row)) {
        out = dk_write_digits(out, dk_column_integer(&item->ids, row));
      }
      if (item->attribute_count > 0) {
        out = put_attributes(writer, out, room, item, row);
      }
    }
    *out = '\r';
    out += uses_crlf;
    *out++ = '\n';
  }
  writer->text.size = (size_t)(out - writer->text.data);
}

static void put_part(dk_fact_writer *writer, dk_csv_block *block, const dk_result_part *part) {
  size_t first = 0;
  for (size_t i = 0; i < part->result->reject_count; i++) {
    const dk_rejected_row *rejected = &part->result->rejects[i];
    put_rows(writer, block, part, first, rejected->row - 1);
    dk_rejects_add(&writer->rejects, block, part->first_row + rejected->row - 1,
                   dk_arena_copy_string(&block->arena, rejected->message));
    first = rejected->row;
  }
  put_rows(writer, block, part, first, part->result->rows);
}

static dk_status write_part(dk_fact_writer *writer, const dk_result_part *part, dk_error *error) {
  dk_csv_block *block = &writer->ring[writer->blocks_written % writer->ring_blocks];
  if (writer->parts_written == 0 && writer->layout->header.data != nullptr) {
    put_header(writer);
  }
  if (part->result != nullptr) {
    put_part(writer, block, part);
  }
  if (part->is_last) {
    DK_TRY(dk_rejects_write(&writer->rejects, block, error));
  }
  const dk_bytes text = dk_buffer_bytes(&writer->text);
  writer->text.size = 0;
  return dk_output_write(writer->output, text, error);
}

static dk_result_part *await_part(dk_fact_writer *writer) {
  DK_LOCK(&writer->mutex);
  while (writer->parts_written == writer->parts_handed_over && !writer->is_ending) {
    pthread_cond_wait(&writer->changed, &writer->mutex);
  }
  const bool has_part =
      writer->parts_written < writer->parts_handed_over && writer->failure.status == DK_OK;
  return has_part ? &writer->queue[writer->parts_written % QUEUED_PARTS] : nullptr;
}

static void *write_parts(void *argument) {
  dk_fact_writer *writer = argument;
  for (dk_result_part *part = await_part(writer); part != nullptr; part = await_part(writer)) {
    dk_error error;
    const dk_status status = write_part(writer, part, &error);
    dk_release(part->result);
    part->result = nullptr;
    DK_LOCK(&writer->mutex);
    if (status != DK_OK) {
      writer->failure = error;
    }
    writer->parts_written++;
    writer->blocks_written += part->is_last;
    pthread_cond_signal(&writer->changed);
  }
  return nullptr;
}

dk_status dk_fact_writer_open(const dk_plan *plan, size_t ring_blocks, dk_fact_writer **writer,
                              dk_error *error) {
  dk_fact_writer *self = *writer = dk_allocate(1, sizeof *self);
  self->plan = plan;
  self->ring_blocks = ring_blocks;
  self->layout = dk_csv_layout(plan->file);
  pthread_mutex_init(&self->mutex, nullptr);
  pthread_cond_init(&self->changed, nullptr);
  DK_TRY(dk_output_open(dk_output_path, 0666, &self->output, error));
  DK_TRY(dk_rejects_open(&self->rejects, dk_command_rejects_path(), error));
  self->thread = dk_thread_start("fact-writer", write_parts, self);
  self->is_running = true;
  return DK_OK;
}

static dk_status check_failure(const dk_fact_writer *writer, dk_error *error) {
  if (writer->failure.status != DK_OK) {
    *error = writer->failure;
  }
  return writer->failure.status;
}

dk_status dk_fact_writer_take(dk_fact_writer *writer, dk_csv_block **block, dk_error *error) {
  DK_LOCK(&writer->mutex);
  while (writer->blocks_taken == writer->blocks_written + writer->ring_blocks &&
         writer->failure.status == DK_OK) {
    pthread_cond_wait(&writer->changed, &writer->mutex);
  }
  DK_TRY(check_failure(writer, error));
  *block = &writer->ring[writer->blocks_taken++ % writer->ring_blocks];
  return DK_OK;
}

const dk_csv_block *dk_fact_writer_oldest(const dk_fact_writer *writer) {
  return &writer->ring[writer->blocks_handed_over % writer->ring_blocks];
}

/* With the mutex. False if the writer has failed, and so has stopped. */
static bool await_queue(dk_fact_writer *writer, uint64_t most_parts) {
  while (writer->parts_handed_over - writer->parts_written > most_parts &&
         writer->failure.status == DK_OK) {
    pthread_cond_wait(&writer->changed, &writer->mutex);
  }
  return writer->failure.status == DK_OK;
}

void dk_fact_writer_hand_over(dk_fact_writer *writer, dk_result_part part) {
  dk_csv_block *block = &writer->ring[writer->blocks_handed_over % writer->ring_blocks];
  writer->blocks_handed_over += part.is_last;
  DK_LOCK(&writer->mutex);
  if (!await_queue(writer, QUEUED_PARTS - 1)) {
    dk_release(part.result);
    return;
  }
  writer->queue[writer->parts_handed_over++ % QUEUED_PARTS] = part;
  pthread_cond_signal(&writer->changed);
  if (part.is_last && dk_csv_block_is_large(block) && await_queue(writer, 0)) {
    dk_csv_block_free(block);
  }
}

static void finish_writing(dk_fact_writer *writer) {
  if (writer->is_running) {
    pthread_mutex_lock(&writer->mutex);
    writer->is_ending = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->mutex);
    pthread_join(writer->thread, nullptr);
    writer->is_running = false;
  }
}

dk_status dk_fact_writer_commit(dk_fact_writer *writer, uint64_t *rejected_rows, dk_error *error) {
  finish_writing(writer);
  DK_TRY(check_failure(writer, error));
  *rejected_rows = writer->rejects.count;
  DK_TRY(dk_rejects_commit(&writer->rejects, error));
  return dk_output_commit(writer->output, error);
}

void dk_fact_writer_close(dk_fact_writer **writer) {
  dk_fact_writer *self = *writer;
  if (self == nullptr) {
    return;
  }
  finish_writing(self);
  for (size_t i = 0; i < self->ring_blocks; i++) {
    dk_csv_block_free(&self->ring[i]);
  }
  for (size_t i = 0; i < QUEUED_PARTS; i++) {
    dk_release(self->queue[i].result);
  }
  dk_output_close(&self->output);
  dk_rejects_close(&self->rejects);
  dk_buffer_free(&self->text);
  dk_buffer_free(&self->scratch);
  pthread_cond_destroy(&self->changed);
  pthread_mutex_destroy(&self->mutex);
  free(self);
  *writer = nullptr;
}
