#include "ops/files/output.h"

#include "base/random.h"
#include "ops/files/place.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t STAGE_BYTES = 4 * DK_MIB;

struct dk_output {
  int descriptor;
  char *path;
  char *folder;
  char *hidden_path; /* NULL when written directly, and once committed */
  uint8_t *stage;    /* what is yet to be written there */
  size_t staged_bytes;
};

/* The hidden files that a signal must remove. */
static _Atomic(char *) unfinished[8];

void dk_output_remove_unfinished(void) {
  for (size_t i = 0; i < DK_LENGTH(unfinished); i++) {
    const char *path = unfinished[i];
    if (path != nullptr) {
      unlink(path);
    }
  }
}

static void remove_unfinished(int number) {
  dk_output_remove_unfinished();
  raise(number);
}

static void catch_signals(void) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
  const struct sigaction action = {.sa_handler = remove_unfinished, .sa_flags = SA_RESETHAND};
  for (size_t i = 0; i < DK_LENGTH(numbers); i++) {
    struct sigaction old;
    /* What nohup has us ignore stays ignored. */
    if (sigaction(numbers[i], nullptr, &old) == 0 && old.sa_handler == SIG_DFL) {
      sigaction(numbers[i], &action, nullptr);
    }
  }
}

static void replace_unfinished(const char *old_path, char *new_path) {
  size_t i = 0;
  while (unfinished[i] != old_path) {
    i++;
    DK_ASSERT(i < DK_LENGTH(unfinished));
  }
  unfinished[i] = new_path;
}

static int open_hidden(dk_output *output, unsigned mode) {
  DK_AUTO_FREE char *copy = dk_copy_string(output->path);
  output->folder = dk_copy_string(dirname(copy));
  output->hidden_path = dk_format("%s/.dimkey-%s.partial", output->folder, dk_uuid_new().text);
  output->stage = dk_map_pages(STAGE_BYTES);
  catch_signals();
  replace_unfinished(nullptr, output->hidden_path);
  return open(output->hidden_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Gives a descriptor, or -1 with errno set. */
static int open_place(dk_output *output, const dk_place *place, const char *path, unsigned mode) {
  if (!dk_place_is_replaced(place)) {
    output->path = dk_copy_string(place->descriptor == STDOUT_FILENO ? "standard output" : path);
    return place->descriptor >= 0 ? fcntl(place->descriptor, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  }
  output->path = dk_copy_string(place->path);
  const bool exists = place->failure == 0;
  const int descriptor = open_hidden(output, exists ? place->facts.st_mode & mode : mode);
  if (exists && descriptor >= 0) {
    fchmod(descriptor, place->facts.st_mode & mode);
  }
  return descriptor;
}

dk_status dk_output_open(const char *path, unsigned mode, dk_output **output, dk_error *error) {
  *output = dk_allocate(1, sizeof **output);
  path = path != nullptr ? path : "-";
  DK_AUTO_PLACE place = dk_place_of(path, STDOUT_FILENO);
  (*output)->descriptor = open_place(*output, &place, path, mode);
  if ((*output)->descriptor < 0) {
    const dk_status status = dk_fail_errno(error, errno, "cannot write %s", (*output)->path);
    dk_output_close(output);
    return status;
  }
  return DK_OK;
}

dk_status dk_write_fully(int descriptor, dk_bytes bytes, const char *name, dk_error *error) {
  while (bytes.size > 0) {
    const ssize_t count = write(descriptor, bytes.data, bytes.size);
    if (count < 0 && errno != EINTR) {
      return dk_fail_errno(error, errno, "cannot write %s", name);
    }
    bytes = dk_bytes_after(bytes, count < 0 ? 0 : (size_t)count);
  }
  return DK_OK;
}

/* The file must reach the disk anyway, and full stages get there several times faster without a
 * copy in the page cache. A file system that has no direct writes just keeps its ordinary ones. */
static dk_status write_stage(dk_output *output, dk_error *error) {
  const dk_bytes bytes = dk_bytes_of(output->stage, output->staged_bytes);
  fcntl(output->descriptor, F_SETFL, bytes.size == STAGE_BYTES ? O_DIRECT : 0);
  output->staged_bytes = 0;
  return dk_write_fully(output->descriptor, bytes, output->path, error);
}

dk_status dk_output_write(dk_output *output, dk_bytes bytes, dk_error *error) {
  if (output->stage == nullptr) {
    return dk_write_fully(output->descriptor, bytes, output->path, error);
  }
  while (bytes.size > 0) {
    const size_t size = DK_MIN(bytes.size, STAGE_BYTES - output->staged_bytes);
    memcpy(output->stage + output->staged_bytes, bytes.data, size);
    output->staged_bytes += size;
    bytes = dk_bytes_after(bytes, size);
    if (output->staged_bytes == STAGE_BYTES) {
      DK_TRY(write_stage(output, error));
    }
  }
  return DK_OK;
}

static void forget_hidden(dk_output *output) {
  replace_unfinished(output->hidden_path, nullptr);
  free(output->hidden_path);
  output->hidden_path = nullptr;
}

int dk_flush_descriptor(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  return copy < 0 ? -1 : close(copy);
}

static dk_status sync_name(const dk_output *output, dk_error *error) {
  const int folder = open(output->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  /* A drop box may be written but not opened, so its whole file system is synced. */
  const int result = folder >= 0 ? fsync(folder) : syncfs(output->descriptor);
  const int number = errno;
  if (folder >= 0) {
    close(folder);
  }
  return result == 0 ? DK_OK : dk_fail_errno(error, number, "cannot sync %s", output->folder);
}

dk_status dk_output_commit(dk_output *output, dk_error *error) {
  if (output->hidden_path == nullptr) {
    return dk_flush_descriptor(output->descriptor) == 0
               ? DK_OK
               : dk_fail_errno(error, errno, "cannot write %s", output->path);
  }
  DK_TRY(write_stage(output, error));
  if (fdatasync(output->descriptor) != 0 || dk_flush_descriptor(output->descriptor) != 0 ||
      rename(output->hidden_path, output->path) != 0) {
    return dk_fail_errno(error, errno, "cannot write %s", output->path);
  }
  forget_hidden(output);
  return sync_name(output, error);
}

void dk_output_close(dk_output **output) {
  if (*output == nullptr) {
    return;
  }
  if ((*output)->hidden_path != nullptr) {
    unlink((*output)->hidden_path);
    forget_hidden(*output);
  }
  if ((*output)->descriptor >= 0) {
    close((*output)->descriptor);
  }
  if ((*output)->stage != nullptr) {
    dk_unmap_pages((*output)->stage, STAGE_BYTES);
  }
  free((*output)->path);
  free((*output)->folder);
  free(*output);
  *output = nullptr;
}
