#include "keystore/codec/packed.h"

constexpr int GROUP = 8;

void dk_packed_put_value(dk_buffer *out, dk_type type, const dk_value *value) {
  if (dk_type_is_string(type)) {
    dk_buffer_put_sized(out, value->bytes);
  } else if (type == DK_FLOAT64) {
    dk_buffer_put(out, dk_bytes_of(&value->real, sizeof value->real));
  } else if (type == DK_DECIMAL) {
    const unsigned __int128 zigzag =
        ((unsigned __int128)value->units << 1) ^ (unsigned __int128)(value->units >> 127);
    dk_buffer_put_varint(out, (uint64_t)zigzag);
    dk_buffer_put_varint(out, (uint64_t)(zigzag >> 64));
  } else {
    dk_buffer_put_signed(out, value->integer);
  }
}

/* In place, since copying a value that was just written stalls the processor. */
static inline void read_value(dk_reader *reader, dk_type type, dk_value *value) {
  value->present = true;
  if (dk_type_is_string(type)) {
    value->bytes = dk_read_sized(reader);
  } else if (type == DK_FLOAT64) {
    dk_read_into(reader, &value->real, sizeof value->real);
  } else if (type == DK_DECIMAL) {
    unsigned __int128 zigzag = dk_read_varint(reader);
    zigzag |= (unsigned __int128)dk_read_varint(reader) << 64;
    value->units = (__int128)((zigzag >> 1) ^ -(zigzag & 1));
  } else {
    value->integer = dk_read_signed(reader);
  }
}

void dk_packed_put(dk_buffer *out, const dk_field *fields, const dk_value *values, size_t count) {
  while (count > 0 && !values[count - 1].present) {
    count--;
  }
  size_t bitmap_at = 0;
  for (size_t i = 0; i < count; i++) {
    if (i % GROUP == 0) {
      bitmap_at = out->size;
      dk_buffer_put_byte(out, 0);
    }
    if (values[i].present) {
      dk_bit_set(out->data + bitmap_at, i % GROUP);
      dk_packed_put_value(out, fields[i].type, &values[i]);
    }
  }
}

bool dk_packed_read_to(dk_bytes bytes, const dk_field *fields, size_t count, const size_t *places,
                       dk_value *values) {
  dk_reader reader = dk_reader_of(bytes);
  unsigned bitmap = 0;
  for (size_t i = 0; i < count; i++, bitmap >>= 1) {
    if (i % GROUP == 0 && reader.rest.size > 0) {
      bitmap = dk_read_byte(&reader);
    }
    dk_value *value = &values[places == nullptr ? i : places[i]];
    *value = (dk_value){};
    if (bitmap & 1) {
      read_value(&reader, fields[i].type, value);
    }
  }
  return bitmap == 0 && dk_reader_finished(&reader);
}
