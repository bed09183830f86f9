#include "keystore/codec/ordered.h"
#include "keystore/table/indexer.h"
#include "keystore/table/member_reader.h"
#include "keystore/table/query.h"

/* One cursor is one view, so it goes to and fro between an index and the rows. */
constexpr size_t INDEX_CHUNK_BYTES = 64 * DK_KIB;

static dk_bytes record_key_of(dk_query *query, dk_bytes row_key) {
  return dk_arena_copy(&query->arena,
                       dk_cell_key(query->relation.entry->number, &(dk_cell){row_key}, DK_CELL_ROW,
                                   &query->reader.key));
}

static dk_status scan_ranges(dk_query *query, const dk_plan *plan, dk_error *error) {
  dk_query_trust(query, plan);
  const dk_row_range *split = &query->spec->split;
  const dk_record_range own = {record_key_of(query, split->from), record_key_of(query, split->to)};
  for (size_t i = 0; i < plan->count && !query->done; i++) {
    dk_record_range range = plan->ranges[i];
    if (dk_bytes_compare(own.from, range.from) > 0) {
      range.from = own.from;
    }
    if (split->to.size > 0 && dk_bytes_compare(own.to, range.to) < 0) {
      range.to = own.to;
    }
    if (dk_bytes_compare(range.from, range.to) < 0) {
      dk_cursor_seek(&query->reader.cursor, range.from, DK_RECORD_PREFIX_BYTES);
      DK_TRY(dk_query_walk(query, range.to, nullptr, error));
    }
  }
  return DK_OK;
}

static bool is_in_split(const dk_row_range *split, dk_bytes row_key) {
  return dk_bytes_compare(row_key, split->from) >= 0 &&
         (split->to.size == 0 || dk_bytes_compare(row_key, split->to) < 0);
}

/* Fills `row_keys` with the next of the range, sized. `from` is left at the entry to go on from, or
 * empty. */
static dk_status read_index(dk_query *query, dk_type type, dk_buffer *from, dk_bytes to,
                            dk_buffer *row_keys, dk_error *error) {
  dk_cursor *cursor = &query->reader.cursor;
  dk_cursor_seek(cursor, dk_buffer_bytes(from), DK_INDEX_PREFIX_BYTES);
  from->size = row_keys->size = 0;
  for (; cursor->valid && dk_bytes_compare(cursor->key, to) < 0; dk_cursor_next(cursor)) {
    if (row_keys->size >= INDEX_CHUNK_BYTES) {
      dk_buffer_put(from, cursor->key);
      return DK_OK;
    }
    dk_reader entry = dk_reader_of(dk_bytes_after(cursor->key, DK_INDEX_PREFIX_BYTES));
    dk_ordered_skip(&entry, type);
    if (entry.rest.size == 0) {
      return dk_db_damaged(cursor->db, "an index entry cannot be read", error);
    }
    if (is_in_split(&query->spec->split, entry.rest)) {
      dk_buffer_put_sized(row_keys, entry.rest);
    }
  }
  return dk_cursor_check(cursor, error);
}

static dk_status read_indexed_row(dk_query *query, dk_bytes row_key, dk_error *error) {
  dk_cursor *cursor = &query->reader.cursor;
  dk_relation_seek(&query->reader, &(dk_cell){row_key}, DK_CELL_ROW);
  if (!cursor->valid) {
    DK_TRY(dk_cursor_check(cursor, error));
    return dk_db_damaged(cursor->db, "an index names a row that is missing", error);
  }
  return dk_query_walk(query, (dk_bytes){}, nullptr, error);
}

static dk_status scan_index(dk_query *query, const dk_plan *plan, dk_error *error) {
  DK_AUTO_BUFFER from = {};
  DK_AUTO_BUFFER row_keys = {};
  for (size_t i = 0; i < plan->count && !query->done; i++) {
    dk_buffer_put(&from, plan->ranges[i].from);
    while (from.size > 0 && !query->done) {
      DK_TRY(read_index(query, plan->index->type, &from, plan->ranges[i].to, &row_keys, error));
      dk_reader rest = dk_reader_of(dk_buffer_bytes(&row_keys));
      while (rest.rest.size > 0 && !query->done) {
        DK_TRY(read_indexed_row(query, dk_read_sized(&rest), error));
      }
    }
  }
  return DK_OK;
}

static dk_status scan_special_members(dk_query *query, dk_error *error) {
  query->applied_count = query->spec->filter_count; /* they lie in no range */
  for (bool more = true; more && !query->done; more = query->reader.found) {
    DK_TRY(dk_member_read_special(&query->reader, error));
    DK_TRY(dk_query_offer(query, nullptr, error));
  }
  return DK_OK;
}

dk_status dk_table_scan(dk_keystore *keystore, dk_entry *entry, const dk_scan_spec *spec,
                        dk_row_sink sink, dk_error *error) {
  DK_AUTO_QUERY query;
  DK_TRY(dk_query_open(&query, keystore, entry, spec, sink, error));
  /* After the definition was read, so that an index that is ready is whole in this view. */
  DK_TRY(dk_relation_reader_open(&query.reader, keystore, error));
  const dk_plan plan = dk_query_plan(&query, query.reader.cursor.db);
  DK_TRY(plan.index != nullptr ? scan_index(&query, &plan, error)
                               : scan_ranges(&query, &plan, error));
  if (query.relation.kind == DK_RELATION_DIMENSION && spec->split.to.size == 0) {
    DK_TRY(scan_special_members(&query, error));
  }
  query.batch.plan = spec->explain ? &plan : nullptr;
  return dk_query_finish(&query, error);
}
