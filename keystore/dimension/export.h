/* A consistent copy of a dimension, or of what has changed in it. ExportRequest in transfer.proto
 * says what each form holds. */
#pragma once

#include "keystore/dimension/dimension.h"

/* The numbers are those of ExportForm. */
typedef enum {
  DK_EXPORT_MEMBERS = 0,
  DK_EXPORT_HISTORY = 1,
  DK_EXPORT_MOVED = 2,
} dk_export_form;

typedef struct {
  const dk_field *fields;
  dk_rows_builder *rows; /* a column for each field */
  bool is_first;
  const char *cursor; /* in the last part, else NULL; empty while the store waits to be resumed */
} dk_export_part;

typedef struct {
  dk_export_form form;
  const char *since; /* a cursor, or empty */
  size_t part_bytes; /* about */
  dk_status (*take)(void *context, const dk_export_part *part, dk_error *error);
  void *context;
} dk_export_request;

/* There is at least one part. */
dk_status dk_export(dk_keystore *keystore, const dk_entry *dimension,
                    const dk_export_request *request, dk_error *error);
