#include "keystore/store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

constexpr size_t PAGE_BYTES = 4 * DK_KIB;

void dk_descriptor_close(int *descriptor) {
  if (*descriptor >= 0) {
    close(*descriptor);
  }
  *descriptor = -1;
}

/* Keeps errno. Gives `succeeded`. */
static bool close_after(int descriptor, bool succeeded) {
  const int number = errno;
  if (descriptor >= 0) {
    close(descriptor);
  }
  errno = number;
  return succeeded;
}

/* As against a lack of rights or of descriptors. Ext4 and XFS give the last two for a bad inode. */
static bool is_disk_fault(int number) {
  return number == EIO || number == EBADMSG || number == EUCLEAN;
}

static bool read_all(int descriptor, bool past_bad_sectors, dk_buffer *contents) {
  struct stat file;
  if (fstat(descriptor, &file) != 0) {
    return false;
  }
  const size_t size = (size_t)file.st_size;
  dk_buffer_reserve(contents, size);
  while (contents->size < size) {
    uint8_t *end = contents->data + contents->size;
    ssize_t count = pread(descriptor, end, size - contents->size, (off_t)contents->size);
    if (count < 0 && past_bad_sectors && is_disk_fault(errno)) {
      count = (ssize_t)DK_MIN(PAGE_BYTES, size - contents->size);
      memset(end, 0, (size_t)count);
    }
    if (count <= 0) {
      return count == 0;
    }
    contents->size += (size_t)count;
  }
  return true;
}

dk_status dk_file_read(const char *path, bool past_bad_sectors, dk_buffer *contents,
                       dk_error *error) {
  contents->size = 0;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) {
    return dk_fail(error, DK_NOT_FOUND, "%s is missing", path);
  }
  if (descriptor < 0 && past_bad_sectors && is_disk_fault(errno)) {
    return DK_OK;
  }
  return descriptor >= 0 &&
                 close_after(descriptor, read_all(descriptor, past_bad_sectors, contents))
             ? DK_OK
             : dk_fail_errno(error, errno, "cannot read %s", path);
}

dk_status dk_file_write(const char *path, dk_bytes contents, dk_error *error) {
  const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  ssize_t count = descriptor < 0 ? -1 : 0;
  while (contents.size > 0 && count >= 0) {
    count = write(descriptor, contents.data, contents.size);
    contents = dk_bytes_after(contents, count < 0 ? 0 : (size_t)count);
  }
  return close_after(descriptor, count >= 0) ? DK_OK
                                             : dk_fail_errno(error, errno, "cannot write %s", path);
}

char *dk_numbered_path(const char *folder, uint64_t number, const char *suffix) {
  return dk_format("%s/%06" PRIu64 "%s", folder, number, suffix);
}

dk_status dk_list_numbered(const char *folder, const char *suffix, dk_buffer *numbers,
                           dk_error *error) {
  struct dirent **names = nullptr;
  const int count = scandir(folder, &names, nullptr, nullptr);
  if (count < 0) {
    return dk_fail_errno(error, errno, "cannot list %s", folder);
  }
  for (int i = 0; i < count; i++) {
    char *rest = nullptr;
    const uint64_t number = strtoull(names[i]->d_name, &rest, 10);
    if (rest != names[i]->d_name && strcmp(rest, suffix) == 0) {
      uint64_t *place = DK_BUFFER_PUSH(numbers, uint64_t);
      for (; place > DK_BUFFER_ITEMS(numbers, uint64_t) && place[-1] > number; place--) {
        place[0] = place[-1];
      }
      *place = number;
    }
    free(names[i]);
  }
  free(names);
  return DK_OK;
}

dk_status dk_sync_folder(const char *path, dk_error *error) {
  const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return close_after(descriptor, descriptor >= 0 && fsync(descriptor) == 0)
             ? DK_OK
             : dk_fail_errno(error, errno, "cannot sync %s", path);
}

/* LevelDB makes its files readable by all, less the umask. A default ACL takes the umask's place.
 * Where the file system has none, the folder's own mode keeps others out. */
static void keep_new_files_private(const char *path) {
  static const struct {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entries[3];
  } owner_only = {
      {POSIX_ACL_XATTR_VERSION},
      {{ACL_USER_OBJ, ACL_READ | ACL_WRITE | ACL_EXECUTE}, {ACL_GROUP_OBJ}, {ACL_OTHER}}};
  setxattr(path, "system.posix_acl_default", &owner_only, sizeof owner_only, 0);
}

static dk_status make_folders(const char *path, bool private, dk_error *error) {
  if (access(path, F_OK) == 0) {
    return DK_OK;
  }
  if (errno != ENOENT || path[0] == '\0') {
    return dk_fail_errno(error, errno, "cannot make the folder %s", path);
  }
  DK_AUTO_FREE char *copy = dk_copy_string(path);
  const char *parent = dirname(copy);
  DK_TRY(make_folders(parent, false, error));
  if (mkdir(path, private ? 0700 : 0777) != 0 && errno != EEXIST) {
    return dk_fail_errno(error, errno, "cannot make the folder %s", path);
  }
  if (private) {
    keep_new_files_private(path);
  }
  return dk_sync_folder(parent, error);
}

dk_status dk_make_private_folder(const char *path, dk_error *error) {
  return make_folders(path, true, error);
}
