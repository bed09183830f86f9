/* Where some of a table's records are lost, the rest disagree: an index with its rows, a cell with
 * its column's name, a column with the versions that it may keep. */
#include "keystore/maintenance/mend.h"
#include "keystore/table/column_names.h"
#include "keystore/table/indexer.h"

#include <inttypes.h>

typedef struct {
  dk_indexer indexer;
  dk_findings *findings;
  dk_batch batch;
  uint8_t *named; /* a bitmap of the plain columns that have a name */
  dk_version_counter versions;
  dk_cursor ahead; /* on the first cell after `row` */
  dk_buffer row;
  bool row_is_whole;
  uint64_t left_out;
} mending;

static void free_mending(mending *work) {
  dk_indexer_free(&work->indexer);
  dk_batch_free(&work->batch);
  free(work->named);
  dk_buffer_free(&work->versions.column);
  dk_cursor_close(&work->ahead);
  dk_buffer_free(&work->row);
}

static void seek_space(const mending *work, dk_space space, dk_cursor *cursor) {
  const dk_record_key prefix = dk_record_of(space, work->indexer.entry_number);
  dk_cursor_seek(cursor, dk_record_bytes(&prefix), prefix.size);
}

static dk_status step(mending *work, dk_error *error) {
  DK_TRY(dk_findings_step(work->findings, error));
  return work->batch.bytes < DK_MIB ? DK_OK
                                    : dk_db_write(work->indexer.db, &work->batch, false, error);
}

static dk_status empty_indexes(mending *work, dk_cursor *view, dk_error *error) {
  for (seek_space(work, DK_SPACE_INDEX, view); view->valid; dk_cursor_next(view)) {
    dk_batch_delete(&work->batch, view->key);
    DK_TRY(step(work, error));
  }
  return dk_cursor_check(view, error);
}

static dk_status begin_row(mending *work, dk_bytes row, dk_error *error) {
  work->row.size = 0;
  dk_buffer_put(&work->row, row);
  size_t cells = 0;
  for (uint32_t last_column = UINT32_MAX; work->ahead.valid; dk_cursor_next(&work->ahead)) {
    dk_cell cell;
    DK_TRY(dk_cell_at(&work->ahead, &cell, error));
    if (!dk_bytes_equal(cell.row, row)) {
      break;
    }
    cells += cell.column != last_column;
    last_column = cell.column;
  }
  work->row_is_whole = cells == work->indexer.table->cell_count;
  return dk_cursor_check(&work->ahead, error);
}

static dk_status mend_cell(mending *work, const dk_cursor *view, dk_error *error) {
  const dk_table *table = work->indexer.table;
  const bool mapped = dk_table_is_mapped(table);
  dk_cell cell;
  DK_TRY(dk_cell_at(view, &cell, error));
  if (mapped && !dk_bytes_equal(cell.row, dk_buffer_bytes(&work->row))) {
    DK_TRY(begin_row(work, cell.row, error));
  }
  const size_t rank = dk_version_rank(&work->versions, &cell);
  const bool sound = mapped ? work->row_is_whole : dk_bit_get(work->named, cell.column);
  work->left_out += !sound;
  if (!sound || !dk_table_keeps(table, &cell, rank)) {
    dk_batch_delete(&work->batch, view->key);
  } else if (mapped && rank == 0) {
    DK_TRY(dk_indexer_visit(&work->indexer, &cell, dk_index_add_entry, &work->batch, error));
  }
  return step(work, error);
}

dk_status dk_mend_table(dk_db *db, const dk_entry *entry, dk_findings *findings, dk_error *error) {
  DK_CLEANUP(free_mending) mending work = {{db, entry->number, dk_table_of(entry)}, findings};
  if (!dk_table_is_mapped(work.indexer.table)) {
    DK_AUTO_COLUMN_NAMES names = {db, entry->number};
    work.named = dk_allocate(dk_bitmap_bytes(DK_CELL_MAX_COLUMN + 1), 1);
    DK_TRY(dk_column_names_mend(&names, work.named, error));
  }
  DK_AUTO_CURSOR view = dk_cursor_open(db);
  DK_TRY(empty_indexes(&work, &view, error));
  work.ahead = dk_cursor_open(db);
  seek_space(&work, DK_SPACE_CELL, &work.ahead);
  for (seek_space(&work, DK_SPACE_CELL, &view); view.valid; dk_cursor_next(&view)) {
    DK_TRY(mend_cell(&work, &view, error));
  }
  DK_TRY(dk_cursor_check(&view, error));
  if (work.left_out > 0) {
    dk_findings_add(findings, "table %s: cells whose %s lost are left out, %" PRIu64 " in all",
                    entry->name, work.named != nullptr ? "column's name is" : "row is partly",
                    work.left_out);
  }
  return dk_db_write(db, &work.batch, false, error);
}
