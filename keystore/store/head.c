#include "keystore/store/head.h"

#include "keystore/store/mark.h"
#include "keystore/store/record.h"

#include <inttypes.h>
#include <unistd.h>

static dk_record_key head_key(uint64_t commit) {
  return dk_record_at(DK_SPACE_HEAD, 0, (int64_t)commit);
}

void dk_head_put(dk_batch *batch, uint64_t commit) {
  const dk_record_key key = head_key(commit);
  dk_batch_put(batch, dk_record_bytes(&key), dk_bytes_of_string(""));
}

dk_status dk_head_find(dk_cursor *cursor, uint64_t *commit, size_t *heads, dk_error *error) {
  const dk_record_key first = head_key(0);
  *heads = 0;
  for (dk_cursor_seek(cursor, dk_record_bytes(&first), 1); cursor->valid; dk_cursor_next(cursor)) {
    *commit = (uint64_t)dk_record_position(cursor->key);
    ++*heads;
  }
  return dk_cursor_check(cursor, error);
}

dk_status dk_head_read(dk_cursor *cursor, uint64_t *commit, dk_error *error) {
  size_t heads = 0;
  DK_TRY(dk_head_find(cursor, commit, &heads, error));
  return heads == 1 ? DK_OK : dk_db_damaged(cursor->db, "some commits are missing", error);
}

dk_status dk_head_read_from(dk_cursor *cursor, uint64_t *commit, dk_error *error) {
  const dk_record_key least = head_key(*commit);
  dk_cursor_seek(cursor, dk_record_bytes(&least), 1);
  if (!cursor->valid) {
    DK_TRY(dk_cursor_check(cursor, error));
    return dk_db_damaged(cursor->db, "some commits are missing", error);
  }
  *commit = (uint64_t)dk_record_position(cursor->key);
  return DK_OK;
}

dk_status dk_head_open(dk_head *head, const dk_folder *folder, dk_db *db, dk_error *error) {
  *head = (dk_head){.db = db};
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_TRY(dk_head_read(&cursor, &head->commit, error));
  dk_mark mark;
  DK_TRY(dk_mark_read(folder, &mark, error));
  if (mark.commit > head->commit) {
    DK_AUTO_FREE char *what = dk_format("it ends at commit %" PRIu64 ", but had reached %" PRIu64,
                                        head->commit, mark.commit);
    return dk_db_damaged(db, what, error);
  }
  return dk_mark_renew(folder, head->commit, &head->mark, error);
}

void dk_head_close(dk_head *head) {
  close(head->mark);
}

/* Each commit leaves a deleted head record until LevelDB compacts it away. A seek for an absent key
 * goes on to the next live one, and without this record before them would step over them all. */
static void put_backstop(dk_batch *batch) {
  static const uint8_t key[] = {DK_SPACE_HEAD};
  dk_batch_put(batch, dk_bytes_of(key, sizeof key), dk_bytes_of_string(""));
}

dk_status dk_head_write(dk_head *head, dk_batch *batch, uint64_t commit, dk_error *error) {
  if (!head->has_written) {
    put_backstop(batch);
    head->has_written = true;
  }
  const dk_record_key previous = head_key(head->commit);
  dk_batch_delete(batch, dk_record_bytes(&previous));
  dk_head_put(batch, commit);
  DK_TRY(dk_db_write(head->db, batch, true, error));
  head->commit = commit;
  return dk_mark_advance(head->mark, commit, error);
}
