/* Linked into a copy of the command: it leaves the requests, columns, mutations and records that it
 * handles under $FUZZ_SCRATCH/seeds, as inputs for the targets of those names. */
#include "keystore/mutation.h"
#include "service/dispatch.h"

#include <stdatomic.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(function) typeof(function) __real_##function, __wrap_##function

WRAP(dk_dispatch);
WRAP(dk_message_unpack);
WRAP(dk_column_from_wire);
WRAP(dk_mutation_submit);
WRAP(dk_batch_put);

static thread_local dk_buffer call;

/* Under the number of the command, which `seed` counts, so that seeds keep their order. */
static void save(const char *target, dk_buffer *input) {
  static atomic_int saved;
  DK_AUTO_FREE char *path = dk_format("%s/seeds/%s/%s-%04d", getenv("FUZZ_SCRATCH"), target,
                                      getenv("FUZZ_STEP"), ++saved);
  FILE *file = fopen(path, "we");
  DK_ASSERT(file != nullptr && fwrite(input->data, 1, input->size, file) == input->size);
  fclose(file);
  dk_buffer_free(input);
}

static void save_pair(const char *target, dk_bytes first, dk_bytes second) {
  dk_buffer input = {};
  dk_buffer_put_sized(&input, first);
  dk_buffer_put(&input, second);
  save(target, &input);
}

dk_status __wrap_dk_dispatch(dk_service *service, const dk_route *route, dk_link *link,
                             dk_error *error) {
  dk_buffer_put_byte(&call, (uint8_t)route->index);
  const dk_status status = __real_dk_dispatch(service, route, link, error);
  if (call.size > 2) {
    save("request", &call);
  }
  dk_buffer_free(&call);
  return status;
}

dk_status __wrap_dk_message_unpack(const ProtobufCMessageDescriptor *descriptor, dk_bytes bytes,
                                   dk_arena *arena, void *message_out, dk_error *error) {
  if (call.size > 0) {
    dk_buffer_put_sized(&call, bytes);
  }
  return __real_dk_message_unpack(descriptor, bytes, arena, message_out, error);
}

dk_status __wrap_dk_column_from_wire(const Dimkey__V1__Column *message, dk_arena *arena,
                                     dk_column *column, dk_error *error) {
  if (message != nullptr) {
    dk_buffer input = {};
    dk_message_pack(message, &input);
    save("columns", &input);
  }
  return __real_dk_column_from_wire(message, arena, column, error);
}

dk_status __wrap_dk_mutation_submit(dk_keystore *keystore, const dk_mutation_type *type,
                                    dk_bytes payload, dk_bytes request_id, dk_buffer *answer,
                                    dk_error *error) {
  dk_buffer input = {};
  dk_mutation_encode(type, payload, DK_NO_REQUEST_ID, &input);
  save("mutation", &input);
  return __real_dk_mutation_submit(keystore, type, payload, request_id, answer, error);
}

void __wrap_dk_batch_put(dk_batch *batch, dk_bytes key, dk_bytes value) {
  if (dk_record_owner(key) != 0) {
    save_pair("record", key, value);
  }
  __real_dk_batch_put(batch, key, value);
}
/* NOLINTEND(bugprone-reserved-identifier) */
