/* Finding what a request names. */
#pragma once

#include "dimkey/v1/catalog.pb-c.h"
#include "keystore/dimension/dimension.h"
#include "service/call.h"

/* Checks the right, then finds the entry, or fails with the near names that the caller may read.
 * A NULL `kind` takes any that has a counter. */
dk_status dk_call_find(dk_call *call, const dk_kind *kind, const char *name, dk_right right,
                       dk_entry **entry);
/* Also refuses a dimension whose id is not `pinned_id`, unless that is empty. */
dk_status dk_call_find_dimension(dk_call *call, const char *name, const char *pinned_id,
                                 dk_right right, dk_entry **dimension);

/* Appends a pointer to each entry of that kind that the caller may read, in order of name. */
void dk_call_list(dk_call *call, const dk_kind *kind, dk_buffer *entries);

dk_status dk_attributes_from_wire(Dimkey__V1__Attribute *const *messages, size_t count,
                                  dk_arena *arena, dk_attributes *attributes, dk_error *error);

/* Fills in the defaults and checks it. The result borrows from `message` and `arena`. */
dk_status dk_spec_from_wire(const Dimkey__V1__DimensionSpec *message, dk_arena *arena,
                            dk_dimension_spec *spec, dk_error *error);

/* The same, for a result that outlives the message, in `arena`. */
dk_status dk_spec_keep(const Dimkey__V1__DimensionSpec *message, dk_arena *arena,
                       dk_dimension_spec *spec, dk_error *error);

static inline int64_t dk_id_or(const Dimkey__V1__OptionalId *id, int64_t fallback) {
  return id == nullptr ? fallback : id->value;
}

Dimkey__V1__StoreIdentity *dk_identity_to_wire(dk_call *call);
