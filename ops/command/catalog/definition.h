/* A dimension's definition: from the command line, and for reports. */
#pragma once

#include "ops/command/connection.h"

#include <jansson.h>

/* --start, --max-id and --unknown-id. */
extern const struct poptOption dk_id_options[];

/* A definition with those options and --null, and no key yet. */
dk_status dk_definition_from_options(dk_invocation *invocation, const char *name,
                                     Dimkey__V1__DimensionSpec **spec);
/* The name that each of a file's columns gives a field: `Postal code` gives Postal_code. */
char **dk_names_after_columns(const char *const *columns, size_t count, dk_arena *arena);
/* Gives it a text part named after each of a file's columns. */
void dk_definition_key_by_columns(Dimkey__V1__DimensionSpec *spec, const char *const *columns,
                                  size_t count, dk_arena *arena);
/* Parses NAME[:TYPE], where the type is `text` by default. `what` is as for dk_name_copy. */
dk_status dk_option_field(dk_invocation *invocation, const char *what, const char *text,
                          dk_field *field);
/* Parses a list of NAME[:TYPE][:history]. */
dk_status dk_option_attributes(dk_invocation *invocation, const char *const *list,
                               Dimkey__V1__Attribute ***attributes, size_t *count);
#define DK_OPTION_ATTRIBUTES(variable)                                                             \
  DK_OPTION_LIST("attr", variable, "NAME[:TYPE][:history]",                                        \
                 "an attribute; with :history a change starts a new version instead of "           \
                 "overwriting the value")
/* A number that may be left out, and is then NULL. */
dk_status dk_option_id(dk_invocation *invocation, const char *what, const char *text,
                       Dimkey__V1__OptionalId **id);

/* Refuses `count` values for a key with another number of parts. `noun` is "column" or so. */
dk_status dk_definition_check_parts(const Dimkey__V1__DimensionSpec *spec, size_t count,
                                    const char *noun, dk_error *error);

bool dk_definition_has_history(const Dimkey__V1__DimensionSpec *spec);

/* Appends "sku:text, size:int32". */
void dk_fields_format(Dimkey__V1__Field *const *fields, size_t count, dk_buffer *out);
/* Appends "name:text, tier:text:history". */
void dk_attributes_format(const Dimkey__V1__DimensionSpec *spec, dk_buffer *out);
json_t *dk_counter_to_json(const Dimkey__V1__Counter *counter);
json_t *dk_dimension_to_json(const Dimkey__V1__Dimension *dimension);
