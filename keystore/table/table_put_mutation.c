/* Puts rows or cells, with their index entries.
 *
 *   payload   as editor.h starts it, a dk_put_mode in a byte, the rows
 *   answer    how many had a value, as far as that was read */
#include "keystore/table/column_names.h"
#include "keystore/table/editor.h"
#include "keystore/table/indexer.h"
#include "keystore/table/put_encoder.h"
#include "keystore/table/writes.h"

typedef struct {
  dk_editor *editor;
  dk_indexer *indexer; /* NULL if the table has no index */
  dk_column_names *names;
  int64_t replaced;
  bool counts_dropped;
} putting;

static dk_status reindex(putting *put, const dk_cell *cell, const dk_value *old) {
  dk_mutation *mutation = put->editor->mutation;
  dk_batch *batch = &mutation->transaction.batch;
  if (old->present) {
    if (dk_bytes_equal(old->bytes, cell->value)) {
      return DK_OK;
    }
    dk_cell replaced = *cell;
    replaced.value = old->bytes;
    DK_TRY(
        dk_indexer_visit(put->indexer, &replaced, dk_index_remove_entry, batch, mutation->error));
  }
  return dk_indexer_visit(put->indexer, cell, dk_index_add_entry, batch, mutation->error);
}

static dk_status put_cell(putting *put, const dk_cell *cell, bool counts) {
  dk_value old = {};
  DK_TRY(put->editor->reads ? dk_editor_newest(put->editor, cell, &old) : DK_OK);
  DK_TRY(put->indexer == nullptr ? DK_OK : reindex(put, cell, &old));
  const uint64_t dropped_before = put->editor->dropped;
  DK_TRY(dk_editor_put(put->editor, *cell));
  const bool counted_as_dropped = put->counts_dropped && put->editor->dropped > dropped_before;
  put->replaced += counts && old.present && !counted_as_dropped;
  return DK_OK;
}

static dk_status put_mapped_row(putting *put, dk_reader *payload) {
  const dk_table *table = put->editor->table;
  const dk_bytes row = dk_read_sized(payload);
  for (size_t i = 0; i < table->cell_count; i++) {
    dk_cell cell = dk_table_cell(table, row, table->cells[i].family, i);
    cell.time_micros = DK_CELL_NEWEST;
    cell.value = dk_read_sized(payload);
    DK_TRY(put_cell(put, &cell, i == 0));
  }
  return DK_OK;
}

static dk_status put_plain_cell(putting *put, dk_reader *payload) {
  const dk_target target = dk_target_decode(payload, put->editor->table);
  dk_cell cell = dk_table_cell(put->editor->table, target.row, target.family, 0);
  cell.time_micros = target.time_micros;
  cell.value = dk_read_sized(payload);
  DK_TRY(dk_column_names_add(put->names, put->editor->mutation, target.column_name, &cell.column));
  return put_cell(put, &cell, true);
}

/* What is stored with each step. */
typedef struct {
  uint64_t rows;
  uint64_t payload_bytes_left;
  int64_t replaced;
  uint64_t dropped;
} progress;

static dk_status put_rows(putting *put) {
  dk_editor *editor = put->editor;
  dk_mutation *mutation = editor->mutation;
  dk_reader *payload = &mutation->payload;
  progress done = {};
  if (mutation->progress.size > 0) {
    dk_reader reader = dk_reader_of(mutation->progress);
    dk_read_into(&reader, &done, sizeof done);
    dk_read_bytes(payload, payload->rest.size - done.payload_bytes_left);
    put->replaced = done.replaced;
    editor->dropped = done.dropped;
  }
  for (size_t row = done.rows; row < editor->rows; row++) {
    if (dk_editor_bytes(editor) > mutation->step_bytes) {
      done = (progress){row, payload->rest.size, put->replaced, editor->dropped};
      DK_TRY(dk_editor_commit_step(editor, dk_bytes_of(&done, sizeof done)));
    }
    DK_TRY(dk_table_is_mapped(editor->table) ? put_mapped_row(put, payload)
                                             : put_plain_cell(put, payload));
  }
  return DK_OK;
}

