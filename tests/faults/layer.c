/* Preloaded into dimkey, between it and the files under one folder. It writes every change to a
 * trace, from which rig/disk.py works out what power loss may leave, and makes chosen calls fail.
 * Syncs are only traced, so they take no time.
 *
 *   LAYER_ROOT   the folder, as an absolute path without links
 *   LAYER_TRACE  the file to append to: "KIND\tNUMBER\tSIZE\tPATH\tOTHER\n", then SIZE bytes
 *   LAYER_FAULT  "CALL N": the nth create, write, sync, rename, remove or allocation fails; with
 *                "kill N", the process is killed before the nth of the first five
 *   LAYER_FULL   while this file exists nothing can grow; unless it is empty, statvfs says so
 *   LAYER_OMIT   "logs" or "folders": takes those syncs out, to show that the tests notice
 *   LAYER_UNREADABLE  a file that gives EIO when it is read, and SIGBUS when it is mapped */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static const char *root = "/nowhere";
static const char *full_flag = "";
static const char *omitted = "";
static const char *unreadable = "";
static char fault[20];
static atomic_long calls_to_fault;
static atomic_bool armed; /* allocations count from the first use of the folder */
static int trace = -1;
/* Held over a change and its trace, so that the trace has them in their true order. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static const char *setting(const char *name) {
  return getenv(name) != nullptr ? getenv(name) : "";
}

__attribute__((constructor)) static void start(void) {
  root = setting("LAYER_ROOT");
  full_flag = setting("LAYER_FULL");
  omitted = setting("LAYER_OMIT");
  unreadable = setting("LAYER_UNREADABLE");
  const char *plan = setting("LAYER_FAULT");
  const int size = (int)strcspn(plan, " ");
  snprintf(fault, sizeof fault, "%.*s", size, plan);
  calls_to_fault = strtol(plan + size, nullptr, 10);
  trace = (int)syscall(SYS_openat, AT_FDCWD, setting("LAYER_TRACE"), O_WRONLY | O_APPEND, 0);
}

static void record(const char *kind, const char *path, const char *other, long number,
                   const void *data, size_t size) {
  const int saved = errno;
  char line[2 * PATH_MAX + 100];
  const int length =
      snprintf(line, sizeof line, "%s\t%ld\t%zu\t%s\t%s\n", kind, number, size, path, other);
  const struct iovec parts[] = {{line, (size_t)length}, {(void *)data, size}};
  if (writev(trace, parts, 2) != (ssize_t)(length + size)) {
    abort();
  }
  errno = saved;
}

static bool is_due(const char *call) {
  if (strcmp(call, fault) != 0 || --calls_to_fault != 0) {
    return false;
  }
  record("fault", root, call, 0, nullptr, 0);
  return true;
}

static bool is_ours(const char *path) {
  const size_t size = strlen(root);
  const bool ours = strncmp(path, root, size) == 0 && (path[size] == '/' || path[size] == '\0');
  armed = armed || ours;
  return ours;
}

static bool find_path(int descriptor, char path[PATH_MAX]) {
  char link[40];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const ssize_t size = readlink(link, path, PATH_MAX - 1);
  path[size < 0 ? 0 : size] = '\0';
  return is_ours(path);
}

/* Takes the mutex. Says whether the call must fail, and then sets errno. */
static bool begin(const char *call, bool grows) {
  pthread_mutex_lock(&mutex);
  if (is_due("kill")) {
    raise(SIGKILL);
  }
  const bool due = is_due(call);
  const bool full = grows && access(full_flag, F_OK) == 0;
  errno = due ? EIO : ENOSPC;
  return due || full;
}

static long end(long result, const char *kind, const char *path, const char *other, long number) {
  if (result >= 0) {
    record(kind, path, other, number, nullptr, 0);
  }
  pthread_mutex_unlock(&mutex);
  return result;
}

static int open_in(int folder, const char *name, int flags, va_list rest) {
  const mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
  char path[PATH_MAX] = "";
  if (name[0] != '/' && folder != AT_FDCWD) {
    find_path(folder, path);
  }
  snprintf(path + strlen(path), PATH_MAX - strlen(path), "%s%s", path[0] ? "/" : "", name);
  if (!is_ours(path) || !(flags & O_CREAT)) {
    return (int)syscall(SYS_openat, folder, name, flags, mode);
  }
  const long result = begin("create", false) ? -1 : syscall(SYS_openat, folder, name, flags, mode);
  return (int)end(result, "create", path, "", (flags & O_TRUNC) != 0);
}

int open(const char *name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int result = open_in(AT_FDCWD, name, flags, rest);
  va_end(rest);
  return result;
}

int openat(int folder, const char *name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int result = open_in(folder, name, flags, rest);
  va_end(rest);
  return result;
}

