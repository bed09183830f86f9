#include "keystore/store/db.h"

#include "base/clock.h"
#include "keystore/store/files.h"
#include "keystore/store/inventory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <leveldb/c.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t TABLE_FILE_BYTES = 32 * DK_MIB;
constexpr int MANY_FILES = 250;
constexpr int BLOOM_BITS_PER_KEY = 10;
/* Two changes to a folder that lie further apart never get the same time. */
constexpr int64_t FILE_CLOCK_TICK = 20 * DK_MILLISECOND;

/* Checking the tables' sizes takes one part in this many of a thread's time, or more if it would
 * otherwise be done less than once a second. */
constexpr int SIZE_CHECK_SHARE = 200;

struct dk_db {
  leveldb_t *handle;
  leveldb_filterpolicy_t *bloom;
  leveldb_readoptions_t *reading;
  leveldb_writeoptions_t *writing;
  char *path;
  const char *damage_advice;
  int folder;                       /* a descriptor */
  _Atomic int64_t audited_micros;   /* the folder's time when no table was missing */
  _Atomic int64_t sizes_due_micros; /* when the tables' sizes are next checked */
  _Atomic uint64_t short_table;     /* the number of one that was cut short, or 0 */
  /* The rest are the writer's. */
  dk_error write_error;
  int log; /* a descriptor of the newest log whose name is on disk, or -1 */
  off_t log_bytes;
};

/* Frees `message`. LevelDB's errors are only strings. */
static dk_status convert(const dk_db *db, char *message, dk_error *error) {
  DK_AUTO_FREE char *text = message;
  if (text == nullptr) {
    return DK_OK;
  }
  /* Reading past the end of a table that was cut short gives EINVAL. */
  if (strncmp(text, "IO error", strlen("IO error")) != 0 || strstr(text, strerror(ENOENT)) ||
      strstr(text, strerror(EINVAL))) {
    return dk_db_damaged(db, text, error);
  }
  const bool full = strstr(text, strerror(ENOSPC)) || strstr(text, strerror(EDQUOT));
  return dk_fail(error, full ? DK_DISK_FULL : DK_IO, "%s", text);
}

dk_status dk_db_damaged(const dk_db *db, const char *what, dk_error *error) {
  return dk_fail(error, DK_DAMAGED, "%s is damaged (%s): %s", db->path, what, db->damage_advice);
}

