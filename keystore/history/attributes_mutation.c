/* Adds attributes to a dimension. */
#include "keystore/dimension/dimension.h"

static dk_status add_attribute(dk_attributes *all, dk_field *fields, const dk_attributes *added,
                               size_t position, dk_error *error) {
  const char *name = added->fields[position].name;
  const size_t existing = dk_attributes_position(all, name);
  if (existing < all->count) {
    return dk_attributes_alike(all, existing, added, position)
               ? DK_OK
               : dk_fail(error, DK_EXISTS,
                         "attribute %s exists, and neither its type nor its history can change",
                         name);
  }
  if (all->count == DK_MAX_ATTRIBUTES) {
    return dk_fail(error, DK_TOO_LARGE, "a dimension has at most %d attributes", DK_MAX_ATTRIBUTES);
  }
  fields[all->count] = added->fields[position];
  dk_attributes_count_next(all, dk_set_has(&added->kept, position));
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const dk_attributes added = dk_attributes_decode(&mutation->payload, mutation->arena);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *dimension = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_dimension_kind, &dimension));
  dk_dimension definition = *dk_dimension_of(dimension);
  dk_attributes *all = &definition.attributes;
  dk_field *fields = DK_ARENA_NEW(mutation->arena, dk_field, DK_MAX_ATTRIBUTES);
  memcpy(fields, all->fields, all->count * sizeof *fields);
  all->fields = fields;
  for (size_t i = 0; i < added.count; i++) {
    DK_TRY(add_attribute(all, fields, &added, i, mutation->error));
  }
  DK_TRY(dk_dimension_check_attributes(dimension->name, &definition, mutation->error));
  if (all->count > dk_dimension_of(dimension)->attributes.count) {
    DK_AUTO_BUFFER encoded = {};
    dk_dimension_encode(&definition, &encoded);
    dk_catalog_redefine(mutation, dimension, dk_buffer_bytes(&encoded));
  }
  return DK_OK;
}

const dk_mutation_type dk_attributes_mutation = {
    .name = "attributes", .apply = apply, .alone = true};

dk_status dk_dimension_add_attributes(dk_keystore *keystore, const dk_entry *dimension,
                                      const dk_attributes *attributes, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, dimension->number);
  dk_attributes_encode(attributes, &payload);
  return dk_mutation_submit(keystore, &dk_attributes_mutation, dk_buffer_bytes(&payload),
                            DK_NO_REQUEST_ID, nullptr, error);
}
