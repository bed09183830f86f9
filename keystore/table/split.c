/* Splits are found by searching LevelDB's estimates of size, so no row is read but at a cut. */
#include "keystore/table/query.h"

constexpr size_t DEFAULT_SPLIT_BYTES = 64 * DK_MIB;
/* Estimates leave out recent writes, which only matter beside a table smaller than this. */
constexpr size_t FLUSH_BELOW_BYTES = 256 * DK_MIB;

/* Cuts the last split in two at the cursor's row, unless one half would be empty. */
static dk_status cut(const dk_relation *relation, const dk_cursor *cursor,
                     const dk_record_range *range, dk_arena *arena, dk_buffer *splits,
                     dk_error *error) {
  if (!cursor->valid || dk_bytes_compare(cursor->key, range->to) >= 0) {
    return dk_cursor_check(cursor, error);
  }
  dk_bytes row_key;
  DK_TRY(dk_relation_row_key(relation, cursor, &row_key, error));
  dk_row_range *last =
      DK_BUFFER_ITEMS(splits, dk_row_range) + DK_BUFFER_COUNT(splits, dk_row_range) - 1;
  if (dk_bytes_compare(row_key, last->from) > 0) {
    const dk_bytes at = last->to = dk_arena_copy(arena, row_key);
    *DK_BUFFER_PUSH(splits, dk_row_range) = (dk_row_range){at};
  }
  return DK_OK;
}

static dk_status cut_evenly(const dk_relation *relation, const dk_plan *plan, dk_db *db,
                            size_t count, dk_arena *arena, dk_buffer *splits, dk_error *error) {
  const uint64_t total = dk_plan_bytes(plan, db);
  count = DK_MIN(count > 0 ? count : total / DEFAULT_SPLIT_BYTES + 1, DK_SCAN_MAX_SPLITS);
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  uint64_t passed = 0;
  for (size_t i = 0, made = 1; i < plan->count; i++) {
    const dk_record_range *range = &plan->ranges[i];
    const uint64_t size = dk_db_size_between(db, range->from, range->to);
    for (; made < count && total * made / count < passed + size; made++) {
      const uint64_t goal = total * made / count;
      dk_seek_by_size(&cursor, range, goal - DK_MIN(passed, goal));
      DK_TRY(cut(relation, &cursor, range, arena, splits, error));
    }
    passed += size;
  }
  return DK_OK;
}

dk_status dk_table_split(dk_keystore *keystore, dk_entry *entry, const dk_scan_spec *spec,
                         size_t count, dk_arena *arena, dk_buffer *splits, dk_error *error) {
  if (count > DK_SCAN_MAX_SPLITS) {
    return dk_fail(error, DK_TOO_LARGE, "a scan has at most %d splits", DK_SCAN_MAX_SPLITS);
  }
  DK_AUTO_QUERY query;
  DK_TRY(dk_query_open(&query, keystore, entry, spec, (dk_row_sink){}, error));
  dk_db *db = nullptr;
  DK_TRY(dk_relation_database(keystore, &query.relation, &db, error));
  const dk_plan plan = dk_query_plan(&query, db);
  if (plan.count == 0) {
    return DK_OK;
  }
  *DK_BUFFER_PUSH(splits, dk_row_range) = (dk_row_range){};
  if (plan.index != nullptr || count == 1) {
    return DK_OK;
  }
  if (count > 1 && dk_plan_bytes(&plan, db) < FLUSH_BELOW_BYTES) {
    dk_db_reclaim(db, dk_bytes_of("", 0), dk_bytes_of("", 0)); /* no range, so it only flushes */
  }
  return cut_evenly(&query.relation, &plan, db, count, arena, splits, error);
}
