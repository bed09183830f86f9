/* Certificates, keys and settings. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Reads a regular file of at most 1 MiB as text, without a byte-order mark. */
dk_status dk_read_small_file(const char *path, dk_arena *arena, const char **text, dk_error *error);
