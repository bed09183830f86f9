#include "keystore/store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAIN "main"
#define STAGING "main.new"
#define FREE_FLOOR_BYTES (256 * DK_MIB)

static dk_status no_store(const char *path, dk_error *error) {
  return dk_fail(error, DK_NOT_FOUND, "there is no store at %s: `dimkey init` makes one", path);
}

static dk_status sync_folder(const char *path, dk_error *error) {
  const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const dk_status status = descriptor >= 0 && fsync(descriptor) == 0
                               ? DK_OK
                               : dk_fail_errno(error, errno, "cannot sync %s", path);
  if (descriptor >= 0) {
    close(descriptor);
  }
  return status;
}

static dk_status make_folders(const char *path, mode_t mode, dk_error *error) {
  if (access(path, F_OK) == 0) {
    return DK_OK;
  }
  if (errno != ENOENT || path[0] == '\0') {
    return dk_fail_errno(error, errno, "cannot make the folder %s", path);
  }
  DK_AUTO_FREE char *copy = dk_copy_string(path);
  const char *parent = dirname(copy);
  DK_TRY(make_folders(parent, 0777, error));
  if (mkdir(path, mode) != 0 && errno != EEXIST) {
    return dk_fail_errno(error, errno, "cannot make the folder %s", path);
  }
  return sync_folder(parent, error);
}

dk_status dk_folder_open(dk_folder *folder, const char *path, bool make, dk_error *error) {
  DK_TRY(make ? make_folders(path, 0700, error) : DK_OK);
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
  if (folder->path != NULL) {
    close(folder->descriptor);
    free(folder->path);
    folder->path = NULL;
  }
}

bool dk_folder_has(const dk_folder *folder, const char *name) {
  return faccessat(folder->descriptor, name, F_OK, 0) == 0 || errno != ENOENT;
}

bool dk_folder_has_store(const dk_folder *folder) {
  /* What is left of a damaged store must never be taken for a place to start a new one. */
  return dk_folder_has(folder, MAIN) || dk_folder_has(folder, "mark");
}

static dk_status check_empty(const dk_folder *folder, dk_error *error) {
  DIR *listing = opendir(folder->path);
  if (listing == NULL) {
    return dk_fail_errno(error, errno, "cannot list %s", folder->path);
  }
  dk_status status = DK_OK;
  for (const struct dirent *entry; status == DK_OK && (entry = readdir(listing)) != NULL;) {
    const char *name = entry->d_name;
    if (name[0] != '.' && strcmp(name, "lost+found") != 0 && strcmp(name, STAGING) != 0) {
      status = dk_fail(error, DK_EXISTS, "a new store needs an empty folder, but %s holds %s",
                       folder->path, dk_quote(dk_bytes_of_string(name)).text);
    }
  }
  closedir(listing);
  return status;
}

static dk_db_options main_options(size_t write_buffer_bytes) {
  return (dk_db_options){.write_buffer_bytes = write_buffer_bytes,
                         .block_bytes = 4 * DK_KIB,
                         .damage_advice =
                             "restore a backup, or salvage the store with `dimkey repair NEW_DIR`"};
}

static dk_status fill_staging(const char *staging, dk_folder_filler *fill, void *context,
                              dk_error *error) {
  DK_TRY(dk_db_destroy(staging, error));
  DK_TRY(make_folders(staging, 0700, error));
  dk_db_options options = main_options(4 * DK_MIB);
  options.create = true;
  dk_db *db = NULL;
  DK_TRY(dk_db_open(staging, &options, &db, error));
  const dk_status status = fill(db, context, error);
  dk_db_close(db);
  return status == DK_OK ? sync_folder(staging, error) : status;
}

dk_status dk_folder_create_store(const dk_folder *folder, dk_folder_filler *fill, void *context,
                                 dk_error *error) {
  DK_TRY(check_empty(folder, error));
  DK_AUTO_FREE char *staging = dk_format("%s/" STAGING, folder->path);
  DK_AUTO_FREE char *main = dk_format("%s/" MAIN, folder->path);
  if (fill_staging(staging, fill, context, error) != DK_OK) {
    dk_error ignored;
    const dk_status removed = dk_db_destroy(staging, &ignored);
    (void)removed; /* the next attempt starts by removing it */
    return error->status;
  }
  if (rename(staging, main) != 0) {
    return dk_fail_errno(error, errno, "cannot make %s", main);
  }
  return sync_folder(folder->path, error);
}

dk_status dk_folder_open_main(const dk_folder *folder, size_t write_buffer_bytes, dk_db **db,
                              dk_error *error) {
  if (!dk_folder_has_store(folder)) {
    return no_store(folder->path, error);
  }
  DK_AUTO_FREE char *main = dk_format("%s/" MAIN, folder->path);
  const dk_db_options options = main_options(write_buffer_bytes);
  return dk_db_open(main, &options, db, error);
}

uint64_t dk_folder_free_bytes(const dk_folder *folder) {
  struct statvfs disk = {0};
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