dk_status dk_table_put_apply(dk_mutation *mutation, bool counts_dropped) {
  DK_AUTO_EDITOR editor;
  DK_TRY(dk_editor_open(&editor, mutation));
  const dk_table *table = editor.table;
  DK_AUTO_INDEXER indexer = {mutation->keystore->db, editor.entry_number, table};
  DK_AUTO_COLUMN_NAMES names = {mutation->keystore->db, editor.entry_number};
  putting put = {&editor, dk_table_has_index(table) ? &indexer : nullptr, &names,
                 .counts_dropped = counts_dropped};
  const uint8_t mode = dk_read_byte(&mutation->payload);
  editor.reads = (mode != DK_PUT_BLIND || put.indexer != nullptr) && !table->force_unique;
  editor.in_order = mode == DK_PUT_READING_IN_ORDER;
  DK_TRY(put_rows(&put));
  dk_buffer_put_signed(mutation->answer, put.replaced);
  if (counts_dropped) {
    dk_buffer_put_signed(mutation->answer, (int64_t)editor.dropped);
  }
  return dk_mutation_check_payload(mutation);
}

static dk_status apply(dk_mutation *mutation) {
  return dk_table_put_apply(mutation, false);
}

const dk_mutation_type dk_table_put_mutation = {.name = "table_put", .apply = apply};

dk_status dk_table_put_encoded(dk_keystore *keystore, const dk_entry *entry,
                               const dk_encoded_rows *rows, dk_bytes request_id,
                               dk_put_counts counts, dk_error *error) {
  DK_TRY(dk_editor_check_clock(keystore, dk_table_of(entry), error));
  DK_AUTO_BUFFER payload = {};
  dk_editor_start_payload(&payload, entry, rows->count);
  dk_buffer_put_byte(&payload, (uint8_t)rows->mode);
  dk_buffer_put(&payload, rows->bytes);
  const bool counts_dropped = counts.dropped != nullptr;
  const dk_mutation_type *type =
      counts_dropped ? &dk_table_put_counted_mutation : &dk_table_put_mutation;
  auto const submit = rows->in_steps ? dk_mutation_submit_in_steps : dk_mutation_submit;
  DK_AUTO_BUFFER answer = {};
  DK_TRY(submit(keystore, type, dk_buffer_bytes(&payload), request_id, &answer, error));
  int64_t answers[2] = {};
  DK_TRY(dk_editor_read_answer(&payload, &answer, answers, counts_dropped ? 2 : 1, error));
  if (counts_dropped) {
    *counts.dropped = (uint64_t)answers[1];
  }
  if (counts.replaced != nullptr) {
    *counts.replaced = (uint64_t)answers[0];
  }
  return DK_OK;
}

dk_status dk_table_put(dk_keystore *keystore, const dk_entry *entry, const dk_table_input *input,
                       dk_put_counts counts, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  DK_AUTO_PUT_ENCODER encoder;
  DK_TRY(dk_put_encoder_open(&encoder, dk_table_of(entry), input, &arena, error));
  const size_t count = dk_table_input_rows(input);
  DK_AUTO_BUFFER encoded = {};
  /* Past the limit it is refused, so there is no need to go on. */
  for (size_t row = 0, key_end = 0; row < count && encoded.size <= DK_MUTATION_MAX_BYTES; row++) {
    DK_TRY(dk_put_encoder_add(&encoder, row, &encoded, &key_end, error));
  }
  const dk_encoded_rows rows = {count, dk_buffer_bytes(&encoded),
                                counts.replaced != nullptr || encoder.has_times ? DK_PUT_READING
                                                                                : DK_PUT_BLIND};
  return dk_table_put_encoded(keystore, entry, &rows, input->request_id, counts, error);
}
