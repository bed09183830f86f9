/* What the calls on tables share. */
#pragma once

#include "clients/c/rpc.h"
#include "dimkey/v1/table.pb-c.h"

#include <dimkey/table.h>

/* They borrow their names from the messages. */
dk_column_definition *dk_column_definitions_from_wire(Dimkey__V1__Field *const *fields,
                                                      size_t count, dk_arena *arena);

/* `options` may be NULL. */
Dimkey__V1__TextOptions *dk_key_options_to_text(const dk_key_options *options, dk_arena *arena);

/* As many of a caller's rows as make one request. */
typedef struct {
  const dk_table_rows *all;
  size_t first;
  size_t rows;
  Dimkey__V1__Column **columns;
  ProtobufCBinaryData request_id;
  dk_arena *arena; /* emptied after the request */
} dk_table_slice;

typedef dk_status dk_slice_sender(dk_client *client, const dk_table_slice *slice, void *context,
                                  dk_error *error);

/* Sends at least one request, and stops at a failure. If `writes`, its message says how many rows
 * came before. */
dk_status dk_send_slices(dk_client *client, const dk_table_rows *rows, bool writes,
                         dk_slice_sender *send, void *context, dk_error *error);
