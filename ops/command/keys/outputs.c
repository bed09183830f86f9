#include "ops/command/keys/outputs.h"

static const char *join(dk_arena *arena, const char *start, size_t start_size, const char *end) {
  DK_AUTO_FREE char *name = dk_format("%.*s_%s", (int)start_size, start, end);
  return dk_arena_copy_string(arena, name);
}

const char *dk_take_output_name(char **text) {
  char *start = *text;
  char *colon = strrchr(start, ':');
  if (colon == nullptr || colon == start) {
    return nullptr;
  }
  *colon = '\0';
  *text = colon + 1;
  return start;
}

static const char *name_ids(const dk_plan *plan, const dk_planned_key *key, dk_arena *arena) {
  size_t uses = 0;
  for (size_t i = 0; i < plan->key_count; i++) {
    uses += dk_name_equal(plan->keys[i].request.dimension, key->request.dimension);
  }
  const char *stem = uses > 1 ? plan->columns[key->first_part] : key->request.dimension;
  return join(arena, stem, strlen(stem), key->request.member ? "member_sk" : "sk");
}

/* The ids `origin_sk` give the attribute `city` the name `origin_city`. */
static const char *name_attribute(const dk_planned_key *key, const char *name, dk_arena *arena) {
  const char *ending = key->request.member ? "_member_sk" : "_sk";
  size_t size = strlen(key->output);
  if (size > strlen(ending) && dk_name_equal(key->output + size - strlen(ending), ending)) {
    size -= strlen(ending);
  }
  return join(arena, key->output, size, name);
}

/* DIM.NAME, where DIM may also be the name of one key's ids. */
typedef struct {
  const char *owner;
  const char *name;
} reference;

static bool is_meant(const dk_planned_key *key, reference attribute) {
  return dk_name_equal(key->request.dimension, attribute.owner) ||
         dk_name_equal(key->output, attribute.owner);
}

static dk_status parse_reference(const dk_plan *plan, dk_invocation *invocation, const char *what,
                                 char *text, reference *attribute) {
  const dk_quoted quoted = dk_quote(dk_bytes_of_string(text));
  char *dot = strrchr(text, '.');
  *attribute = (reference){text, dot != nullptr ? dot + 1 : ""};
  if (dot != nullptr) {
    *dot = '\0';
  }
  for (size_t i = 0; i < plan->key_count && *attribute->name != '\0'; i++) {
    if (is_meant(&plan->keys[i], *attribute)) {
      return DK_OK;
    }
  }
  return dk_fail_usage(invocation, "%s %s is not DIM.NAME with the DIM or the OUT of a --key", what,
                       quoted.text);
}

static dk_status add_attribute(dk_plan *plan, dk_invocation *invocation, const char *option) {
  char *text = dk_arena_copy_string(invocation->arena, option);
  const char *output = dk_take_output_name(&text);
  reference attribute;
  DK_TRY(parse_reference(plan, invocation, "--attr", text, &attribute));
  for (dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    if (is_meant(key, attribute)) {
      const size_t index = key->request.attribute_count++;
      ((const char **)key->request.attributes)[index] = attribute.name;
      key->attribute_outputs[index] =
          output != nullptr ? output : name_attribute(key, attribute.name, invocation->arena);
    }
  }
  return DK_OK;
}

static dk_status add_new_attribute(dk_plan *plan, dk_invocation *invocation, size_t which) {
  char *text = dk_arena_copy_string(invocation->arena, plan->new_attributes[which]);
  reference attribute;
  DK_TRY(parse_reference(plan, invocation, "--new-attr", strsep(&text, "="), &attribute));
  size_t uses = 0;
  for (dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    if (is_meant(key, attribute)) {
      const size_t index = key->request.new_attribute_count++;
      ((const char **)key->request.new_attribute_names)[index] = attribute.name;
      key->new_attribute_columns[index] = plan->first_new_attribute + which;
      uses++;
    }
  }
  return uses == 1 ? DK_OK
                   : dk_fail_usage(invocation,
                                   "several keys use dimension %s: in --new-attr, name the key by "
                                   "its column of ids",
                                   attribute.owner);
}

static dk_status check_name(const dk_plan *plan, dk_invocation *invocation, const char *name,
                            const char *option, dk_buffer *taken) {
  const dk_layout *layout = dk_csv_layout(plan->file);
  const dk_quoted quoted = dk_quote(dk_bytes_of_string(name));
  for (size_t i = 0; i < layout->column_count; i++) {
    if (dk_column_names_match(layout->names[i], name)) {
      return dk_fail(invocation->error, DK_INVALID,
                     "%s already has a column %s: choose another name with %s OUT:...",
                     dk_source_name(dk_csv_source(plan->file)), quoted.text, option);
    }
  }
  for (size_t i = 0; i < DK_BUFFER_COUNT(taken, const char *); i++) {
    if (dk_column_names_match(DK_BUFFER_ITEMS(taken, const char *)[i], name)) {
      return dk_fail_usage(invocation,
                           "two columns would both be written as %s: name them with %s OUT:...",
                           quoted.text, option);
    }
  }
  *DK_BUFFER_PUSH(taken, const char *) = name;
  return DK_OK;
}

static dk_status check_names(const dk_plan *plan, dk_invocation *invocation) {
  DK_AUTO_BUFFER taken = {};
  for (const dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    DK_TRY(check_name(plan, invocation, key->output, "--key", &taken));
    for (size_t i = 0; i < key->request.attribute_count; i++) {
      DK_TRY(check_name(plan, invocation, key->attribute_outputs[i], "--attr", &taken));
    }
  }
  return DK_OK;
}

dk_status dk_plan_name_outputs(dk_plan *plan, dk_invocation *invocation,
                               const char *const *attributes) {
  dk_arena *arena = invocation->arena;
  const size_t count = dk_list_count(attributes);
  const size_t new_count = dk_list_count(plan->new_attributes);
  for (dk_planned_key *key = plan->keys; key < plan->keys + plan->key_count; key++) {
    key->output = key->output != nullptr ? key->output : name_ids(plan, key, arena);
    key->request.attributes = DK_ARENA_NEW(arena, const char *, count);
    key->attribute_outputs = DK_ARENA_NEW(arena, const char *, count);
    key->request.new_attribute_names = DK_ARENA_NEW(arena, const char *, new_count);
    key->new_attribute_columns = DK_ARENA_NEW(arena, size_t, new_count);
  }
  for (size_t i = 0; i < count; i++) {
    DK_TRY(add_attribute(plan, invocation, attributes[i]));
  }
  for (size_t i = 0; i < new_count; i++) {
    DK_TRY(add_new_attribute(plan, invocation, i));
  }
  return check_names(plan, invocation);
}
