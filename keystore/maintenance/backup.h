/* Copies of a whole store. */
#pragma once

#include "keystore/maintenance/backup_format.h"

/* Writes the store as it is now, while it goes on changing. */
dk_status dk_backup(dk_keystore *keystore, dk_backup_sink *sink, void *context, dk_error *error);
uint64_t dk_backup_estimate_bytes(dk_keystore *keystore);

typedef struct {
  int descriptor;   /* a file or a pipe, which is read to its end and left open */
  const char *name; /* for messages */
  void (*progress)(uint64_t records, uint64_t bytes); /* or NULL */
} dk_backup_source;

/* Reads a whole backup, checks it, and gives its header. */
dk_status dk_backup_inspect(const dk_backup_source *source, dk_backup_header *header,
                            dk_error *error);

typedef struct {
  dk_backup_source source;
  const char *path;     /* an empty folder, or one to be made */
  const char *store_id; /* refuses any other store's backup; or NULL */
  /* For a node that catches up from its group's log, and so loses nothing: adds no fence, and keeps
   * the node's place in the log. */
  bool rejoin;
} dk_restore_options;

/* Makes a store, whole or not at all, with the backup's identity and commit number. */
dk_status dk_restore(const dk_restore_options *options, dk_backup_header *header, dk_error *error);

/* Rewrites a store that is not open, so that whatever was erased, overwritten or dropped is in none
 * of its files. After a crash the store is the old one or the new one. `store_id` as above. */
dk_status dk_compact(const char *path, const char *store_id, dk_error *error);
