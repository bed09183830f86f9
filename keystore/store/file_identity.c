#include "keystore/store/file_identity.h"

#include "base/memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <xxhash.h>

constexpr uint64_t NANOS_A_SECOND = 1'000'000'000;

static uint64_t hash_handle(int folder, const char *name) {
  struct statfs system;
  /* FUSE makes its handles up anew at each mount. */
  if (fstatfs(folder, &system) != 0 || system.f_type == FUSE_SUPER_MAGIC) {
    return 0;
  }
  DK_AUTO_FREE struct file_handle *handle = dk_allocate(1, sizeof *handle + MAX_HANDLE_SZ);
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (name_to_handle_at(folder, name, handle, &mount, 0) != 0) {
    return 0;
  }
  return XXH3_64bits(handle->f_handle, handle->handle_bytes);
}

bool dk_file_identify(int folder, const char *name, dk_file_identity *identity) {
  struct statx file;
  if (statx(folder, name, 0, STATX_TYPE | STATX_INO | STATX_BTIME, &file) != 0) {
    return false;
  }
  *identity = (dk_file_identity){.inode = file.stx_ino, .handle_hash = hash_handle(folder, name)};
  if (file.stx_mask & STATX_BTIME) {
    identity->birth_nanos =
        (uint64_t)file.stx_btime.tv_sec * NANOS_A_SECOND + file.stx_btime.tv_nsec;
  }
  /* An overlay of several file systems numbers its folders anew at each mount. */
  if (S_ISDIR(file.stx_mode) && identity->birth_nanos != 0) {
    identity->inode = 0;
  }
  return true;
}

static bool differ(uint64_t a, uint64_t b) {
  return a != 0 && b != 0 && a != b;
}

bool dk_file_identities_differ(const dk_file_identity *a, const dk_file_identity *b) {
  return differ(a->inode, b->inode) || differ(a->birth_nanos, b->birth_nanos) ||
         differ(a->handle_hash, b->handle_hash);
}
