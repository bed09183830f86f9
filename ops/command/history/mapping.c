#include "ops/command/history/mapping.h"

#include "keystore/history/attribute_set.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"

constexpr size_t NO_COLUMN = SIZE_MAX;

static struct {
  const char **key;
  const char **attr;
  const char **ignore;
  int ignore_others;
  char *at_column;
  char *to_column;
  char *through_column;
} flags;

const struct poptOption dk_mapping_options[] = {
    DK_OPTION_LIST("key", &flags.key, "COL,...", "the key's columns, in the dimension's order"),
    DK_OPTION_LIST("attr", &flags.attr, "NAME=COL", "an attribute whose column has another name"),
    DK_OPTION_LIST("ignore", &flags.ignore, "COL,...", "columns that are no attributes"),
    DK_OPTION_FLAG("ignore-others", &flags.ignore_others, "ignore all that match no attribute"),
    DK_OPTION_VALUE("at-column", &flags.at_column, "COL", "from when each row holds"),
    DK_OPTION_VALUE("to-column", &flags.to_column, "COL",
                    "the first instant at which each row no longer holds"),
    DK_OPTION_VALUE("through-column", &flags.through_column, "COL",
                    "the last day on which each row holds"),
    POPT_TABLEEND};

/* A bare NAME is its own column. */
static const char *column_of_pair(const char *pair) {
  return strchr(pair, '=') != nullptr ? strchr(pair, '=') + 1 : pair;
}

/* The parts, the columns of --attr, those with a role, and the ignored ones. */
static void list_wanted(dk_mapping *mapping, dk_arena *arena) {
  const char **ignored =
      flags.ignore != nullptr ? dk_option_columns(arena, flags.ignore, 0) : nullptr;
  mapping->wanted = dk_option_columns(
      arena, flags.key, dk_list_count(flags.attr) + DK_ROLE_COUNT + dk_list_count(ignored));
  mapping->part_count = dk_list_count(mapping->wanted);
  const char **next = mapping->wanted + mapping->part_count;
  for (size_t i = 0; i < dk_list_count(flags.attr); i++) {
    *next++ = column_of_pair(flags.attr[i]);
  }
  for (size_t role = 0; role < DK_ROLE_COUNT; role++) {
    *next = mapping->roles[role];
    next += *next != nullptr;
  }
  for (size_t i = 0; i < dk_list_count(ignored); i++) {
    *next++ = ignored[i];
  }
}

static void add_attribute(dk_mapping *mapping, char *name, size_t column) {
  mapping->attributes[mapping->attribute_count] = name;
  mapping->attribute_columns[mapping->attribute_count++] = column;
  mapping->is_used[column] = true;
}

static void place_wanted(dk_mapping *mapping, dk_arena *arena) {
  const dk_layout *layout = dk_csv_layout(mapping->file);
  const size_t room = DK_MIN(layout->column_count, DK_MAX_ATTRIBUTES) + dk_list_count(flags.attr);
  mapping->attributes = DK_ARENA_NEW(arena, char *, room);
  mapping->attribute_columns = DK_ARENA_NEW(arena, size_t, room);
  mapping->is_used = DK_ARENA_NEW(arena, bool, layout->column_count);
  mapping->is_ignored = DK_ARENA_NEW(arena, bool, layout->column_count);
  const size_t *next = layout->wanted + mapping->part_count;
  for (size_t i = 0; i < dk_list_count(flags.attr); i++) {
    const dk_bytes name = dk_bytes_of(flags.attr[i], strcspn(flags.attr[i], "="));
    add_attribute(mapping, (char *)dk_arena_copy(arena, name).data, *next++);
  }
  for (size_t role = 0; role < DK_ROLE_COUNT; role++) {
    mapping->role_columns[role] = mapping->roles[role] != nullptr ? *next++ : NO_COLUMN;
  }
  for (size_t i = 0; i < dk_list_count(mapping->wanted); i++) {
    mapping->is_used[layout->wanted[i]] = true;
    mapping->is_ignored[layout->wanted[i]] |= layout->wanted + i >= next;
  }
  while (mapping->builders.count < mapping->part_count + DK_ROLE_COUNT + room) {
    dk_rows_builder_add_column(&mapping->builders, DK_TEXT);
  }
}

dk_status dk_mapping_open(dk_mapping *mapping, dk_invocation *invocation, const char *path,
                          bool has_empty_text) {
  if (flags.key == nullptr) {
    return dk_fail_usage(invocation, "name the key's columns with --key COL[,COL...]");
  }
  if (flags.to_column != nullptr && flags.through_column != nullptr) {
    return dk_fail_usage(invocation, "give --to-column or --through-column, not both");
  }
  mapping->ends_are_last_days = flags.through_column != nullptr;
  mapping->roles[DK_ROLE_TIME] = flags.at_column;
  mapping->roles[DK_ROLE_END] =
      mapping->ends_are_last_days ? flags.through_column : flags.to_column;
  list_wanted(mapping, invocation->arena);
  const dk_csv_options reading = {
      .layout = {.wanted_count = dk_list_count(mapping->wanted), .wanted = mapping->wanted},
      .rewindable = true,
      .has_empty_text = has_empty_text,
  };
  DK_TRY(dk_command_open_input(invocation, path, reading, &mapping->file));
  place_wanted(mapping, invocation->arena);
  return DK_OK;
}

