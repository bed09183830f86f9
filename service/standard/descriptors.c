#include "service/standard/descriptors.h"

#include "base/reader.h"

static const uint8_t descriptor_set[] = {
#embed "descriptors.pb"
};

/* Field numbers of descriptor.proto, for which protobuf-c ships no code. */
enum {
  SET_FILE = 1,
  NAME = 1,
  PACKAGE = 2,
  IMPORT = 3,
  MESSAGE = 4,
  ENUM = 5,
  SERVICE = 6
};

/* Moves to the next field of that number. At these levels every field is a varint or is sized. */
static bool next_field(dk_reader *message, uint64_t number, dk_bytes *value) {
  while (message->rest.size > 0) {
    const uint64_t tag = dk_read_varint(message);
    const uint64_t size = dk_read_varint(message);
    *value = dk_read_bytes(message, tag % 8 == 0 ? 0 : size);
    if (tag / 8 == number) {
      return true;
    }
  }
  return false;
}

static dk_bytes field_of(dk_bytes message, uint64_t number) {
  dk_reader reader = dk_reader_of(message);
  dk_bytes value;
  return next_field(&reader, number, &value) ? value : (dk_bytes){};
}

static dk_bytes find_file(bool (*matches)(dk_bytes file, dk_bytes wanted), dk_bytes wanted) {
  dk_reader set = dk_reader_of(DK_BYTES_OF_ARRAY(descriptor_set));
  for (dk_bytes file; next_field(&set, SET_FILE, &file);) {
    if (matches(file, wanted)) {
      return file;
    }
  }
  return (dk_bytes){};
}

static bool is_named(dk_bytes file, dk_bytes name) {
  return dk_bytes_equal(field_of(file, NAME), name);
}

static bool lies_within(dk_bytes symbol, dk_bytes scope) {
  return symbol.size > scope.size && dk_bytes_start_with(symbol, scope) &&
         symbol.data[scope.size] == '.';
}

static bool declares(dk_bytes file, dk_bytes symbol) {
  const dk_bytes package = field_of(file, PACKAGE);
  if (!lies_within(symbol, package)) {
    return false;
  }
  const dk_bytes local = dk_bytes_after(symbol, package.size + 1);
  for (uint64_t kind = MESSAGE; kind <= SERVICE; kind++) {
    dk_reader reader = dk_reader_of(file);
    for (dk_bytes declaration; next_field(&reader, kind, &declaration);) {
      if (is_named(declaration, local) || lies_within(local, field_of(declaration, NAME))) {
        return true;
      }
    }
  }
  return false;
}

dk_bytes dk_descriptor_of_file(dk_bytes name) {
  return find_file(is_named, name);
}

dk_bytes dk_descriptor_of_symbol(dk_bytes symbol) {
  return find_file(declares, symbol);
}

void dk_descriptor_collect(dk_bytes file, dk_buffer *files) {
  for (size_t i = 0; i < DK_BUFFER_COUNT(files, dk_bytes); i++) {
    if (DK_BUFFER_ITEMS(files, dk_bytes)[i].data == file.data) {
      return;
    }
  }
  *DK_BUFFER_PUSH(files, dk_bytes) = file;
  dk_reader reader = dk_reader_of(file);
  for (dk_bytes name; next_field(&reader, IMPORT, &name);) {
    dk_descriptor_collect(dk_descriptor_of_file(name), files);
  }
}
