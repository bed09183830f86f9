/* Bytes that wait on the store's disk, outside the memory budget, in a file without a name. */
#pragma once

#include "keystore/store/folder.h"

#include <stdio.h>

/* Set `folder`, and leave the rest zero. */
typedef struct {
  const dk_folder *folder;
  FILE *file;
  dk_bytes contents; /* its `data` is NULL until it is mapped */
} dk_spool;

/* `bytes` is not empty. */
dk_status dk_spool_append(dk_spool *spool, dk_bytes bytes, dk_error *error);
/* Makes `contents` readable. Call it once, after the last of some appends. */
dk_status dk_spool_map(dk_spool *spool, dk_error *error);
void dk_spool_free(dk_spool *spool);
