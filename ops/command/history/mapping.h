/* Which columns of a file hold a dimension's key, its attributes and its times: for load and
 * import. */
#pragma once

#include "dimkey/v1/history.pb-c.h"
#include "ops/command/command.h"
#include "ops/files/csv.h"

/* --key, --attr, --ignore, --ignore-others, --at-column, --to-column and --through-column. */
extern const struct poptOption dk_mapping_options[];

typedef enum {
  DK_ROLE_ID,
  DK_ROLE_MEMBER_ID,
  DK_ROLE_TIME,
  DK_ROLE_END,
  DK_ROLE_DELETED,
  DK_ROLE_INFERRED,
  DK_ROLE_COUNT,
} dk_role;

typedef struct {
  /* The names of columns, or NULL. The caller sets those that its own options give. */
  const char *roles[DK_ROLE_COUNT];
  bool ends_are_last_days;
  size_t part_count;
  const char **wanted; /* the parts, then all other columns that options name */
  size_t attribute_count;
  char **attributes;
  dk_csv *file;

  size_t role_columns[DK_ROLE_COUNT];
  size_t *attribute_columns;
  bool *is_used; /* for each column of the file */
  bool *is_ignored;
  dk_rows_builder builders; /* for the roles, the parts and the attributes */
} dk_mapping;

#define DK_AUTO_MAPPING DK_CLEANUP(dk_mapping_free) dk_mapping

/* Opens the file, which must have the columns that the options name. */
dk_status dk_mapping_open(dk_mapping *mapping, dk_invocation *invocation, const char *path,
                          bool has_empty_text);
void dk_mapping_free(dk_mapping *mapping);

/* Whether the options, or the file's being an export, ask for attributes. */
bool dk_mapping_has_attributes(const dk_mapping *mapping);
/* Gives the columns that `export` adds their roles, unless options gave those to others. */
void dk_mapping_take_exported(dk_mapping *mapping, const char *dimension_name);

/* Connects, and finds the dimension's definition. If it is missing and `create` is set, gives one
 * with a key of text parts, and sets `*is_new`. */
dk_status dk_mapping_find_dimension(const dk_mapping *mapping, dk_invocation *invocation,
                                    bool create, bool dry_run, Dimkey__V1__DimensionSpec **spec,
                                    bool *is_new);
/* Matches the other columns to attributes by name, and refuses one that matches none. */
dk_status dk_mapping_match(dk_mapping *mapping, dk_invocation *invocation,
                           const Dimkey__V1__DimensionSpec *spec);
/* Or adds a text attribute to `spec` for each. */
dk_status dk_mapping_define(dk_mapping *mapping, dk_invocation *invocation,
                            Dimkey__V1__DimensionSpec *spec, bool history);

/* The columns of a block. They hold until the next block's. */
Dimkey__V1__Column **dk_mapping_parts(dk_mapping *mapping, const dk_csv_block *block,
                                      dk_arena *arena);
/* NULL if no column has that role. */
Dimkey__V1__Column *dk_mapping_role(dk_mapping *mapping, const dk_csv_block *block, dk_role role,
                                    dk_arena *arena);
Dimkey__V1__Observations *dk_mapping_observations(dk_mapping *mapping, const dk_csv_block *block,
                                                  dk_arena *arena);