void dk_mapping_free(dk_mapping *mapping) {
  dk_csv_close(&mapping->file);
  dk_rows_builder_free(&mapping->builders);
}

static size_t unused_column_named(const dk_mapping *mapping, const char *name) {
  const dk_layout *layout = dk_csv_layout(mapping->file);
  for (size_t column = 0; column < layout->column_count; column++) {
    if (!mapping->is_used[column] && dk_column_names_match(layout->names[column], name)) {
      return column;
    }
  }
  return NO_COLUMN;
}

bool dk_mapping_has_attributes(const dk_mapping *mapping) {
  return flags.attr != nullptr || flags.at_column != nullptr ||
         (unused_column_named(mapping, "is_inferred") != NO_COLUMN &&
          unused_column_named(mapping, "is_deleted") != NO_COLUMN);
}

/* DK_ROLE_COUNT for one that is only passed over. */
static void take_exported(dk_mapping *mapping, const char *name, dk_role role) {
  const size_t column = unused_column_named(mapping, name);
  if (column == NO_COLUMN) {
    return;
  }
  mapping->is_used[column] = mapping->is_ignored[column] = true;
  if (role < DK_ROLE_COUNT && mapping->roles[role] == nullptr) {
    mapping->roles[role] = dk_csv_layout(mapping->file)->names[column];
    mapping->role_columns[role] = column;
  }
}

void dk_mapping_take_exported(dk_mapping *mapping, const char *dimension_name) {
  /* The export may be that of a dimension with another name, which its ids' column shows. */
  const char *id = mapping->roles[DK_ROLE_ID];
  const size_t stem = strlen(id) - DK_MIN(strlen(id), strlen("_sk"));
  DK_AUTO_FREE char *by_id = dk_format("%.*s_member_sk", (int)stem, id);
  DK_AUTO_FREE char *by_name = dk_format("%s_member_sk", dimension_name);
  take_exported(mapping, by_id, DK_ROLE_MEMBER_ID);
  take_exported(mapping, by_name, DK_ROLE_MEMBER_ID);
  take_exported(mapping, "valid_from", DK_ROLE_TIME);
  take_exported(mapping, "valid_to", DK_ROLE_END);
  take_exported(mapping, "is_inferred", DK_ROLE_INFERRED);
  take_exported(mapping, "is_deleted", DK_ROLE_DELETED);
  take_exported(mapping, "is_current", DK_ROLE_COUNT);
}

dk_status dk_mapping_find_dimension(const dk_mapping *mapping, dk_invocation *invocation,
                                    bool create, bool dry_run, Dimkey__V1__DimensionSpec **spec,
                                    bool *is_new) {
  DK_TRY(dk_definition_from_options(invocation, invocation->arguments[0], spec));
  if (!create &&
      ((*spec)->start != nullptr || (*spec)->max_id != nullptr || (*spec)->unknown_id != nullptr)) {
    return dk_fail_usage(invocation, "--start, --max-id and --unknown-id need --create");
  }
  DK_TRY(dk_command_connect(invocation, dk_if_store_is_missing(create, dry_run), nullptr));
  Dimkey__V1__Dimension *dimension = nullptr;
  const dk_status status = dk_command_describe(invocation, (*spec)->name, &dimension);
  *is_new = status == DK_NOT_FOUND && create;
  if (*is_new) {
    dk_definition_key_by_columns(*spec, mapping->wanted, mapping->part_count, invocation->arena);
    return DK_OK;
  }
  DK_TRY(status);
  *spec = dimension->spec;
  return dk_definition_check_parts(*spec, mapping->part_count, "column", invocation->error);
}

static bool is_mapped(const dk_mapping *mapping, const char *attribute) {
  for (size_t i = 0; i < mapping->attribute_count; i++) {
    if (dk_name_equal(mapping->attributes[i], attribute)) {
      return true;
    }
  }
  return false;
}

/* A column without a name is a frame's index, or follows a last delimiter. */
static bool is_left_over(const dk_mapping *mapping, size_t column) {
  return !mapping->is_used[column] && !flags.ignore_others &&
         dk_csv_layout(mapping->file)->names[column][0] != '\0';
}