/* Tables are mapped, so most take no descriptor; leave the rest to connections. */
static int open_file_limit(void) {
  struct rlimit limit = {.rlim_cur = 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  return (int)DK_MIN(DK_MAX(limit.rlim_cur / 4, 500), 20000);
}

/* A table's index is in memory while it is written, and with long keys it is as large as the data.
 * So a small budget takes small tables, unless there are many: LevelDB maps only a thousand. */
static size_t table_file_bytes(const dk_db *db, const dk_db_options *options) {
  struct dirent **entries = nullptr;
  const int count = scandir(db->path, &entries, nullptr, nullptr);
  for (int i = 0; i < count; i++) {
    free(entries[i]);
  }
  free(entries);
  return count > MANY_FILES ? TABLE_FILE_BYTES
                            : DK_MIN(6 * options->write_buffer_bytes, TABLE_FILE_BYTES);
}

static leveldb_options_t *settings_of(const dk_db *db, const dk_db_options *options) {
  leveldb_options_t *settings = leveldb_options_create();
  leveldb_options_set_create_if_missing(settings, options->create);
  leveldb_options_set_error_if_exists(settings, options->create);
  leveldb_options_set_paranoid_checks(settings, true);
  leveldb_options_set_compression(settings, leveldb_no_compression);
  leveldb_options_set_filter_policy(settings, db->bloom);
  leveldb_options_set_write_buffer_size(settings, options->write_buffer_bytes);
  leveldb_options_set_block_size(settings, options->block_bytes);
  leveldb_options_set_max_file_size(settings, table_file_bytes(db, options));
  leveldb_options_set_max_open_files(settings, open_file_limit());
  return settings;
}

/* A copy made of hard links shares LevelDB's lock, so that either store would keep the other shut.
 * The folder's own lock keeps a second process out. */
static void unshare_lock(const dk_db *db) {
  DK_AUTO_FREE char *path = dk_format("%s/LOCK", db->path);
  struct stat file;
  if (stat(path, &file) == 0 && file.st_nlink > 1) {
    unlink(path);
  }
}

static dk_status prepare(const dk_db *db, const dk_db_options *options, dk_error *error) {
  if (options->create) {
    return dk_make_private_folder(db->path, error);
  }
  unshare_lock(db);
  dk_error cause;
  const dk_status status = dk_inventory_prepare(db->path, options->derived, &cause);
  if (status == DK_DAMAGED) {
    return dk_db_damaged(db, cause.message, error);
  }
  return status == DK_OK ? DK_OK : dk_fail(error, status, "%s", cause.message);
}

/* LevelDB's repair drops a log that it fails to write out as a table, and tells only its diary. */
static dk_status repair(const dk_db *db, const dk_db_options *options, dk_error *error) {
  static const char sign[] = "ignoring conversion error: ";
  leveldb_options_t *settings = settings_of(db, options);
  char *message = nullptr;
  leveldb_repair_db(settings, db->path, &message);
  leveldb_options_destroy(settings);
  DK_TRY(convert(db, message, error));
  DK_AUTO_FREE char *path = dk_format("%s/LOG", db->path);
  DK_AUTO_BUFFER diary = {};
  DK_TRY(dk_file_read(path, false, &diary, error));
  const char *found = strstr(dk_buffer_string(&diary), sign);
  const char *cause = found == nullptr ? nullptr : found + strlen(sign);
  return cause == nullptr ? DK_OK
                          : convert(db, dk_format("%.*s", (int)strcspn(cause, "\n"), cause), error);
}

static dk_status open_files(dk_db *db, const dk_db_options *options, bool remains,
                            dk_error *error) {
  DK_TRY(remains ? repair(db, options, error) : prepare(db, options, error));
  leveldb_options_t *settings = settings_of(db, options);
  char *message = nullptr;
  db->handle = leveldb_open(settings, db->path, &message);
  leveldb_options_destroy(settings);
  DK_TRY(convert(db, message, error));
  db->folder = open(db->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  /* The log may have held a write that was never synced. It is in a table now, and is about to be
   * shown, but LevelDB has not synced the name of the MANIFEST that lists that table. */
  return db->folder >= 0 && fsync(db->folder) == 0
             ? DK_OK
             : dk_fail_errno(error, errno, "cannot sync %s", db->path);
}

static dk_status open_db(const char *path, const dk_db_options *options, bool remains,
                         dk_db **db_out, dk_error *error) {
  DK_AUTO_DB *db = dk_allocate(1, sizeof *db);
  db->path = dk_copy_string(path);
  db->damage_advice = options->damage_advice;
  db->folder = db->log = -1;
  db->bloom = leveldb_filterpolicy_create_bloom(BLOOM_BITS_PER_KEY);
  db->writing = leveldb_writeoptions_create();
  db->reading = leveldb_readoptions_create();
  leveldb_readoptions_set_verify_checksums(db->reading, true);
  DK_TRY(open_files(db, options, remains, error));
  *db_out = db;
  db = nullptr;
  return DK_OK;
}

dk_status dk_db_open(const char *path, const dk_db_options *options, dk_db **db, dk_error *error) {
  return open_db(path, options, false, db, error);
}

dk_status dk_db_open_remains(const char *path, const dk_db_options *options, dk_db **db,
                             dk_error *error) {
  return open_db(path, options, true, db, error);
}

void dk_db_close(dk_db *db) {
  if (db == nullptr) {
    return;
  }
  if (db->handle != nullptr) {
    leveldb_close(db->handle);
  }
  dk_descriptor_close(&db->folder);
  dk_descriptor_close(&db->log);
  leveldb_filterpolicy_destroy(db->bloom);
  leveldb_readoptions_destroy(db->reading);
  leveldb_writeoptions_destroy(db->writing);
  free(db->path);
  free(db);
}

dk_status dk_db_destroy(const char *path, dk_error *error) {
  leveldb_options_t *settings = leveldb_options_create();
  DK_AUTO_FREE char *message = nullptr;
  leveldb_destroy_db(settings, path, &message);
  leveldb_options_destroy(settings);
  return message == nullptr ? DK_OK : dk_fail(error, DK_IO, "cannot remove %s: %s", path, message);
}

/* Whether every table's file is there. Notes one that is too short. The property has a line
 * " NUMBER:SIZE[KEYS]" for each table. */
static bool audit_tables(dk_db *db) {
  DK_AUTO_FREE char *tables = leveldb_property_value(db->handle, "leveldb.sstables");
  bool all_present = true;
  for (char *line = tables; (line = strstr(line, "\n ")) != nullptr;) {
    const uint64_t number = strtoull(line + 2, &line, 10);
    const uint64_t size = strtoull(line + 1, &line, 10);
    DK_AUTO_FREE char *path = dk_numbered_path(db->path, number, DK_TABLE_SUFFIX);
    struct stat file;
    if (stat(path, &file) != 0) {
      all_present = false;
    } else if ((uint64_t)file.st_size < size) {
      db->short_table = number;
    }
  }
  return all_present;
}

/* If a mapped table is cut short, the rest of its last page reads as zeros. LevelDB checked its
 * index block only once, and would take it for empty. */
static void check_sizes_if_due(dk_db *db) {
  const int64_t start = dk_steady_micros();
  int64_t due = db->sizes_due_micros;
  if (start >= due && atomic_compare_exchange_strong(&db->sizes_due_micros, &due, INT64_MAX)) {
    audit_tables(db);
    db->sizes_due_micros =
        start + DK_MIN(SIZE_CHECK_SHARE * (dk_steady_micros() - start), DK_SECOND);
  }
}

static dk_status check_no_short_table(const dk_db *db, dk_error *error) {
  if (db->short_table == 0) {
    return DK_OK;
  }
  DK_AUTO_FREE char *path = dk_numbered_path(db->path, db->short_table, DK_TABLE_SUFFIX);
  DK_AUTO_FREE char *what = dk_format("%s is cut short", path);
  return dk_db_damaged(db, what, error);
}

/* To LevelDB's get, a table that has vanished looks like absence. None can have while the folder
 * is unchanged. */
static bool absence_is_sure(dk_db *db) {
  struct stat folder;
  if (fstat(db->folder, &folder) != 0) {
    return false;
  }
  const int64_t changed = folder.st_ctim.tv_sec * DK_SECOND + folder.st_ctim.tv_nsec / 1000;
  if (changed == db->audited_micros) {
    return true;
  }
  if (llabs(dk_wall_micros() - changed) < FILE_CLOCK_TICK || !audit_tables(db)) {
    return false;
  }
  db->audited_micros = changed;
  return true;
}

static dk_status get_by_cursor(dk_db *db, dk_bytes key, dk_buffer *value, bool *found,
                               dk_error *error) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  DK_TRY(dk_cursor_find(&cursor, key, error));
  *found = cursor.valid;
  dk_buffer_put(value, *found ? cursor.value : (dk_bytes){});
  return DK_OK;
}

dk_status dk_db_get(dk_db *db, dk_bytes key, dk_buffer *value, bool *found, dk_error *error) {
  check_sizes_if_due(db);
  DK_TRY(check_no_short_table(db, error));
  char *message = nullptr;
  size_t size = 0;
  DK_AUTO_FREE char *stored =
      leveldb_get(db->handle, db->reading, (const char *)key.data, key.size, &size, &message);
  value->size = 0;
  dk_buffer_put(value, dk_bytes_of(stored, size));
  *found = stored != nullptr;
  DK_TRY(convert(db, message, error));
  return *found || absence_is_sure(db) ? DK_OK : get_by_cursor(db, key, value, found, error);
}

uint64_t dk_db_size_between(dk_db *db, dk_bytes from, dk_bytes to) {
  const char *first = (const char *)from.data;
  const char *limit = (const char *)to.data;
  uint64_t size = 0;
  leveldb_approximate_sizes(db->handle, 1, &first, &from.size, &limit, &to.size, &size);
  return size;
}

static leveldb_writebatch_t *changes_of(dk_batch *batch) {
  if (batch->changes == nullptr) {
    batch->changes = leveldb_writebatch_create();
  }
  return batch->changes;
}

void dk_batch_put(dk_batch *batch, dk_bytes key, dk_bytes value) {
  leveldb_writebatch_put(changes_of(batch), (const char *)key.data, key.size,
                         (const char *)value.data, value.size);
  batch->bytes += key.size + value.size;
}

void dk_batch_delete(dk_batch *batch, dk_bytes key) {
  leveldb_writebatch_delete(changes_of(batch), (const char *)key.data, key.size);
  batch->bytes += key.size;
}

void dk_batch_take(dk_batch *batch, dk_batch *source) {
  if (batch->bytes == 0) {
    dk_batch_free(batch);
    *batch = *source;
    *source = (dk_batch){};
    return;
  }
  leveldb_writebatch_append(batch->changes, changes_of(source));
  batch->bytes += source->bytes;
  dk_batch_free(source);
}

void dk_batch_free(dk_batch *batch) {
  if (batch->changes != nullptr) {
    leveldb_writebatch_destroy(batch->changes);
  }
  *batch = (dk_batch){};
}

/* -1 if it is not known. */
static off_t log_size(const dk_db *db) {
  return db->log >= 0 ? lseek(db->log, 0, SEEK_END) : -1;
}

static dk_status open_newest_log(dk_db *db, dk_error *error) {
  dk_descriptor_close(&db->log);
  DK_AUTO_BUFFER logs = {};
  DK_TRY(dk_list_numbered(db->path, DK_LOG_SUFFIX, &logs, error));
  if (logs.size == 0) {
    return dk_db_damaged(db, "its log is missing", error);
  }
  const uint64_t newest = DK_BUFFER_ITEMS(&logs, uint64_t)[DK_BUFFER_COUNT(&logs, uint64_t) - 1];
  DK_AUTO_FREE char *path = dk_numbered_path(db->path, newest, DK_LOG_SUFFIX);
  db->log = open(path, O_RDONLY | O_CLOEXEC);
  db->log_bytes = log_size(db);
  return fsync(db->folder) == 0 ? DK_OK : dk_fail_errno(error, errno, "cannot sync %s", db->path);
}

/* LevelDB starts a new log without syncing the folder, so power loss could take the whole file. A
 * write that did not make the known log grow went to a new one. */
static dk_status follow_log(dk_db *db, dk_error *error) {
  const off_t before = db->log_bytes;
  db->log_bytes = log_size(db);
  return db->log_bytes > before ? DK_OK : open_newest_log(db, error);
}

dk_status dk_db_write(dk_db *db, dk_batch *batch, bool sync, dk_error *error) {
  if (db->write_error.status == DK_OK) {
    char *message = nullptr;
    leveldb_writeoptions_set_sync(db->writing, sync);
    leveldb_write(db->handle, db->writing, changes_of(batch), &message);
    if (convert(db, message, &db->write_error) == DK_OK) {
      (void)follow_log(db, &db->write_error);
    }
  }
  leveldb_writebatch_clear(changes_of(batch));
  batch->bytes = 0;
  if (db->write_error.status != DK_OK) {
    *error = db->write_error;
  }
  return db->write_error.status;
}

void dk_db_flush(dk_db *db) {
  /* Compacting any range first flushes the memtable, and this one holds no key. */
  leveldb_compact_range(db->handle, "", 0, "", 0);
  /* LevelDB remembers any failure of that but one: to start the next log. */
  if (db->write_error.status == DK_OK && open_newest_log(db, &db->write_error) == DK_OK &&
      db->log_bytes != 0) {
    dk_error_set(&db->write_error, DK_IO, "cannot start a new log in %s", db->path);
  }
}

void dk_db_reclaim(dk_db *db, dk_bytes from, dk_bytes to) {
  leveldb_compact_range(db->handle, (const char *)from.data, from.size, (const char *)to.data,
                        to.size);
}

dk_cursor dk_cursor_open(dk_db *db) {
  check_sizes_if_due(db);
  return (dk_cursor){.db = db, .iterator = leveldb_create_iterator(db->handle, db->reading)};
}

static void take_record(dk_cursor *cursor) {
  cursor->valid = leveldb_iter_valid(cursor->iterator);
  if (cursor->valid) {
    cursor->key.data = (const uint8_t *)leveldb_iter_key(cursor->iterator, &cursor->key.size);
    cursor->value.data = (const uint8_t *)leveldb_iter_value(cursor->iterator, &cursor->value.size);
    cursor->valid = dk_bytes_start_with(cursor->key, dk_buffer_bytes(&cursor->prefix));
  }
}

/* An iterator steps over a bad block, so every move must ask. */
static void arrive(dk_cursor *cursor) {
  DK_AUTO_FREE char *message = nullptr;
  leveldb_iter_get_error(cursor->iterator, &message);
  take_record(cursor);
  cursor->valid = cursor->valid && message == nullptr;
}

void dk_cursor_seek(dk_cursor *cursor, dk_bytes from, size_t prefix_size) {
  cursor->prefix.size = 0;
  dk_buffer_put(&cursor->prefix, dk_bytes_of(from.data, prefix_size));
  if (cursor->db->short_table != 0) {
    cursor->valid = false;
    return;
  }
  leveldb_iter_seek(cursor->iterator, (const char *)from.data, from.size);
  arrive(cursor);
}

void dk_cursor_next(dk_cursor *cursor) {
  leveldb_iter_next(cursor->iterator);
  arrive(cursor);
}

void dk_cursor_next_unchecked(dk_cursor *cursor) {
  leveldb_iter_next(cursor->iterator);
  take_record(cursor);
}

dk_status dk_cursor_check(const dk_cursor *cursor, dk_error *error) {
  DK_TRY(check_no_short_table(cursor->db, error));
  char *message = nullptr;
  leveldb_iter_get_error(cursor->iterator, &message);
  return convert(cursor->db, message, error);
}

dk_status dk_cursor_find(dk_cursor *cursor, dk_bytes key, dk_error *error) {
  dk_cursor_seek(cursor, key, key.size);
  cursor->valid = cursor->valid && cursor->key.size == key.size;
  return cursor->valid ? DK_OK : dk_cursor_check(cursor, error);
}

void dk_cursor_close(dk_cursor *cursor) {
  if (cursor->iterator != nullptr) {
    leveldb_iter_destroy(cursor->iterator);
  }
  dk_buffer_free(&cursor->prefix);
  *cursor = (dk_cursor){};
}
