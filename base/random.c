#include "base/random.h"

#include "base/clock.h"
#include "base/error.h"

#include <unistd.h>
#include <uuid/uuid.h>

constexpr int TIME_BYTES = 6;

void dk_random_fill(void *out, size_t size) {
  DK_ASSERT(getentropy(out, size) == 0);
}

dk_uuid dk_uuid_new(void) {
  uuid_t bytes;
  dk_uuid uuid;
  uuid_generate_random(bytes);
  uuid_unparse_lower(bytes, uuid.text);
  return uuid;
}

dk_request_id dk_request_id_first_at(int64_t wall_micros) {
  dk_request_id id = {};
  const uint64_t millis = htobe64((uint64_t)(wall_micros / DK_MILLISECOND) << 16);
  memcpy(id.bytes, &millis, TIME_BYTES);
  return id;
}

dk_request_id dk_request_id_new(void) {
  dk_request_id id = dk_request_id_first_at(dk_wall_micros());
  dk_random_fill(id.bytes + TIME_BYTES, sizeof id.bytes - TIME_BYTES);
  id.bytes[6] = (id.bytes[6] & 0x0f) | 0x70;
  id.bytes[8] = (id.bytes[8] & 0x3f) | 0x80;
  return id;
}
