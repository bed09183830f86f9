#include "ops/files/place.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As many as Linux follows. */
constexpr int MAX_LINKS = 40;

static int descriptor_named(const char *path) {
  static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
  static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
  for (size_t i = 0; i < DK_LENGTH(standard); i++) {
    if (strcmp(path, standard[i]) == 0) {
      return (int)i;
    }
  }
  for (size_t i = 0; i < DK_LENGTH(folders); i++) {
    if (strncmp(path, folders[i], strlen(folders[i])) == 0) {
      const char *digits = path + strlen(folders[i]);
      char *end = nullptr;
      const unsigned long number = strtoul(digits, &end, 10);
      return end > digits && *end == '\0' && number <= INT_MAX ? (int)number : -1;
    }
  }
  return -1;
}

/* Returns false unless `*path` was a link. */
static bool follow_link(char **path) {
  char target[PATH_MAX] = "";
  if (readlink(*path, target, sizeof target - 1) < 0) {
    return false;
  }
  DK_AUTO_FREE char *link = *path;
  *path = target[0] == '/' ? dk_copy_string(target) : dk_format("%s/%s", dirname(link), target);
  return true;
}

dk_place dk_place_of(const char *path, int standard_descriptor) {
  dk_place place = {
      .path = dk_copy_string(path),
      .descriptor = strcmp(path, "-") == 0 ? standard_descriptor : descriptor_named(path),
  };
  for (int i = 0; i < MAX_LINKS && place.descriptor < 0 && follow_link(&place.path); i++) {
    place.descriptor = descriptor_named(place.path);
  }
  if (place.descriptor >= 0) {
    free(place.path);
    place.path = dk_format("/proc/self/fd/%d", place.descriptor);
    place.failure = fstat(place.descriptor, &place.facts) == 0 ? 0 : errno;
  } else {
    /* By its first name, so that the kernel may refuse a link that is not to be trusted. */
    place.failure = stat(path, &place.facts) == 0 ? 0 : errno;
  }
  return place;
}

void dk_place_free(dk_place *place) {
  free(place->path);
}

bool dk_place_is_replaced(const dk_place *place) {
  if (place->descriptor >= 0 || place->path[0] == '\0') {
    return false;
  }
  return place->failure == ENOENT || (place->failure == 0 && S_ISREG(place->facts.st_mode));
}

bool dk_place_is_same(const dk_place *a, const dk_place *b) {
  if (a->failure == 0 && b->failure == 0) {
    return a->facts.st_dev == b->facts.st_dev && a->facts.st_ino == b->facts.st_ino;
  }
  DK_AUTO_FREE char *first = dk_path_resolve(a->path);
  DK_AUTO_FREE char *second = dk_path_resolve(b->path);
  return strcmp(first, second) == 0;
}

char *dk_path_resolve(const char *path) {
  char *resolved = realpath(path, nullptr);
  if (resolved != nullptr) {
    return resolved;
  }
  DK_AUTO_FREE char *for_folder = dk_copy_string(path);
  DK_AUTO_FREE char *for_name = dk_copy_string(path);
  const char *folder = dirname(for_folder);
  const char *name = basename(for_name);
  if (strcmp(folder, path) == 0) {
    return dk_copy_string(path); /* the working folder is gone */
  }
  DK_AUTO_FREE char *above = dk_path_resolve(folder);
  if (strcmp(name, "..") == 0) {
    return dk_copy_string(dirname(above));
  }
  return strcmp(name, ".") == 0 ? dk_copy_string(above) : dk_format("%s/%s", above, name);
}
