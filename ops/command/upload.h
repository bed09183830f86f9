/* Sending a whole file as one call's stream of requests, which the store checks before it writes.
 * The file is rewindable, so that the call can be tried again, and the store's rows be found. */
#pragma once

#include "ops/command/connection.h"
#include "ops/files/rejects.h"

/* The request for a block, in `arena`. `is_first` is for the call's options. */
typedef const void *dk_request_maker(void *context, const dk_csv_block *block, bool is_first,
                                     dk_arena *arena);

typedef struct {
  dk_csv *file;
  dk_rpc rpc;
  const char *activity; /* for the progress bar */
  dk_request_maker *make_request;
  void *context;
  uint64_t bad_rows; /* set to how many the reader kept back */
} dk_upload;

/* The reply is in the run's arena. An error's row becomes a line of the file. */
dk_status dk_upload_file(dk_invocation *invocation, dk_upload *upload, void *reply_out);

/* Reads the file again to fill `rejects`, which is open, with its bad rows and those that the store
 * refused, and commits it. */
dk_status dk_upload_write_rejects(const dk_upload *upload, Dimkey__V1__Error **refused,
                                  size_t count, dk_rejects *rejects, dk_error *error);
