/* A consistent copy of a dimension, in order of id, with the unknown member. */
#pragma once

#include "keystore/dimension/blocks.h"
#include "keystore/dimension/dimension.h"

typedef struct {
  size_t field_count;
  dk_field fields[1 + DK_KEY_MAX_PARTS];
  dk_rows_builder rows;
  bool finished;

  const dk_dimension *definition;
  dk_cursor cursor;
  dk_slot_cursor slots;
  bool unknown_written;
} dk_export;

/* The export must not be moved afterwards. */
void dk_export_open(dk_export *export, dk_keystore *keystore, const dk_entry *dimension);
/* Replaces `rows` with the next ones, of about `limit_bytes`, and sets `finished` with the last. */
DK_MUST_CHECK dk_status dk_export_read(dk_export *export, size_t limit_bytes, dk_error *error);
void dk_export_close(dk_export *export);
