#include "keystore/table/query.h"

/* Whether all that the target holds is one record whose key is known, which `place` then names. */
static bool is_one_record(const dk_table *table, const dk_target *target, dk_cell *place) {
  if (!dk_table_is_mapped(table)) {
    return target->depth == DK_CELL_COLUMN && !place->versioned;
  }
  *place = dk_table_cell(table, target->row, table->cells[0].family, 0);
  return table->cell_count == 1 && !table->force_unique && !place->versioned;
}

static dk_status get_target(dk_query *query, const dk_target *target, uint32_t position,
                            dk_error *error) {
  const dk_table *table = query->relation.table;
  dk_relation_reader *reader = &query->reader;
  dk_cell place = dk_table_cell(table, target->row, target->family, 0);
  if (target->depth == DK_CELL_COLUMN) {
    bool known = false;
    DK_TRY(dk_column_names_find(&reader->names, target->column_name, &place.column, &known, error));
    if (!known) {
      return DK_OK;
    }
  }
  if (is_one_record(table, target, &place)) {
    DK_TRY(dk_relation_fetch(reader, &place, error));
    return dk_query_offer(query, &position, error);
  }
  dk_relation_seek(reader, &place, target->depth);
  return dk_query_walk(query, (dk_bytes){}, &position, error);
}

dk_status dk_table_get(dk_keystore *keystore, dk_entry *entry, const dk_table_input *keys,
                       const dk_read_spec *spec, dk_row_sink sink, dk_error *error) {
  const dk_scan_spec whole = {.read = *spec};
  DK_AUTO_QUERY query;
  DK_TRY(dk_query_open(&query, keystore, entry, &whole, sink, error));
  if (spec->cells && dk_table_is_mapped(query.relation.table)) {
    return dk_fail(error, DK_INVALID, "only a scan shows the cells of a table with columns");
  }
  dk_target *targets = nullptr;
  DK_TRY(
      dk_targets_read(query.relation.table, keys, DK_CELL_COLUMN, &query.arena, &targets, error));
  DK_TRY(dk_relation_reader_open(&query.reader, keystore, error));
  for (size_t row = 0; row < dk_table_input_rows(keys); row++) {
    DK_TRY(get_target(&query, &targets[row], (uint32_t)row, error));
  }
  return dk_query_finish(&query, error);
}
