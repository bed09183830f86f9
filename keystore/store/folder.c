#include "keystore/store/folder.h"

#include "keystore/store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PROBE ".probe"
#define STAGING "main.new"
constexpr size_t FREE_FLOOR_BYTES = 256 * DK_MIB;

static dk_status no_store(const char *path, dk_error *error) {
  return dk_fail(error, DK_NOT_FOUND, "there is no store at %s: `dimkey init` makes one", path);
}

dk_status dk_folder_open(dk_folder *folder, const char *path, bool make, dk_error *error) {
  DK_TRY(make ? dk_make_private_folder(path, error) : DK_OK);
  const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) {
    return errno == ENOENT ? no_store(path, error)
                           : dk_fail_errno(error, errno, "cannot open the store at %s", path);
  }
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    const int number = errno;
    close(descriptor);
    return number != EWOULDBLOCK
               ? dk_fail_errno(error, number, "cannot lock the store at %s", path)
               : dk_fail(error, DK_CONFLICT,
                         "the store at %s is in use by another process: if that is a server, reach "
                         "it with --server",
                         path);
  }
  *folder = (dk_folder){.path = dk_copy_string(path), .descriptor = descriptor};
  return DK_OK;
}

void dk_folder_close(dk_folder *folder) {
  if (folder->path != nullptr) {
    close(folder->descriptor);
    free(folder->path);
    folder->path = nullptr;
  }
}

bool dk_folder_has(const dk_folder *folder, const char *name) {
  return faccessat(folder->descriptor, name, F_OK, 0) == 0 || errno != ENOENT;
}

bool dk_folder_has_store(const dk_folder *folder) {
  /* What is left of a damaged store must never be taken for a place to start a new one. */
  return dk_folder_has(folder, DK_MAIN_FOLDER) || dk_folder_has(folder, DK_MARK_FILE);
}

static dk_status check_empty(const dk_folder *folder, dk_error *error) {
  DIR *listing = opendir(folder->path);
  if (listing == nullptr) {
    return dk_fail_errno(error, errno, "cannot list %s", folder->path);
  }
  dk_status status = DK_OK;
  for (const struct dirent *entry; status == DK_OK && (entry = readdir(listing)) != nullptr;) {
    const char *name = entry->d_name;
    if (name[0] != '.' && strcmp(name, "lost+found") != 0 && strcmp(name, STAGING) != 0) {
      status = dk_fail(error, DK_EXISTS, "a new store needs an empty folder, but %s holds %s",
                       folder->path, dk_quote(dk_bytes_of_string(name)).text);
    }
  }
  closedir(listing);
  return status;
}

dk_db_options dk_folder_main_options(size_t write_buffer_bytes) {
  return (dk_db_options){.write_buffer_bytes = write_buffer_bytes,
                         /* A get reads, and checksums, a whole block. */
                         .block_bytes = DK_KIB,
                         .damage_advice = DK_MAIN_DAMAGE_ADVICE};
}

static dk_status remove_database(const dk_folder *folder, const char *name, dk_error *error) {
  if (!dk_folder_has(folder, name)) {
    return DK_OK;
  }
  DK_AUTO_FREE char *path = dk_format("%s/%s", folder->path, name);
  DK_TRY(dk_db_destroy(path, error));
  return dk_sync_folder(dk_folder_has(folder, name) ? path : folder->path, error);
}

static dk_status fill_staging(const dk_folder *folder, dk_folder_filler *fill, void *context,
                              dk_error *error) {
  DK_AUTO_FREE char *staging = dk_format("%s/" STAGING, folder->path);
  dk_db_options options = dk_folder_main_options(8 * DK_MIB);
  options.create = true;
  DK_AUTO_DB *db = nullptr;
  DK_TRY(dk_db_open(staging, &options, &db, error));
  return fill(db, context, error);
}

