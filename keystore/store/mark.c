#include "keystore/store/mark.h"

#include "base/reader.h"
#include "keystore/store/file_identity.h"
#include "keystore/store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define STAGED_MARK DK_MARK_FILE ".new"

/* The file is a `progress` and then an `origin`. One that fails its check says nothing. */
typedef struct {
  uint64_t commit;
  uint64_t complement;
} progress;

typedef struct {
  dk_file_identity folder;
  dk_file_identity file;
  uint64_t checksum;
} origin;

static uint64_t checksum_of(const origin *place) {
  return XXH3_64bits(place, offsetof(origin, checksum));
}

static dk_status find_origin(const dk_folder *folder, const char *name, origin *place,
                             dk_error *error) {
  if (!dk_file_identify(folder->descriptor, ".", &place->folder) ||
      !dk_file_identify(folder->descriptor, name, &place->file)) {
    return dk_fail_errno(error, errno, "cannot examine %s/%s", folder->path, name);
  }
  return DK_OK;
}

dk_status dk_mark_read(const dk_folder *folder, dk_mark *mark, dk_error *error) {
  *mark = (dk_mark){};
  if (!dk_folder_has(folder, DK_MARK_FILE)) {
    return DK_OK;
  }
  DK_AUTO_FREE char *path = dk_format("%s/" DK_MARK_FILE, folder->path);
  DK_AUTO_BUFFER contents = {};
  DK_TRY(dk_file_read(path, true, &contents, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&contents));
  progress reached;
  origin stated;
  dk_read_into(&reader, &reached, sizeof reached);
  dk_read_into(&reader, &stated, sizeof stated);
  if (reached.commit == ~reached.complement) {
    mark->has_commit = true;
    mark->commit = reached.commit;
  }
  if (stated.checksum == checksum_of(&stated)) {
    origin actual;
    DK_TRY(find_origin(folder, DK_MARK_FILE, &actual, error));
    mark->is_copy = dk_file_identities_differ(&stated.folder, &actual.folder) ||
                    dk_file_identities_differ(&stated.file, &actual.file);
  }
  return DK_OK;
}

static dk_status write_at(int descriptor, dk_bytes bytes, off_t offset, dk_error *error) {
  errno = EIO; /* for a short write */
  if (pwrite(descriptor, bytes.data, bytes.size, offset) != (ssize_t)bytes.size) {
    return dk_fail_errno(error, errno, "cannot write the store's mark");
  }
  return DK_OK;
}

dk_status dk_mark_advance(int descriptor, uint64_t commit, dk_error *error) {
  const progress reached = {.commit = commit, .complement = ~commit};
  return write_at(descriptor, dk_bytes_of(&reached, sizeof reached), 0, error);
}

static dk_status write_origin(int descriptor, origin place, dk_error *error) {
  place.checksum = checksum_of(&place);
  return write_at(descriptor, dk_bytes_of(&place, sizeof place), sizeof(progress), error);
}

/* A copy made of hard links keeps the old file alive, and could bring that very file back. So once
 * the store has a new one, the old one is made to name a file that does not exist. */
static dk_status disown(int old, dk_error *error) {
  struct stat file;
  if (old < 0 || fstat(old, &file) != 0 || file.st_nlink == 0) {
    return DK_OK;
  }
  return write_origin(old, (origin){.file.inode = UINT64_MAX}, error);
}

static dk_status fill_and_install(const dk_folder *folder, int staged, uint64_t commit,
                                  dk_error *error) {
  origin place;
  DK_TRY(find_origin(folder, STAGED_MARK, &place, error));
  DK_TRY(dk_mark_advance(staged, commit, error));
  DK_TRY(write_origin(staged, place, error));
  DK_AUTO_FREE char *from = dk_format("%s/" STAGED_MARK, folder->path);
  DK_AUTO_FREE char *to = dk_format("%s/" DK_MARK_FILE, folder->path);
  if (fdatasync(staged) != 0 || rename(from, to) != 0) {
    return dk_fail_errno(error, errno, "cannot write %s", to);
  }
  return dk_sync_folder(folder->path, error);
}

dk_status dk_mark_renew(const dk_folder *folder, uint64_t commit, int *descriptor,
                        dk_error *error) {
  dk_mark before;
  DK_TRY(dk_mark_read(folder, &before, error));
  /* A copy must leave the old file alone, as it may be the original's too. */
  DK_AUTO_DESCRIPTOR old =
      before.is_copy ? -1 : openat(folder->descriptor, DK_MARK_FILE, O_WRONLY | O_CLOEXEC);
  DK_AUTO_DESCRIPTOR staged =
      openat(folder->descriptor, STAGED_MARK, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (staged < 0) {
    return dk_fail_errno(error, errno, "cannot write %s/" STAGED_MARK, folder->path);
  }
  DK_TRY(fill_and_install(folder, staged, commit, error));
  DK_TRY(disown(old, error));
  *descriptor = staged;
  staged = -1;
  return DK_OK;
}