/* A write that fails leaves half of its bytes behind. */
static ssize_t write_at(int descriptor, const char *path, const void *data, size_t size,
                        off_t offset, bool appends) {
  const bool fails = begin("write", appends);
  const int number = errno;
  const size_t wanted = fails ? size / 2 : size;
  const ssize_t count = appends ? syscall(SYS_write, descriptor, data, wanted)
                                : syscall(SYS_pwrite64, descriptor, data, wanted, offset);
  if (count > 0) {
    record("write", path, "", appends ? lseek(descriptor, 0, SEEK_CUR) - count : offset, data,
           (size_t)count);
  }
  pthread_mutex_unlock(&mutex);
  errno = fails ? number : errno;
  return fails ? -1 : count;
}

ssize_t write(int descriptor, const void *data, size_t size) {
  char path[PATH_MAX];
  return find_path(descriptor, path) ? write_at(descriptor, path, data, size, 0, true)
                                     : syscall(SYS_write, descriptor, data, size);
}

ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset) {
  char path[PATH_MAX];
  return find_path(descriptor, path) ? write_at(descriptor, path, data, size, offset, false)
                                     : syscall(SYS_pwrite64, descriptor, data, size, offset);
}

static bool is_unreadable(int descriptor) {
  char path[PATH_MAX];
  return unreadable[0] != '\0' && descriptor >= 0 && find_path(descriptor, path) &&
         strcmp(path, unreadable) == 0;
}

ssize_t pread(int descriptor, void *data, size_t size, off_t offset) {
  if (is_unreadable(descriptor)) {
    errno = EIO;
    return -1;
  }
  return syscall(SYS_pread64, descriptor, data, size, offset);
}

/* Pages past a file's end give the same signal as those that the disk cannot read. */
void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  const off_t shift = is_unreadable(descriptor) ? (off_t)1 << 30 : 0;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return (void *)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset + shift);
}

static int sync_file(int descriptor, bool (*is_omitted)(const char *path)) {
  char path[PATH_MAX];
  if (!find_path(descriptor, path) || is_omitted(path)) {
    return 0;
  }
  const bool fails = begin("sync", false);
  end(0, fails ? "failed_sync" : "sync", path, "", 0);
  return fails ? -1 : 0;
}

static bool is_omitted_log(const char *path) {
  return strcmp(omitted, "logs") == 0 && strstr(path, ".log") != nullptr;
}

static bool is_omitted_folder(const char *path) {
  (void)path;
  return strcmp(omitted, "folders") == 0;
}

int fdatasync(int descriptor) {
  return sync_file(descriptor, is_omitted_log);
}

/* LevelDB never calls it, and dimkey only on folders. */
int fsync(int descriptor) {
  return sync_file(descriptor, is_omitted_folder);
}

/* A call that names a path. */
#define TRACED(call, grows, kind, path, other, number, ...)                                        \
  (int)(is_ours(path)                                                                              \
            ? end(begin(call, grows) ? -1 : syscall(__VA_ARGS__), kind, path, other, number)       \
            : syscall(__VA_ARGS__))

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  return TRACED("rename", false, "rename", from, to, (flags & RENAME_EXCHANGE) != 0, SYS_renameat2,
                from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
  return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int mkdir(const char *path, mode_t mode) {
  return TRACED("create", true, "mkdir", path, "", 0, SYS_mkdirat, AT_FDCWD, path, mode);
}

int unlink(const char *path) {
  return TRACED("remove", false, "remove", path, "", 0, SYS_unlinkat, AT_FDCWD, path, 0);
}

int rmdir(const char *path) {
  return TRACED("remove", false, "remove", path, "", 0, SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}

int truncate(const char *path, off_t size) {
  return TRACED("write", false, "resize", path, "", size, SYS_truncate, path, size);
}

int posix_fallocate(int descriptor, off_t offset, off_t size) {
  char path[PATH_MAX];
  find_path(descriptor, path);
  return TRACED("write", true, "resize", path, "", offset + size, SYS_fallocate, descriptor, 0,
                offset, size) == 0
             ? 0
             : errno;
}

/* Only the fields that dimkey reads: a disk of 1 TiB, which is empty or full. */
int fstatvfs(int descriptor, struct statvfs *disk) {
  (void)descriptor;
  struct stat flag;
  const bool full = stat(full_flag, &flag) == 0 && flag.st_size > 0;
  *disk = (struct statvfs){.f_frsize = 1 << 20, .f_blocks = 1 << 20, .f_bavail = !full << 20};
  return 0;
}

static bool may_allocate(void) {
  if (armed && is_due("allocation")) {
    errno = ENOMEM;
    return false;
  }
  return true;
}

void *malloc(size_t size) {
  return may_allocate() ? __libc_malloc(size) : nullptr;
}

void *calloc(size_t count, size_t size) {
  return may_allocate() ? __libc_calloc(count, size) : nullptr;
}

void *realloc(void *memory, size_t size) {
  return may_allocate() ? __libc_realloc(memory, size) : nullptr;
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