static dk_status refuse_column(const Dimkey__V1__DimensionSpec *spec, const char *column,
                               dk_error *error) {
  DK_AUTO_BUFFER attributes = {};
  dk_attributes_format(spec, &attributes);
  return dk_fail(error, DK_INVALID,
                 "column %s goes to no attribute of dimension %s: map it with --attr NAME=COL, "
                 "leave it out with --ignore, or add it with `dimkey alter --attr`; the attributes "
                 "are: %s",
                 dk_quote(dk_bytes_of_string(column)).text, spec->name,
                 spec->n_attributes > 0 ? dk_buffer_string(&attributes) : "none");
}

dk_status dk_mapping_match(dk_mapping *mapping, dk_invocation *invocation,
                           const Dimkey__V1__DimensionSpec *spec) {
  const dk_layout *layout = dk_csv_layout(mapping->file);
  char **names = dk_names_after_columns(layout->names, layout->column_count, invocation->arena);
  for (size_t column = 0; column < layout->column_count; column++) {
    for (size_t i = 0; i < spec->n_attributes && !mapping->is_ignored[column]; i++) {
      char *name = spec->attributes[i]->field->name;
      if (dk_name_equal(names[column], name) && !is_mapped(mapping, name)) {
        add_attribute(mapping, name, column);
      }
    }
    if (is_left_over(mapping, column)) {
      return refuse_column(spec, layout->names[column], invocation->error);
    }
  }
  return DK_OK;
}

dk_status dk_mapping_define(dk_mapping *mapping, dk_invocation *invocation,
                            Dimkey__V1__DimensionSpec *spec, bool history) {
  const dk_layout *layout = dk_csv_layout(mapping->file);
  size_t count = mapping->attribute_count;
  for (size_t column = 0; column < layout->column_count; column++) {
    count += is_left_over(mapping, column);
  }
  if (count > DK_MAX_ATTRIBUTES) {
    return dk_fail(invocation->error, DK_TOO_LARGE,
                   "the file has columns for %zu attributes, and a dimension has at most %d: name "
                   "those to keep with --attr, and give --ignore-others",
                   count, DK_MAX_ATTRIBUTES);
  }
  dk_arena *arena = invocation->arena;
  char **names = dk_names_after_columns(layout->names, layout->column_count, arena);
  for (size_t column = 0; column < layout->column_count; column++) {
    if (is_left_over(mapping, column)) {
      add_attribute(mapping, names[column], column);
    }
  }
  spec->n_attributes = mapping->attribute_count;
  spec->attributes = DK_ARENA_NEW(arena, Dimkey__V1__Attribute *, spec->n_attributes);
  for (size_t i = 0; i < spec->n_attributes; i++) {
    spec->attributes[i] = DK_MESSAGE_NEW(arena, attribute);
    spec->attributes[i]->field = DK_MESSAGE_NEW(arena, field);
    spec->attributes[i]->field->name = mapping->attributes[i];
    spec->attributes[i]->history = history;
  }
  return DK_OK;
}

static Dimkey__V1__Column *read_column(dk_mapping *mapping, const dk_csv_block *block,
                                       size_t column, size_t builder, dk_arena *arena) {
  const dk_column text = dk_csv_column(block, column, &mapping->builders.columns[builder]);
  return dk_column_to_wire(&text, false, arena);
}

static Dimkey__V1__Column **read_columns(dk_mapping *mapping, const dk_csv_block *block,
                                         const size_t *columns, size_t count, size_t first_builder,
                                         dk_arena *arena) {
  Dimkey__V1__Column **messages = DK_ARENA_NEW(arena, Dimkey__V1__Column *, count);
  for (size_t i = 0; i < count; i++) {
    messages[i] = read_column(mapping, block, columns[i], first_builder + i, arena);
  }
  return messages;
}

Dimkey__V1__Column **dk_mapping_parts(dk_mapping *mapping, const dk_csv_block *block,
                                      dk_arena *arena) {
  return read_columns(mapping, block, dk_csv_layout(mapping->file)->wanted, mapping->part_count,
                      DK_ROLE_COUNT, arena);
}

Dimkey__V1__Column *dk_mapping_role(dk_mapping *mapping, const dk_csv_block *block, dk_role role,
                                    dk_arena *arena) {
  const size_t column = mapping->role_columns[role];
  return column == NO_COLUMN ? nullptr : read_column(mapping, block, column, role, arena);
}

Dimkey__V1__Observations *dk_mapping_observations(dk_mapping *mapping, const dk_csv_block *block,
                                                  dk_arena *arena) {
  Dimkey__V1__Observations *message = DK_MESSAGE_NEW(arena, observations);
  message->n_attributes = mapping->attribute_count;
  message->attributes =
      read_columns(mapping, block, mapping->attribute_columns, mapping->attribute_count,
                   DK_ROLE_COUNT + mapping->part_count, arena);
  message->times = dk_mapping_role(mapping, block, DK_ROLE_TIME, arena);
  message->ends = dk_mapping_role(mapping, block, DK_ROLE_END, arena);
  message->deleted = dk_mapping_role(mapping, block, DK_ROLE_DELETED, arena);
  return message;
}
