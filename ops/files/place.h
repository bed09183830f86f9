/* Where a path leads, however it is spelled. */
#pragma once

#include "base/memory.h"

#include <sys/stat.h>

typedef struct {
  char *path;     /* once links are followed, to a file that may not exist yet */
  int descriptor; /* that a name such as /dev/stdout or /dev/fd/3 stands for, or -1 */
  int failure;    /* an errno value, ENOENT for a new file; or 0, and `facts` are set */
  struct stat facts;
} dk_place;

#define DK_AUTO_PLACE DK_CLEANUP(dk_place_free) dk_place

/* "-" is `standard_descriptor`. */
dk_place dk_place_of(const char *path, int standard_descriptor);
void dk_place_free(dk_place *place);

/* Whether writing it makes a new file. If not, it is written directly, as pipes and devices are. */
bool dk_place_is_replaced(const dk_place *place);
bool dk_place_is_same(const dk_place *a, const dk_place *b);

/* The absolute path without links or dots, even if some of its folders are still to be made. The
 * caller frees it. */
char *dk_path_resolve(const char *path);
