/* Turns the rows of a type 2 table into pairs: one id of each key is its member's, and the others
 * are versions. */
#include "keystore/dimension/import_input.h"
#include "keystore/history/slots.h"

#include <inttypes.h>

/* The rows of one key. */
typedef struct {
  dk_import *import;
  const dk_load_parts *parts;
  size_t first;
  size_t end;
  dk_error *error;
} member_rows;

static dk_status refuse(const member_rows *rows, const dk_load_row *row, const char *cause) {
  DK_AUTO_BUFFER key = {};
  dk_key_format(&rows->import->spec.definition.key, row->key, &key);
  dk_error_set(rows->error, DK_CONFLICT, "key %s, id %" PRId64 ": %s", dk_buffer_string(&key),
               row->id, cause);
  rows->error->row = row->number;
  return DK_CONFLICT;
}

static int64_t stated_member_id(const member_rows *rows, size_t place) {
  return DK_BUFFER_ITEMS(&rows->import->member_ids,
                         int64_t)[rows->parts->groups.rows[place].payload];
}

/* Leaves the rows' places in `by_id`, in order of id. */
static dk_status check_ids(const member_rows *rows, dk_sort_item *by_id) {
  const size_t count = rows->end - rows->first;
  for (size_t i = 0; i < count; i++) {
    by_id[i] = (dk_sort_item){dk_sort_key(dk_load_parts_row(rows->parts, rows->first + i).id),
                              rows->first + i};
  }
  dk_sort(by_id, count);
  for (size_t i = 0; count > 1 && i < count; i++) {
    const dk_load_row row = dk_load_parts_row(rows->parts, by_id[i].payload);
    if (row.kind == DK_ROW_INFERRED) {
      return refuse(rows, &row, "the row has no time or is inferred, but the key has other rows");
    }
    if (i > 0 && by_id[i].key == by_id[i - 1].key) {
      return refuse(rows, &row, "the id is given to two rows");
    }
    if (stated_member_id(rows, by_id[i].payload) != stated_member_id(rows, rows->first)) {
      return refuse(rows, &row, "the key has rows with another member id");
    }
  }
  return DK_OK;
}

static dk_status keep_pairs(const member_rows *rows, dk_arena *arena) {
  const size_t count = rows->end - rows->first;
  dk_sort_item *by_id = dk_arena_take(arena, count * sizeof *by_id);
  DK_TRY(check_ids(rows, by_id));
  const dk_load_row lowest = dk_load_parts_row(rows->parts, by_id[0].payload);
  const int64_t stated = stated_member_id(rows, rows->first);
  const int64_t member_id = stated != DK_NO_ID ? stated : lowest.id;
  bool has_own = false;
  for (size_t i = 0; i < count; i++) {
    const dk_load_row row = dk_load_parts_row(rows->parts, by_id[i].payload);
    const dk_slot slot = row.id == member_id ? (dk_slot){row.id, DK_SLOT_MEMBER, row.key}
                                             : dk_version_slot(row.id, member_id, arena);
    dk_import_keep_pair(rows->import, &rows->import->pairs, &slot, row.number);
    has_own |= row.id == member_id;
  }
  return has_own ? DK_OK
                 : refuse(rows, &lowest,
                          "the member id is not that of one of the key's rows: leave that column "
                          "out, or load it as an attribute");
}

dk_status dk_import_pair_versions(dk_import *import, dk_error *error) {
  DK_AUTO_LOAD_PARTS parts = {};
  DK_TRY(dk_load_parts_make(&parts, &import->input, import->claim.keystore, nullptr, error));
  DK_AUTO_ARENA arena = {};
  for (member_rows rows = {import, &parts, 0, 0, error}; rows.end < import->input.count;) {
    rows.first = rows.end;
    rows.end = dk_groups_end(&parts.groups, rows.first);
    dk_arena_reset(&arena);
    DK_TRY(keep_pairs(&rows, &arena));
  }
  return DK_OK;
}
