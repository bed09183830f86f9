#include "keystore/maintenance/backup.h"

#include "keystore/engine.h"
#include "keystore/store/files.h"
#include "keystore/store/head.h"
#include "keystore/store/mark.h"

#include <errno.h>
#include <unistd.h>

static dk_status read_header(dk_cursor *view, dk_backup_header *header, dk_error *error) {
  dk_store_state state;
  DK_TRY(dk_state_read(view, &state, error));
  *header = (dk_backup_header){.identity = state.identity, .time_micros = dk_wall_micros()};
  DK_TRY(dk_head_read(view, &header->commit, error));
  const uint8_t space = DK_SPACE_LOG_POSITION;
  dk_cursor_seek(view, dk_bytes_of(&space, 1), 1);
  if (view->valid) {
    DK_ASSERT(view->value.size <= sizeof header->log_position);
    header->log_position_size = view->value.size;
    memcpy(header->log_position, view->value.data, view->value.size);
  }
  return dk_cursor_check(view, error);
}

dk_status dk_backup(dk_keystore *keystore, dk_backup_sink *sink, void *context, dk_error *error) {
  DK_AUTO_CURSOR view = dk_cursor_open(keystore->db);
  dk_backup_header header;
  DK_TRY(read_header(&view, &header, error));
  /* A view may hold a commit before the committer has made sure of it. */
  DK_TRY(dk_committer_wait(keystore->committer, header.commit, error));
  DK_CLEANUP(dk_backup_writer_free) dk_backup_writer writer = {sink, context};
  DK_TRY(dk_backup_begin(&writer, &header, error));
  DK_TRY(dk_records_visit(&view, dk_backup_add, &writer, error));
  return dk_backup_end(&writer, error);
}

uint64_t dk_backup_estimate_bytes(dk_keystore *keystore) {
  return dk_db_size_between(keystore->db, dk_bytes_of_string("B"), dk_bytes_of_string("\xff"));
}

static dk_status read_source(const dk_backup_source *source, dk_backup_reader *reader,
                             dk_error *error) {
  DK_AUTO_FREE uint8_t *piece = dk_allocate(DK_MIB, 1);
  for (ssize_t size; (size = read(source->descriptor, piece, DK_MIB)) != 0;) {
    if (size < 0 && errno != EINTR) {
      return dk_fail_errno(error, errno, "cannot read it");
    }
    DK_TRY(dk_backup_feed(reader, dk_bytes_of(piece, size < 0 ? 0 : (size_t)size), error));
    if (source->progress != nullptr) {
      source->progress(reader->records, reader->bytes);
    }
  }
  return dk_backup_check_end(reader, error);
}

dk_status dk_backup_inspect(const dk_backup_source *source, dk_backup_header *header,
                            dk_error *error) {
  DK_AUTO_BACKUP_READER reader = {};
  if (read_source(source, &reader, error) != DK_OK) {
    return dk_error_wrap(error, "%s", source->name);
  }
  *header = reader.header;
  return DK_OK;
}

typedef struct {
  const dk_restore_options *options;
  dk_backup_header *header;
} restoring;

static dk_status fill_from_backup(dk_db *db, void *context, dk_error *error) {
  const restoring *work = context;
  DK_AUTO_COPY copy = {db, .fenced = !work->options->rejoin};
  DK_AUTO_BACKUP_READER reader = {dk_copy_add, &copy};
  if (read_source(&work->options->source, &reader, error) != DK_OK ||
      dk_store_check_id(&reader.header.identity, work->options->store_id, error) != DK_OK) {
    return dk_error_wrap(error, "%s was not restored", work->options->source.name);
  }
  *work->header = reader.header;
  return dk_copy_finish(&copy, reader.header.commit, error);
}

dk_status dk_restore(const dk_restore_options *options, dk_backup_header *header, dk_error *error) {
  DK_CLEANUP(dk_folder_close) dk_folder folder = {};
  DK_TRY(dk_folder_open(&folder, options->path, true, error));
  if (dk_folder_has_store(&folder)) {
    return dk_fail(error, DK_EXISTS, "%s already holds a store: restore into a new or empty folder",
                   options->path);
  }
  DK_TRY(dk_folder_create_store(&folder, fill_from_backup, &(restoring){options, header}, error));
  DK_AUTO_DESCRIPTOR mark = -1;
  return dk_mark_renew(&folder, header->commit, &mark, error);
}

typedef struct {
  const dk_folder *folder;
  const char *store_id;
} compacting;

static dk_status fill_from_store(dk_db *db, void *context, dk_error *error) {
  const compacting *work = context;
  DK_AUTO_DB *old = nullptr;
  DK_TRY(dk_folder_open_main(work->folder, 4 * DK_MIB, &old, error));
  dk_store_state state;
  DK_TRY(dk_state_open(work->folder, old, &state, error));
  DK_TRY(dk_store_check_id(&state.identity, work->store_id, error));
  dk_head head;
  DK_TRY(dk_head_open(&head, work->folder, old, error));
  dk_head_close(&head);
  DK_AUTO_CURSOR view = dk_cursor_open(old);
  DK_AUTO_COPY copy = {db};
  DK_TRY(dk_records_visit(&view, dk_copy_add, &copy, error));
  return dk_copy_finish(&copy, head.commit, error);
}

dk_status dk_compact(const char *path, const char *store_id, dk_error *error) {
  DK_CLEANUP(dk_folder_close) dk_folder folder = {};
  DK_TRY(dk_folder_open(&folder, path, false, error));
  DK_TRY(dk_folder_settle(&folder, error));
  return dk_folder_replace_store(&folder, fill_from_store, &(compacting){&folder, store_id}, error);
}
