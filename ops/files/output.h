/* An output file that appears whole or not at all. It is written under a hidden name beside its
 * place, which a failure, Ctrl-C or SIGTERM removes. Standard output, pipes and devices are
 * written directly. One thread at a time. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/memory.h"

typedef struct dk_output dk_output;

#define DK_AUTO_OUTPUT DK_CLEANUP(dk_output_close) dk_output

/* NULL or "-" is standard output. A new file gets `mode` less the umask: 0666, or 0600 for a
 * secret. A file that is replaced keeps those of its permissions that `mode` has. */
dk_status dk_output_open(const char *path, unsigned mode, dk_output **output, dk_error *error);
/* Write in large pieces: each may be a system call. */
dk_status dk_output_write(dk_output *output, dk_bytes bytes, dk_error *error);
/* Puts the file in its place, on disk. */
dk_status dk_output_commit(dk_output *output, dk_error *error);
/* Discards a file that was not committed. `*output` may be NULL. */
void dk_output_close(dk_output **output);
/* For a signal handler that ends the process: removes every file that was not committed. */
void dk_output_remove_unfinished(void);

/* Writes all of `bytes` to a descriptor. `name` is for the message. */
dk_status dk_write_fully(int descriptor, dk_bytes bytes, const char *name, dk_error *error);
/* Network file systems report a failed write only when a descriptor is closed, so this closes a
 * copy. Gives 0, or -1 with errno set. */
int dk_flush_descriptor(int descriptor);
