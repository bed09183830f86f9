/* Keeps a run from losing one of its files to another, or from writing into a store. Each file is
 * claimed before the run changes anything, and one that is another under a different spelling is a
 * usage error. Each function passes over a NULL path, and `what` is for its message: "--rejects".
 */
#pragma once

#include "ops/command/command.h"

typedef enum {
  DK_USE_READ,
  DK_USE_INPUT,    /* read, and -o may replace it: the output has its rows again */
  DK_USE_WRITTEN,  /* by dk_output_open */
  DK_USE_OUTPUT,   /* likewise, and it is -o */
  DK_USE_REPORTED, /* standard output, which other outputs may be sent to by name */
} dk_file_use;

/* "-" is standard input or output. */
dk_status dk_claim_file(dk_invocation *invocation, dk_file_use use, const char *what,
                        const char *path);
/* Those that any command may have: standard output and the credentials. */
dk_status dk_claim_common_files(dk_invocation *invocation);
