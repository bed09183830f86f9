/* Removes rows, families, columns or versions, with their index entries.
 *
 *   payload   as editor.h starts it, then a dk_target for each row
 *   answer    how many rows of a mapped table went, or how many versions of another */
#include "keystore/table/column_names.h"
#include "keystore/table/editor.h"
#include "keystore/table/indexer.h"
#include "keystore/table/writes.h"

typedef struct {
  dk_editor *editor;
  dk_indexer *indexer;
  dk_column_names *names;
  dk_version_counter versions;
  dk_bytes_map removed; /* since targets may overlap */
  int64_t count;
} deletion;

static dk_status remove_record(deletion *work, const dk_cursor *cursor, const dk_cell *cell) {
  dk_mutation *mutation = work->editor->mutation;
  void **removed = dk_bytes_map_at(&work->removed, cursor->key);
  if (*removed != nullptr) {
    return DK_OK;
  }
  *removed = work;
  dk_batch_delete(&mutation->transaction.batch, cursor->key);
  if (!dk_table_is_mapped(work->editor->table)) {
    work->count++;
  } else if (dk_version_rank(&work->versions, cell) == 0) {
    work->count += cell->column == 0;
    return dk_indexer_visit(work->indexer, cell, dk_index_remove_entry,
                            &mutation->transaction.batch, mutation->error);
  }
  return DK_OK;
}

static dk_status remove_target(deletion *work, const dk_target *target) {
  dk_editor *editor = work->editor;
  dk_error *error = editor->mutation->error;
  dk_cell cell = {target->row, target->family};
  if (target->depth >= DK_CELL_COLUMN) {
    bool known = false;
    DK_TRY(dk_column_names_find(work->names, target->column_name, &cell.column, &known, error));
    if (!known) {
      return DK_OK;
    }
  }
  dk_cursor *cursor = &editor->cursor;
  dk_cell_seek(cursor, editor->entry_number, &cell, DK_MIN(target->depth, DK_CELL_COLUMN),
               &editor->key);
  for (; cursor->valid; dk_cursor_next(cursor)) {
    DK_TRY(dk_cell_at(cursor, &cell, error));
    if (target->depth < DK_CELL_VERSION || cell.time_micros == target->time_micros) {
      DK_TRY(remove_record(work, cursor, &cell));
      DK_TRY(dk_editor_check_size(editor));
    }
  }
  return dk_cursor_check(cursor, error);
}

static dk_status apply(dk_mutation *mutation) {
  DK_AUTO_EDITOR editor;
  DK_TRY(dk_editor_open(&editor, mutation));
  DK_TRY(dk_editor_open_cursor(&editor));
  DK_AUTO_INDEXER indexer = {mutation->keystore->db, editor.entry_number, editor.table};
  DK_AUTO_COLUMN_NAMES names = {mutation->keystore->db, editor.entry_number};
  deletion work = {&editor, &indexer, &names, .removed = {mutation->arena}};
  dk_status status = DK_OK;
  for (size_t row = 0; row < editor.rows && status == DK_OK; row++) {
    const dk_target target = dk_target_decode(&mutation->payload, editor.table);
    status = mutation->payload.failed ? DK_OK : remove_target(&work, &target);
  }
  dk_buffer_free(&work.versions.column);
  dk_buffer_put_signed(mutation->answer, work.count);
  return status == DK_OK ? dk_mutation_check_payload(mutation) : status;
}

const dk_mutation_type dk_table_delete_mutation = {.name = "table_delete", .apply = apply};

dk_status dk_table_delete(dk_keystore *keystore, const dk_entry *entry, const dk_table_input *keys,
                          uint64_t *deleted, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_target *targets = nullptr;
  DK_TRY(dk_targets_read(dk_table_of(entry), keys, DK_CELL_VERSION, &arena, &targets, error));
  DK_AUTO_BUFFER payload = {};
  dk_editor_start_payload(&payload, entry, dk_table_input_rows(keys));
  for (size_t row = 0; row < dk_table_input_rows(keys); row++) {
    dk_target_encode(&targets[row], &payload);
  }
  int64_t answer = 0;
  DK_TRY(dk_editor_submit(keystore, &dk_table_delete_mutation, &payload, keys->request_id, &answer,
                          1, error));
  *deleted = (uint64_t)answer;
  return DK_OK;
}
