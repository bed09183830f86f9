/* What `assign` and `lookup` are to do with a file of facts: which columns are whose keys, at what
 * time, and which columns to append. */
#pragma once

#include "ops/command/connection.h"
#include "ops/files/csv.h"

/* --key and -o. */
extern const struct poptOption dk_plan_options[];
/* --at-column, --at, --member and --attr. */
extern const struct poptOption dk_plan_history_options[];
#define DK_OPTIONS_FOR_HISTORY DK_OPTION_GROUP(dk_plan_history_options, "Attributes and history:")

/* One --key. Its columns are known by their place among the plan's. */
typedef struct {
  dk_keys request;    /* without any columns */
  const char *output; /* the name of its column of ids */
  const char **attribute_outputs;
  size_t first_part;
  size_t *new_attribute_columns;
  bool is_timed; /* its dimension has history, and a time is given */
} dk_planned_key;

typedef struct {
  size_t key_count;
  dk_planned_key *keys;
  size_t column_count; /* those that are read: all keys' parts, any --new-attr, any --at-column */
  const char **columns;
  const char *const *new_attributes; /* the list of --new-attr */
  size_t first_new_attribute;
  dk_key_options options;
  dk_csv *file;
  dk_client *client;
  size_t missing_count; /* dimensions that --create is to make */
  Dimkey__V1__DimensionSpec **missing;

  dk_rows_builder builder; /* these two hold what dk_plan_keys gives */
  dk_arena batch_arena;
} dk_plan;

#define DK_AUTO_PLAN DK_CLEANUP(dk_plan_free) dk_plan

/* What the options of file_options.h say. */
dk_key_options dk_command_key_options(void);

/* Reads the options and the file's header into a plan that is zeroed but for `new_attributes`. */
dk_status dk_plan_open(dk_plan *plan, dk_invocation *invocation, bool rewindable);
/* Connects, checks each key against its dimension, and names the columns to append. Unless the
 * store must exist, dimensions that are missing are noted instead of refused. */
dk_status dk_plan_connect(dk_plan *plan, dk_invocation *invocation, dk_missing_store if_missing);
dk_status dk_plan_create_missing(const dk_plan *plan, dk_invocation *invocation);
/* A block's keys, one dk_keys for each --key, until the next call. */
const dk_keys *dk_plan_keys(dk_plan *plan, const dk_csv_block *block);
void dk_plan_free(dk_plan *plan);
