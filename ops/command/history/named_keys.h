/* The keys that delete, rename and erase are given: one on the command line, or a file of them. */
#pragma once

#include "ops/command/connection.h"
#include "ops/files/csv.h"

/* --file and --key, and how a file is read. */
extern const struct poptOption dk_named_key_options[];

typedef struct {
  dk_client *client;
  dk_keys keys;
  const dk_column *others; /* the columns that follow the key's */
  size_t rows;
  dk_csv *file; /* NULL for the command line */
  dk_rows_builder builders;
} dk_named_keys;

#define DK_AUTO_NAMED_KEYS DK_CLEANUP(dk_named_keys_free) dk_named_keys

/* Connects, and opens the file or takes the arguments after the dimension, which are `key_count`
 * keys. A file has the columns of --key, and then those in the list `others`, which may be NULL. */
dk_status dk_named_keys_open(dk_named_keys *named, dk_invocation *invocation, size_t key_count,
                             const char *const *others);
/* The same, but it also reads a file whole. It refuses one that is too large for one call. */
dk_status dk_named_keys_read(dk_named_keys *named, dk_invocation *invocation, size_t key_count,
                             const char *const *others);
/* Passes a failure on, with its row as a line of the file. */
dk_status dk_named_keys_blame(dk_named_keys *named, dk_error *error);
void dk_named_keys_free(dk_named_keys *named);
