/* Makes a dimension, a sequence or a table, unless the name is taken. */
#include "keystore/catalog.h"

static dk_status apply(dk_mutation *mutation) {
  dk_reader *payload = &mutation->payload;
  char name[DK_NAME_MAX + 1];
  dk_entry_plan plan = {.name = name, .kind = dk_kind_named(dk_read_sized(payload))};
  dk_read_string(payload, name, sizeof name);
  dk_read_string(payload, plan.id.text, sizeof plan.id.text);
  plan.start = dk_read_signed(payload);
  plan.max_id = dk_read_signed(payload);
  plan.definition = dk_read_sized(payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  if (plan.kind == nullptr) {
    return dk_fail(mutation->error, DK_UNSUPPORTED, "%s is of a kind from a later release", name);
  }
  return dk_catalog_find(mutation->keystore, name) == nullptr ? dk_catalog_add(mutation, &plan)
                                                              : DK_OK;
}

const dk_mutation_type dk_create_mutation = {.name = "create", .apply = apply, .alone = true};

dk_status dk_catalog_create(dk_keystore *keystore, const dk_entry_plan *plan, dk_entry **entry,
                            dk_error *error) {
  *entry = dk_catalog_find(keystore, plan->name);
  if (*entry != nullptr) {
    return DK_OK;
  }
  char name[DK_NAME_MAX + 1];
  DK_TRY(dk_name_copy(name, plan->name, plan->kind->name, error));
  DK_TRY(plan->kind->has_counter ? dk_counter_check_range(plan->start, plan->max_id, error)
                                 : DK_OK);
  DK_TRY(dk_catalog_check_room(keystore, error));
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_sized(&payload, dk_bytes_of_string(plan->kind->name));
  dk_buffer_put_sized(&payload, dk_bytes_of_string(name));
  dk_buffer_put_sized(&payload, dk_bytes_of_string(plan->id.text));
  dk_buffer_put_signed(&payload, plan->start);
  dk_buffer_put_signed(&payload, plan->max_id);
  dk_buffer_put_sized(&payload, plan->definition);
  DK_TRY(dk_mutation_submit(keystore, &dk_create_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, nullptr, error));
  *entry = dk_catalog_find(keystore, name);
  return *entry != nullptr ? DK_OK : dk_fail(error, DK_NOT_FOUND, "%s was dropped meanwhile", name);
}
