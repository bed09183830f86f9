/* One step in building an index. The first makes every later write keep the index, and each one
 * indexes the next rows as they then are. The one that reaches the end makes the index ready.
 *
 *   payload   table, column, the sized row key to go on from
 *   answer    rows indexed, the sized row key to go on from: empty once the index is ready */
#include "keystore/table/indexer.h"

constexpr int STEP_ROWS = 8192;
constexpr size_t STEP_BYTES = 4 * DK_MIB;

typedef struct {
  dk_mutation *mutation;
  dk_entry *entry;
  size_t column;
  uint64_t rows;
  dk_buffer row; /* the last that was begun */
} index_step;

static void add_entry(void *context, size_t column, dk_bytes index_key) {
  index_step *step = context;
  if (column == step->column) {
    dk_index_add_entry(&step->mutation->transaction.batch, column, index_key);
  }
}

/* Leaves in `step->row` the first row that it did not index, if any. */
static dk_status index_rows(index_step *step, const dk_table *table, dk_bytes from) {
  dk_mutation *mutation = step->mutation;
  DK_AUTO_INDEXER indexer = {mutation->keystore->db, step->entry->number, table};
  DK_AUTO_CURSOR cursor = dk_cursor_open(indexer.db);
  dk_cursor_seek(&cursor,
                 dk_cell_key(indexer.entry_number, &(dk_cell){from}, DK_CELL_ROW, &indexer.key),
                 DK_RECORD_PREFIX_BYTES);
  for (uint32_t last_column = UINT32_MAX; cursor.valid; dk_cursor_next(&cursor)) {
    dk_cell cell;
    DK_TRY(dk_cell_at(&cursor, &cell, mutation->error));
    if (!dk_bytes_equal(cell.row, dk_buffer_bytes(&step->row))) {
      step->row.size = 0;
      dk_buffer_put(&step->row, cell.row);
      if (step->rows == STEP_ROWS || mutation->transaction.batch.bytes >= STEP_BYTES) {
        return DK_OK;
      }
      step->rows++;
    } else if (cell.column == last_column) {
      continue; /* an older version */
    }
    last_column = cell.column;
    DK_TRY(dk_indexer_visit(&indexer, &cell, add_entry, step, mutation->error));
  }
  step->row.size = 0;
  return dk_cursor_check(&cursor, mutation->error);
}

static dk_status take_step(index_step *step, dk_bytes from) {
  dk_table table = *dk_table_of(step->entry);
  const dk_index_state before = table.indexes[step->column];
  if (before == DK_INDEX_READY) {
    return DK_OK;
  }
  uint8_t states[DK_TABLE_MAX_COLUMNS];
  table.indexes = memcpy(states, table.indexes, table.column_count);
  states[step->column] = DK_INDEX_BUILDING;
  DK_TRY(index_rows(step, &table, from));
  states[step->column] = step->row.size == 0 ? DK_INDEX_READY : DK_INDEX_BUILDING;
  if (states[step->column] != before) {
    DK_AUTO_BUFFER definition = {};
    dk_table_encode(&table, &definition);
    dk_catalog_redefine(step->mutation, step->entry, dk_buffer_bytes(&definition));
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  index_step step = {.mutation = mutation, .column = dk_read_varint(&mutation->payload)};
  const dk_bytes from = dk_read_sized(&mutation->payload);
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_table_kind, &step.entry));
  if (step.column >= dk_table_of(step.entry)->column_count) {
    dk_reader_fail(&mutation->payload);
  }
  DK_TRY(dk_mutation_check_payload(mutation));
  const dk_status status = take_step(&step, from);
  dk_buffer_put_varint(mutation->answer, step.rows);
  dk_buffer_put_sized(mutation->answer, dk_buffer_bytes(&step.row));
  dk_buffer_free(&step.row);
  return status;
}

const dk_mutation_type dk_index_step_mutation = {
    .name = "index_step", .apply = apply, .alone = true};

dk_status dk_index_find_column(const dk_table *table, const char *name, size_t *column,
                               dk_error *error) {
  if (!dk_table_is_mapped(table)) {
    return dk_fail(error, DK_INVALID, "only a table that was made with columns takes an index");
  }
  return dk_fields_find(table->columns, table->column_count, name, column, error);
}

dk_status dk_index_build(dk_keystore *keystore, dk_entry *entry, size_t column,
                         dk_index_progress *progress, void *context, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  DK_AUTO_BUFFER answer = {};
  dk_bytes from = {};
  uint64_t rows = 0;
  do {
    payload.size = 0;
    dk_buffer_put_varint(&payload, entry->number);
    dk_buffer_put_varint(&payload, column);
    dk_buffer_put_sized(&payload, from);
    DK_TRY(dk_mutation_submit(keystore, &dk_index_step_mutation, dk_buffer_bytes(&payload),
                              DK_NO_REQUEST_ID, &answer, error));
    dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
    rows += dk_read_varint(&reader);
    from = dk_read_sized(&reader);
    DK_TRY(progress(context, rows, error));
  } while (from.size > 0);
  return DK_OK;
}
