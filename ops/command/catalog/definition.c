#include "ops/command/catalog/definition.h"

#include "ops/command/file_options.h"
#include "ops/command/report.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <strings.h>

static struct {
  char *start;
  char *max_id;
  char *unknown_id;
} flags;

const struct poptOption dk_id_options[] = {
    DK_OPTION_VALUE("start", &flags.start, "N", "the first id (default 1)"),
    DK_OPTION_VALUE("max-id", &flags.max_id, "N",
                    "the last id that may be issued, such as 2147483647 for an INT column"),
    DK_OPTION_VALUE("unknown-id", &flags.unknown_id, "N",
                    "the id of a key that is NULL in every part (default 0)"),
    POPT_TABLEEND};

dk_status dk_option_id(dk_invocation *invocation, const char *what, const char *text,
                       Dimkey__V1__OptionalId **id) {
  int64_t number = 0;
  DK_TRY(dk_option_integer(invocation, what, text, INT64_MIN, &number));
  *id = dk_optional_id_to_wire(text != nullptr ? &number : nullptr, invocation->arena);
  return DK_OK;
}

dk_status dk_definition_from_options(dk_invocation *invocation, const char *name,
                                     Dimkey__V1__DimensionSpec **spec) {
  char checked[DK_NAME_MAX + 1];
  DK_TRY(dk_as_usage(invocation, dk_name_copy(checked, name, "dimension", invocation->error)));
  const dk_text_options text = dk_command_text_options();
  *spec = DK_MESSAGE_NEW(invocation->arena, dimension_spec);
  (*spec)->name = (char *)name;
  (*spec)->n_nulls = text.null_count;
  (*spec)->nulls = (char **)text.nulls;
  DK_TRY(dk_option_id(invocation, "--start", flags.start, &(*spec)->start));
  DK_TRY(dk_option_id(invocation, "--max-id", flags.max_id, &(*spec)->max_id));
  return dk_option_id(invocation, "--unknown-id", flags.unknown_id, &(*spec)->unknown_id);
}

/* `Name/Alias` gives Name_Alias. A position, or a name without a letter, gives column_N. */
static void name_after_column(char name[DK_NAME_MAX + 1], const char *column, size_t index) {
  size_t size = 0;
  bool has_letter = false;
  bool has_gap = false;
  for (const char *each = column; *each != '\0' && size + 2 <= DK_NAME_MAX; each++) {
    const bool is_kept = isalnum((unsigned char)*each) || *each == '_';
    if (is_kept && has_gap) {
      name[size++] = '_';
    }
    if (is_kept) {
      name[size++] = *each;
    }
    has_gap = !is_kept && size > 0;
    has_letter |= isalpha((unsigned char)*each) != 0;
  }
  name[size] = '\0';
  if (!has_letter) {
    snprintf(name, DK_NAME_MAX + 1, "column_%zu",
             dk_is_number(column) ? strtoul(column, nullptr, 10) : index + 1);
  }
}

static int compare_names(const void *a, const void *b) {
  return strcasecmp(a, b);
}

static void leave_name(void *name) {
  (void)name; /* it is the arena's */
}

char **dk_names_after_columns(const char *const *columns, size_t count, dk_arena *arena) {
  char **names = DK_ARENA_NEW(arena, char *, count);
  void *taken = nullptr;
  for (size_t i = 0; i < count; i++) {
    char name[DK_NAME_MAX + 1];
    name_after_column(name, columns[i], i);
    if (tfind(name, &taken, compare_names) != nullptr) {
      snprintf(name, sizeof name, "part_%zu", i + 1);
    }
    names[i] = dk_arena_copy_string(arena, name);
    const void *node = tsearch(names[i], &taken, compare_names);
    DK_ASSERT(node != nullptr);
  }
  tdestroy(taken, leave_name);
  return names;
}

void dk_definition_key_by_columns(Dimkey__V1__DimensionSpec *spec, const char *const *columns,
                                  size_t count, dk_arena *arena) {
  char **names = dk_names_after_columns(columns, count, arena);
  dk_field *fields = DK_ARENA_NEW(arena, dk_field, count);
  for (size_t i = 0; i < count; i++) {
    snprintf(fields[i].name, sizeof fields[i].name, "%s", names[i]);
  }
  spec->key = dk_fields_to_wire(fields, count, arena);
  spec->n_key = count;
}

dk_status dk_option_field(dk_invocation *invocation, const char *what, const char *text,
                          dk_field *field) {
  char *type = dk_arena_copy_string(invocation->arena, text);
  const char *name = strsep(&type, ":");
  DK_TRY(dk_as_usage(invocation, dk_name_copy(field->name, name, what, invocation->error)));
  return dk_as_usage(
      invocation, dk_field_parse_type(field, type != nullptr ? type : "text", invocation->error));
}

