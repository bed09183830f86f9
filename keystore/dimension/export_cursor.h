/* How far an export has come: a line of text that its reader hands back for the next one. */
#pragma once

#include "keystore/dimension/export.h"
#include "keystore/history/ledger.h"

/* A member has changed since if its id, or its revision, is higher. */
typedef struct {
  int64_t last_id;
  uint64_t revision;
} dk_export_mark;

typedef struct {
  bool is_whole; /* nothing is left out */
  dk_export_mark since;
  char next[200];
} dk_export_cursor;

/* Reads the request's cursor, and makes the one for `view`. */
dk_status dk_export_cursor_open(dk_export_cursor *cursor, dk_keystore *keystore, dk_cursor *view,
                                const dk_entry *dimension, const dk_export_request *request,
                                dk_error *error);
