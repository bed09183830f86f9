#include "keystore/store/db.h"

#include <errno.h>
#include <leveldb/c.h>
#include <sys/resource.h>

#define TABLE_FILE_BYTES (32 * DK_MIB)
#define BLOOM_BITS_PER_KEY 10

struct dk_db {
  leveldb_t *handle;
  leveldb_filterpolicy_t *bloom;
  leveldb_readoptions_t *reading;
  leveldb_writeoptions_t *writing;
  char *path;
  const char *damage_advice;
  dk_error write_error;
};

/* Frees `message`. LevelDB's errors are only strings. */
static dk_status convert(const dk_db *db, char *message, dk_error *error) {
  DK_AUTO_FREE char *text = message;
  if (text == NULL) {
    return DK_OK;
  }
  if (strncmp(text, "IO error", strlen("IO error")) != 0 || strstr(text, strerror(ENOENT))) {
    return dk_fail(error, DK_DAMAGED, "%s is damaged (%s): %s", db->path, text, db->damage_advice);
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

dk_status dk_db_open(const char *path, const dk_db_options *options, dk_db **db_out,
                     dk_error *error) {
  dk_db *db = dk_allocate(1, sizeof *db);
  db->path = dk_copy_string(path);
  db->damage_advice = options->damage_advice;
  db->bloom = leveldb_filterpolicy_create_bloom(BLOOM_BITS_PER_KEY);
  db->writing = leveldb_writeoptions_create();
  db->reading = leveldb_readoptions_create();
  leveldb_readoptions_set_verify_checksums(db->reading, true);

  leveldb_options_t *settings = leveldb_options_create();
  leveldb_options_set_create_if_missing(settings, options->create);
  leveldb_options_set_error_if_exists(settings, options->create);
  leveldb_options_set_paranoid_checks(settings, true);
  leveldb_options_set_compression(settings, leveldb_no_compression);
  leveldb_options_set_filter_policy(settings, db->bloom);
  leveldb_options_set_write_buffer_size(settings, options->write_buffer_bytes);
  leveldb_options_set_block_size(settings, options->block_bytes);
  leveldb_options_set_max_file_size(settings, TABLE_FILE_BYTES);
  leveldb_options_set_max_open_files(settings, open_file_limit());
  char *message = NULL;
  db->handle = leveldb_open(settings, path, &message);
  leveldb_options_destroy(settings);

  const dk_status status = convert(db, message, error);
  if (status != DK_OK) {
    dk_db_close(db);
    return status;
  }
  *db_out = db;
  return DK_OK;
}

void dk_db_close(dk_db *db) {
  if (db == NULL) {
    return;
  }
  if (db->handle != NULL) {
    leveldb_close(db->handle);
  }
  leveldb_filterpolicy_destroy(db->bloom);
  leveldb_readoptions_destroy(db->reading);
  leveldb_writeoptions_destroy(db->writing);
  free(db->path);
  free(db);
}

dk_status dk_db_destroy(const char *path, dk_error *error) {
  leveldb_options_t *settings = leveldb_options_create();
  DK_AUTO_FREE char *message = NULL;
  leveldb_destroy_db(settings, path, &message);
  leveldb_options_destroy(settings);
  return message == NULL ? DK_OK : dk_fail(error, DK_IO, "cannot remove %s: %s", path, message);
}

dk_status dk_db_get(dk_db *db, dk_bytes key, dk_buffer *value, bool *found, dk_error *error) {
  char *message = NULL;
  size_t size = 0;
  DK_AUTO_FREE char *stored =
      leveldb_get(db->handle, db->reading, (const char *)key.data, key.size, &size, &message);
  value->size = 0;
  dk_buffer_put(value, dk_bytes_of(stored, size));
  *found = stored != NULL;
  return convert(db, message, error);
}

uint64_t dk_db_size_between(dk_db *db, dk_bytes from, dk_bytes to) {
  const char *first = (const char *)from.data;
  const char *limit = (const char *)to.data;
  uint64_t size = 0;
  leveldb_approximate_sizes(db->handle, 1, &first, &from.size, &limit, &to.size, &size);
  return size;
}

static leveldb_writebatch_t *changes_of(dk_batch *batch) {
  if (batch->changes == NULL) {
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
    *source = (dk_batch){0};
    return;
  }
  leveldb_writebatch_append(batch->changes, changes_of(source));
  batch->bytes += source->bytes;
  dk_batch_free(source);
}

void dk_batch_free(dk_batch *batch) {
  if (batch->changes != NULL) {
    leveldb_writebatch_destroy(batch->changes);
  }
  *batch = (dk_batch){0};
}

dk_status dk_db_write(dk_db *db, dk_batch *batch, bool sync, dk_error *error) {
  if (db->write_error.status == DK_OK) {
    char *message = NULL;
    leveldb_writeoptions_set_sync(db->writing, sync);
    leveldb_write(db->handle, db->writing, changes_of(batch), &message);
    convert(db, message, &db->write_error);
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
}

dk_cursor dk_cursor_open(dk_db *db) {
  return (dk_cursor){.db = db, .iterator = leveldb_create_iterator(db->handle, db->reading)};
}

/* An iterator steps over a bad block, so every move must ask. */
static void arrive(dk_cursor *cursor) {
  DK_AUTO_FREE char *message = NULL;
  leveldb_iter_get_error(cursor->iterator, &message);
  cursor->valid = message == NULL && leveldb_iter_valid(cursor->iterator);
  if (cursor->valid) {
    cursor->key.data = (const uint8_t *)leveldb_iter_key(cursor->iterator, &cursor->key.size);
    cursor->value.data = (const uint8_t *)leveldb_iter_value(cursor->iterator, &cursor->value.size);
    cursor->valid = dk_bytes_start_with(cursor->key, dk_buffer_bytes(&cursor->prefix));
  }
}

void dk_cursor_seek(dk_cursor *cursor, dk_bytes from, size_t prefix_size) {
  cursor->prefix.size = 0;
  dk_buffer_put(&cursor->prefix, dk_bytes_of(from.data, prefix_size));
  leveldb_iter_seek(cursor->iterator, (const char *)from.data, from.size);
  arrive(cursor);
}

void dk_cursor_next(dk_cursor *cursor) {
  leveldb_iter_next(cursor->iterator);
  arrive(cursor);
}

dk_status dk_cursor_check(const dk_cursor *cursor, dk_error *error) {
  char *message = NULL;
  leveldb_iter_get_error(cursor->iterator, &message);
  return convert(cursor->db, message, error);
}

dk_status dk_cursor_find(dk_cursor *cursor, dk_bytes key, dk_error *error) {
  dk_cursor_seek(cursor, key, key.size);
  cursor->valid = cursor->valid && cursor->key.size == key.size;
  return cursor->valid ? DK_OK : dk_cursor_check(cursor, error);
}

void dk_cursor_close(dk_cursor *cursor) {
  if (cursor->iterator != NULL) {
    leveldb_iter_destroy(cursor->iterator);
  }
  dk_buffer_free(&cursor->prefix);
  *cursor = (dk_cursor){0};
}
