/* The rows of a load or an import, checked one by one and collected in memory. */
#pragma once

#include "keystore/history/groups.h"
#include "keystore/history/load_row.h"
#include "keystore/history/parsing.h"

/* Observations in history.proto. A column that is left out is NULL. */
typedef struct {
  const dk_column *attributes;
  size_t attribute_count;
  const dk_column *times;
  const dk_column *ends;
  const dk_column *deleted;
  const dk_column *inferred; /* this and the next are for imports */
  const dk_column *member_ids;
} dk_observation_columns;

/* The caller sets the fields up to `is_import`, and keeps alive what they point to. */
typedef struct {
  const char *const *names; /* of the attributes */
  size_t name_count;
  bool ends_are_last_days;
  bool delete_all;
  bool is_import;

  dk_parser parser;
  dk_value_packer packer;
  dk_observation_columns columns; /* of the message in hand */
  unsigned shape;                 /* which of them the first message had */
  dk_arena arena;
  dk_arena message_arena;

  dk_buffer rows; /* as load_row.h writes them */
  size_t dropped_bytes;
  size_t count;
  int64_t earliest;
} dk_load_input;

dk_status dk_load_input_open(dk_load_input *input, const dk_dimension *definition,
                             const dk_text_options *options, dk_error *error);
void dk_load_input_free(dk_load_input *input);

/* Checks the columns of the next message. They must last while its rows are read. */
dk_status dk_load_input_take(dk_load_input *input, const dk_observation_columns *columns,
                             size_t rows, dk_error *error);
/* Completes `row` from that message. The caller has set its key, its number, its id, and the time
 * that it has if there is no column of times. The values hold until the next call. */
dk_status dk_load_input_read(dk_load_input *input, size_t index, dk_load_row *row, dk_error *error);
void dk_load_input_add(dk_load_input *input, const dk_load_row *row);

/* Frees the rows of an input that is too large, which from then on can only be measured. */
void dk_load_input_drop(dk_load_input *input);
/* What the input takes by the time that it has been cut into parts. */
size_t dk_load_input_bytes(const dk_load_input *input);
/* Whether one mutation can hold it. */
bool dk_load_input_is_small(const dk_load_input *input);

/* The input by member, to be cut into mutations that each touch few pages. */
typedef struct {
  dk_bytes rows;
  size_t step_bytes; /* of the stored members of one part */
  dk_keystore *keystore;
  const dk_entry *dimension;
  dk_view view; /* of its keys; see dk_members_find */
  dk_groups groups;
  size_t *starts; /* of each row in the input, and of the end */
  dk_arena arena;
} dk_load_parts;

#define DK_AUTO_LOAD_PARTS DK_CLEANUP(dk_load_parts_free) dk_load_parts

/* `dimension` may be NULL. */
dk_status dk_load_parts_make(dk_load_parts *parts, const dk_load_input *input,
                             dk_keystore *keystore, dk_entry *dimension, dk_error *error);
/* The same for `count` rows as load_row.h writes them, which it borrows. */
dk_status dk_load_parts_of_rows(dk_load_parts *parts, dk_bytes rows, size_t count,
                                dk_keystore *keystore, dk_entry *dimension, dk_view view,
                                dk_error *error);
/* Lowers `*end` if the stored members of the rows from `first` up to it pass `most_bytes`. */
dk_status dk_load_parts_fit(const dk_load_parts *parts, size_t first, size_t most_bytes,
                            size_t *end, dk_error *error);
/* The row at a place in `groups.rows`. */
dk_load_row dk_load_parts_row(const dk_load_parts *parts, size_t place);
/* Replaces `rows` with the part that begins at `*place`, and moves that to its end. */
dk_status dk_load_parts_read(const dk_load_parts *parts, size_t *place, dk_buffer *rows,
                             dk_error *error);
void dk_load_parts_free(dk_load_parts *parts);
