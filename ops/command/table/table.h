/* What the subcommands of `dimkey table` share. */
#pragma once

#include "ops/command/connection.h"
#include "ops/command/file_options.h"
#include "ops/command/report.h"

#include <dimkey/table.h>

extern const dk_command dk_table_create_subcommand, dk_table_list_subcommand,
    dk_table_describe_subcommand, dk_table_index_subcommand, dk_table_load_subcommand,
    dk_table_put_subcommand, dk_table_delete_subcommand, dk_table_increment_subcommand,
    dk_table_get_subcommand, dk_table_scan_subcommand, dk_table_splits_subcommand;

#define DK_ENCODING_NAMES "binary|delimited|json"

/* The table or dimension that the first argument names. */
typedef struct {
  dk_client *client;
  const char *name;
  dk_table_info *info;
  dk_key_options text; /* from the options */
} dk_table_handle;

#define DK_AUTO_TABLE_HANDLE DK_CLEANUP(dk_table_handle_close) dk_table_handle

dk_status dk_table_handle_open(dk_table_handle *table, dk_invocation *invocation);
/* The same, but refuses a dimension. */
dk_status dk_table_handle_open_table(dk_table_handle *table, dk_invocation *invocation);
void dk_table_handle_close(dk_table_handle *table);

/* A column of these texts, with NULL for a NULL pointer. */
dk_column dk_column_of_texts(const char *const *texts, size_t count, dk_arena *arena);
/* One row with these values. */
dk_table_rows dk_table_row_of(const dk_table_handle *table, const char *const *values, size_t count,
                              dk_arena *arena);

/* Fills in the row, the family and the column from ROW [FAMILY[:COLUMN]], with NULL for what is
 * left out. */
void dk_cell_place_of(const char *row, const char *column, dk_arena *arena, const char *place[3]);

/* The key that follows the table's name, with `timestamp` for cells unless that is NULL. */
dk_status dk_table_key_of(const dk_table_handle *table, dk_invocation *invocation,
                          const char *timestamp, dk_table_rows *key);

/* Passes on the status of a call about the command line's own values, which have no row. */
static inline dk_status dk_without_row(dk_invocation *invocation, dk_status status) {
  invocation->error->row = 0;
  return status;
}

json_t *dk_names_to_json(dk_name_list names);

/* COL=VALUE, COL>=VALUE, COL in (A,B), COL is null and so on. */
dk_status dk_option_predicate(dk_invocation *invocation, const char *text, dk_predicate *predicate);

/* For a summary: appends how many cells were too old to be put, if any were. */
void dk_table_note_dropped(uint64_t dropped, dk_buffer *note);
