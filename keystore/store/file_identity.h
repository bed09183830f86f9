/* What tells a file or a folder from a copy of it: the things that the file system gives it, and
 * that no program can set. They outlast a rename, a change of owner and a new mount, which is why
 * the path, the time of change and the device's number are not among them. */
#pragma once

#include "base/error.h"

/* Each is 0 where the file system does not tell. The struct is stored as it is. */
typedef struct {
  uint64_t inode;
  uint64_t birth_nanos;
  /* A handle holds the inode's generation, which tells apart two uses of one number where there are
   * no birth times. On Btrfs it also tells a snapshot from its source. */
  uint64_t handle_hash;
} dk_file_identity;

/* Of `name` in the folder with that descriptor; "." is the folder itself. False sets errno. */
bool dk_file_identify(int folder, const char *name, dk_file_identity *identity);
/* Whether they differ in anything that both know. */
bool dk_file_identities_differ(const dk_file_identity *a, const dk_file_identity *b);
