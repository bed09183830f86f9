#include "keystore/codec/tzdata.h"

#include "base/thread.h"
#include "keystore/store/files.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

/* A file that has been read. None is freed, as a request may be using it after it is replaced. */
typedef struct zone_file {
  struct zone_file *next;
  struct stat status;
  dk_buffer contents;
  bool is_valid;
  dk_tzif zone;
} zone_file;

static char *path_of(const char *name) {
  const char *folder = getenv("TZDIR");
  return dk_format("%s/%s", folder != nullptr && folder[0] != '\0' ? folder : "/usr/share/zoneinfo",
                   name);
}

/* Not a path out of the folder, nor one of its files in lower case, such as `localtime`. */
static bool is_iana_name(const char *name) {
  return isupper((unsigned char)name[0]) && strchr(name, '.') == nullptr;
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
         a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static const zone_file *read_once(const char *path, const struct stat *status) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static zone_file *files;
  DK_LOCK(&mutex);
  for (const zone_file *file = files; file != nullptr; file = file->next) {
    if (is_same_file(&file->status, status)) {
      return file;
    }
  }
  dk_buffer contents = {};
  if (dk_file_read(path, false, &contents, &(dk_error){}) != DK_OK) {
    dk_buffer_free(&contents);
    return nullptr;
  }
  zone_file *file = dk_allocate(1, sizeof *file);
  *file = (zone_file){.next = files, .status = *status, .contents = contents};
  file->is_valid = dk_tzif_decode(&file->zone, dk_buffer_bytes(&contents));
  files = file;
  return file;
}

const dk_tzif *dk_tzdata_find(const char *name) {
  DK_AUTO_FREE char *path = path_of(name);
  struct stat status;
  if (!is_iana_name(name) || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
    return nullptr;
  }
  const zone_file *file = read_once(path, &status);
  return file != nullptr && file->is_valid ? &file->zone : nullptr;
}

dk_tzdata_version dk_tzdata_read_version(void) {
  dk_tzdata_version version = {"unknown"};
  DK_AUTO_FREE char *path = path_of("tzdata.zi");
  FILE *file = fopen(path, "re");
  if (file != nullptr) {
    (void)!fscanf(file, "# version %31[0-9a-z]", version.text);
    (void)fclose(file);
  }
  return version;
}
