/* Sorts records of any total size by their keys, of which none may be a prefix of another. Equal
 * keys keep their order. What memory cannot hold waits in a spool, as sorted runs. */
#pragma once

#include "keystore/store/spool.h"

/* Set `run_bytes` and `spool.folder`, and leave the rest zero. */
typedef struct {
  size_t run_bytes; /* the memory that it may use */
  dk_spool spool;
  dk_buffer run_ends; /* size_t: offsets in the spool */
  dk_buffer records;  /* of the run in memory: each a sized key, then a sized value */
  dk_buffer items;    /* a dk_sort_item for each of those */
} dk_sorter;

dk_status dk_sorter_add(dk_sorter *sorter, dk_bytes key, dk_bytes value, dk_error *error);

/* A failure ends the walk. */
typedef dk_status dk_record_visitor(void *context, dk_bytes key, dk_bytes value, dk_error *error);
/* Visits all records in order. Once only. */
dk_status dk_sorter_walk(dk_sorter *sorter, dk_record_visitor *visit, void *context,
                         dk_error *error);
void dk_sorter_free(dk_sorter *sorter);
