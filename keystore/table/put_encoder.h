/* The rows of a put as its mutation holds them: a key, then values.
 *
 *   mapped   the sized row key; then each cell, sized
 *   cells    a dk_target; then the value, sized */
#pragma once

#include "keystore/table/input.h"

typedef struct {
  const dk_table *table;
  dk_input_reader reader;
  dk_buffer scratch;
  dk_buffer row_key; /* of the last row added, without the suffix */
  dk_buffer suffix;  /* what makes a force-unique key unique, but for the row's number */
  bool has_times;    /* whether some row so far had a timestamp */
} dk_put_encoder;

#define DK_AUTO_PUT_ENCODER DK_CLEANUP(dk_put_encoder_close) dk_put_encoder

dk_status dk_put_encoder_open(dk_put_encoder *encoder, const dk_table *table,
                              const dk_table_input *input, dk_arena *arena, dk_error *error);
/* Appends a row, and says where in `out` its key ends. */
dk_status dk_put_encoder_add(dk_put_encoder *encoder, size_t row, dk_buffer *out, size_t *key_end,
                             dk_error *error);
/* Appends the key of the last row added, for people. */
void dk_put_encoder_describe(const dk_put_encoder *encoder, dk_buffer *out);
void dk_put_encoder_close(dk_put_encoder *encoder);
