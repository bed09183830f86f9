#include "keystore/store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static dk_status fail(const dk_spool *spool, dk_error *error) {
  return dk_fail_errno(error, errno, "cannot keep the input in %s", spool->folder->path);
}

static dk_status open_file(dk_spool *spool, dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s/spool-XXXXXX", spool->folder->path);
  const int descriptor = mkostemp(path, O_CLOEXEC);
  spool->file = descriptor < 0 ? nullptr : fdopen(descriptor, "w+");
  return spool->file != nullptr && unlink(path) == 0 ? DK_OK : fail(spool, error);
}

dk_status dk_spool_append(dk_spool *spool, dk_bytes bytes, dk_error *error) {
  DK_TRY(dk_folder_check_room(spool->folder, error));
  DK_TRY(spool->file != nullptr ? DK_OK : open_file(spool, error));
  spool->contents.size += bytes.size;
  return fwrite(bytes.data, bytes.size, 1, spool->file) == 1 ? DK_OK : fail(spool, error);
}

dk_status dk_spool_map(dk_spool *spool, dk_error *error) {
  DK_TRY(fflush(spool->file) == 0 ? DK_OK : fail(spool, error));
  const void *mapped =
      mmap(nullptr, spool->contents.size, PROT_READ, MAP_SHARED, fileno(spool->file), 0);
  DK_TRY(mapped != MAP_FAILED ? DK_OK : fail(spool, error));
  spool->contents.data = mapped;
  return DK_OK;
}

void dk_spool_free(dk_spool *spool) {
  if (spool->contents.data != nullptr) {
    munmap((void *)spool->contents.data, spool->contents.size);
  }
  if (spool->file != nullptr) {
    fclose(spool->file);
  }
}