/* `flags` are those of renameat2. */
static dk_status install(const dk_folder *folder, dk_folder_filler *fill, void *context,
                         unsigned flags, dk_error *error) {
  DK_TRY(remove_database(folder, STAGING, error));
  DK_TRY(fill_staging(folder, fill, context, error));
  DK_AUTO_FREE char *staging = dk_format("%s/" STAGING, folder->path);
  DK_AUTO_FREE char *main = dk_format("%s/" DK_MAIN_FOLDER, folder->path);
  DK_TRY(dk_sync_folder(staging, error));
  DK_TRY(
      remove_database(folder, DK_ROWS_FOLDER, error)); /* they follow from the old records alone */
  if (renameat2(AT_FDCWD, staging, AT_FDCWD, main, flags) != 0) {
    return dk_fail_errno(error, errno, "cannot put %s in the place of %s", staging, main);
  }
  return DK_OK;
}

/* What is left under the staging name is unfinished or, after an exchange, the old database: so
 * the exchange must be on disk before that is removed. */
static dk_status install_and_tidy(const dk_folder *folder, dk_folder_filler *fill, void *context,
                                  unsigned flags, dk_error *error) {
  const dk_status status = install(folder, fill, context, flags, error);
  dk_error later;
  if (dk_sync_folder(folder->path, &later) != DK_OK ||
      remove_database(folder, STAGING, &later) != DK_OK) {
    *error = status == DK_OK ? later : *error;
    return error->status;
  }
  return status;
}

dk_status dk_folder_create_store(const dk_folder *folder, dk_folder_filler *fill, void *context,
                                 dk_error *error) {
  DK_TRY(check_empty(folder, error));
  return install_and_tidy(folder, fill, context, 0, error);
}

dk_status dk_folder_replace_store(const dk_folder *folder, dk_folder_filler *fill, void *context,
                                  dk_error *error) {
  return install_and_tidy(folder, fill, context, RENAME_EXCHANGE, error);
}

dk_status dk_folder_check_store(const dk_folder *folder, dk_error *error) {
  return dk_folder_has_store(folder) ? DK_OK : no_store(folder->path, error);
}

dk_status dk_folder_settle(const dk_folder *folder, dk_error *error) {
  DK_TRY(dk_folder_check_store(folder, error));
  DK_TRY(dk_sync_folder(folder->path, error));
  return dk_folder_has(folder, DK_MAIN_FOLDER) ? remove_database(folder, STAGING, error) : DK_OK;
}

dk_status dk_folder_open_main(const dk_folder *folder, size_t write_buffer_bytes, dk_db **db,
                              dk_error *error) {
  DK_AUTO_FREE char *main = dk_format("%s/" DK_MAIN_FOLDER, folder->path);
  const dk_db_options options = dk_folder_main_options(write_buffer_bytes);
  return dk_db_open(main, &options, db, error);
}

dk_status dk_folder_try_writing(const dk_folder *folder, size_t bytes, dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s/" PROBE, folder->path);
  const int probe = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  int number = probe < 0 ? errno : posix_fallocate(probe, 0, (off_t)bytes);
  number = number == 0 && fdatasync(probe) != 0 ? errno : number;
  if (probe >= 0) {
    close(probe);
    unlink(path);
  }
  return number == 0 ? DK_OK : dk_fail_errno(error, number, "cannot write in %s", folder->path);
}

uint64_t dk_folder_free_bytes(const dk_folder *folder) {
  struct statvfs disk = {};
  fstatvfs(folder->descriptor, &disk);
  return (uint64_t)disk.f_bavail * disk.f_frsize;
}

dk_status dk_folder_check_room(const dk_folder *folder, dk_error *error) {
  struct statvfs disk;
  if (fstatvfs(folder->descriptor, &disk) != 0) {
    return dk_fail_errno(error, errno, "cannot read the free space at %s", folder->path);
  }
  const uint64_t floor = DK_MIN((uint64_t)disk.f_blocks * disk.f_frsize / 4, FREE_FLOOR_BYTES);
  if ((uint64_t)disk.f_bavail * disk.f_frsize < floor) {
    return dk_fail(error, DK_DISK_FULL,
                   "the store's disk has less than %" PRIu64 " MiB free: writes resume once there "
                   "is room",
                   floor / DK_MIB);
  }
  return DK_OK;
}
