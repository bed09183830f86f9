#include "service/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static dk_status read_open_file(int descriptor, const char *path, dk_arena *arena,
                                const char **text, dk_error *error) {
  struct stat facts;
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) || (size_t)facts.st_size > DK_MIB) {
    return dk_fail(error, DK_INVALID, "%s is not a regular file of at most 1 MiB", path);
  }
  char *contents = dk_arena_allocate(arena, (size_t)facts.st_size + 1, 1);
  if (read(descriptor, contents, (size_t)facts.st_size) < 0) {
    return dk_fail_errno(error, errno, "cannot read %s", path);
  }
  const size_t mark = strlen(BYTE_ORDER_MARK);
  *text = strncmp(contents, BYTE_ORDER_MARK, mark) == 0 ? contents + mark : contents;
  return DK_OK;
}

dk_status dk_read_small_file(const char *path, dk_arena *arena, const char **text,
                             dk_error *error) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return dk_fail_errno(error, errno, "cannot open %s", path);
  }
  const dk_status status = read_open_file(descriptor, path, arena, text, error);
  close(descriptor);
  return status;
}