dk_status dk_option_attributes(dk_invocation *invocation, const char *const *list,
                               Dimkey__V1__Attribute ***attributes, size_t *count) {
  dk_arena *arena = invocation->arena;
  *count = dk_list_count(list);
  *attributes = DK_ARENA_NEW(arena, Dimkey__V1__Attribute *, *count);
  for (size_t i = 0; i < *count; i++) {
    Dimkey__V1__Attribute *attribute = (*attributes)[i] = DK_MESSAGE_NEW(arena, attribute);
    char *text = dk_arena_copy_string(arena, list[i]);
    char *colon = strrchr(text, ':');
    if (colon != nullptr && dk_name_equal(colon + 1, "history")) {
      attribute->history = true;
      *colon = '\0';
    }
    dk_field field = {};
    DK_TRY(dk_option_field(invocation, "attribute", text, &field));
    attribute->field = dk_fields_to_wire(&field, 1, arena)[0];
  }
  return DK_OK;
}

bool dk_definition_has_history(const Dimkey__V1__DimensionSpec *spec) {
  bool found = false;
  for (size_t i = 0; i < spec->n_attributes; i++) {
    found |= spec->attributes[i]->history;
  }
  return found;
}

dk_status dk_definition_check_parts(const Dimkey__V1__DimensionSpec *spec, size_t count,
                                    const char *noun, dk_error *error) {
  if (count == spec->n_key) {
    return DK_OK;
  }
  DK_AUTO_BUFFER parts = {};
  dk_fields_format(spec->key, spec->n_key, &parts);
  return dk_fail(error, DK_INVALID, "the key of dimension %s has %s (%s), but %s %s given",
                 spec->name, dk_counted(spec->n_key, "part").text, dk_buffer_string(&parts),
                 dk_counted(count, noun).text, count == 1 ? "is" : "are");
}

static void format_type(const Dimkey__V1__Field *message, dk_buffer *out) {
  dk_field field;
  dk_error ignored;
  if (dk_field_from_wire(message, "field", &field, &ignored) == DK_OK) {
    dk_field_format_type(&field, out);
  } else {
    dk_buffer_printf(out, "unknown");
  }
}

void dk_fields_format(Dimkey__V1__Field *const *fields, size_t count, dk_buffer *out) {
  for (size_t i = 0; i < count; i++) {
    dk_buffer_printf(out, "%s%s:", i == 0 ? "" : ", ", fields[i]->name);
    format_type(fields[i], out);
  }
}

void dk_attributes_format(const Dimkey__V1__DimensionSpec *spec, dk_buffer *out) {
  for (size_t i = 0; i < spec->n_attributes; i++) {
    dk_buffer_printf(out, "%s", i == 0 ? "" : ", ");
    dk_fields_format(&spec->attributes[i]->field, 1, out);
    dk_buffer_printf(out, "%s", spec->attributes[i]->history ? ":history" : "");
  }
}

static json_t *field_to_json(const Dimkey__V1__Field *field) {
  DK_AUTO_BUFFER type = {};
  format_type(field, &type);
  return json_pack("{ss ss}", "name", field->name, "type", dk_buffer_string(&type));
}

static json_t *attributes_to_json(const Dimkey__V1__DimensionSpec *spec) {
  json_t *list = json_array();
  for (size_t i = 0; i < spec->n_attributes; i++) {
    json_t *object = field_to_json(spec->attributes[i]->field);
    json_object_set_new(object, "history", json_boolean(spec->attributes[i]->history));
    json_array_append_new(list, object);
  }
  return list;
}

json_t *dk_counter_to_json(const Dimkey__V1__Counter *counter) {
  return json_pack("{ss ss sI sI sI sI sI sI sI sI sb}", "name", counter->name, "kind",
                   counter->kind, "members", (json_int_t)counter->members, "last_id",
                   (json_int_t)counter->last_id, "max_id", (json_int_t)counter->max_id, "lookups",
                   (json_int_t)counter->lookups, "hits", (json_int_t)counter->hits, "races",
                   (json_int_t)counter->races, "memory_bytes", (json_int_t)counter->memory_bytes,
                   "backlog", (json_int_t)counter->backlog, "frozen", counter->frozen);
}

json_t *dk_dimension_to_json(const Dimkey__V1__Dimension *dimension) {
  const Dimkey__V1__DimensionSpec *spec = dimension->spec;
  json_t *key = json_array();
  for (size_t i = 0; i < spec->n_key; i++) {
    json_array_append_new(key, field_to_json(spec->key[i]));
  }
  json_t *nulls = json_array();
  for (size_t i = 0; i < spec->n_nulls; i++) {
    json_array_append_new(nulls, json_string(spec->nulls[i]));
  }
  json_t *object = json_pack("{ss ss so sI sI so}", "name", spec->name, "id", dimension->id, "key",
                             key, "start", (json_int_t)spec->start->value, "unknown_id",
                             (json_int_t)spec->unknown_id->value, "nulls", nulls);
  json_object_set_new(object, "attributes", attributes_to_json(spec));
  json_object_update_new(object, dk_counter_to_json(dimension->counter));
  return object;
}
