#include "keystore/store/head.h"

#include "keystore/store/files.h"
#include "keystore/store/record.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* The complement tells a torn mark, which says nothing, from a true one. */
typedef struct {
  uint64_t commit;
  uint64_t complement;
} mark_bytes;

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

dk_status dk_head_read_mark(const dk_folder *folder, uint64_t *commit, bool *known,
                            dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s/mark", folder->path);
  DK_AUTO_BUFFER contents = {};
  DK_TRY(dk_folder_has(folder, "mark") ? dk_file_read(path, true, &contents, error) : DK_OK);
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&contents));
  mark_bytes mark;
  dk_read_into(&reader, &mark, sizeof mark);
  *known = mark.commit == ~mark.complement;
  *commit = *known ? mark.commit : 0;
  return DK_OK;
}

static dk_status check_mark(const dk_head *head, const dk_folder *folder, dk_error *error) {
  uint64_t reached = 0;
  bool known = false;
  DK_TRY(dk_head_read_mark(folder, &reached, &known, error));
  if (reached > head->commit) {
    DK_AUTO_FREE char *what =
        dk_format("it ends at commit %" PRIu64 ", but had reached %" PRIu64, head->commit, reached);
    return dk_db_damaged(head->db, what, error);
  }
  return DK_OK;
}

static dk_status write_mark(const dk_head *head, dk_error *error) {
  const mark_bytes mark = {head->commit, ~head->commit};
  errno = EIO;
  if (pwrite(head->mark, &mark, sizeof mark, 0) != sizeof mark) {
    return dk_fail_errno(error, errno, "cannot write the store's mark");
  }
  return DK_OK;
}

dk_status dk_head_open(dk_head *head, const dk_folder *folder, dk_db *db, dk_error *error) {
  *head = (dk_head){.db = db};
  head->mark = openat(folder->descriptor, "mark", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (head->mark < 0) {
    return dk_fail_errno(error, errno, "cannot open %s/mark", folder->path);
  }
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  if (dk_head_read(&cursor, &head->commit, error) != DK_OK ||
      check_mark(head, folder, error) != DK_OK || write_mark(head, error) != DK_OK) {
    dk_head_close(head);
    return error->status;
  }
  return DK_OK;
}

void dk_head_close(dk_head *head) {
  close(head->mark);
}

dk_status dk_head_write(dk_head *head, dk_batch *batch, uint64_t commit, dk_error *error) {
  const dk_record_key previous = head_key(head->commit);
  dk_batch_delete(batch, dk_record_bytes(&previous));
  dk_head_put(batch, commit);
  DK_TRY(dk_db_write(head->db, batch, true, error));
  head->commit = commit;
  return write_mark(head, error);
}
