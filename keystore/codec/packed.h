/* Several typed values in few bytes, as a dense column keeps them in one cell. Equal values give
 * equal bytes, but the bytes do not sort.
 *
 * Each eight values have a byte whose bit i is set where value i is not NULL, followed by those
 * that are not. Bytes of zero at the end are left out, so fields may be added later.
 *
 *   strings   a varint size, then the bytes
 *   float64   8 bytes, little-endian
 *   decimal   its units in zigzag form: a varint for the low 64 bits, and one for the high
 *   others    a zigzag varint */
#pragma once

#include "keystore/codec/value.h"

/* One value that is not NULL, with no byte before it. */
void dk_packed_put_value(dk_buffer *out, dk_type type, const dk_value *value);

void dk_packed_put(dk_buffer *out, const dk_field *fields, const dk_value *values, size_t count);
/* Reads value i to values[places[i]]. Returns false unless `bytes` holds exactly such values. */
[[nodiscard]] bool dk_packed_read_to(dk_bytes bytes, const dk_field *fields, size_t count,
                                     const size_t *places, dk_value *values);

/* The same, in order. */
[[nodiscard]] static inline bool dk_packed_read(dk_bytes bytes, const dk_field *fields,
                                                dk_value *values, size_t count) {
  return dk_packed_read_to(bytes, fields, count, nullptr, values);
}
