/* An outcome as gRPC carries it: a code, a sentence, and an Error in a trailer. */
#pragma once

#include "base/error.h"

#include <grpc/grpc.h>

typedef struct {
  grpc_status_code code;
  grpc_slice sentence;
  grpc_metadata trailer;
} dk_wire_status;

/* `error` is NULL for success. */
dk_wire_status dk_wire_status_of(const dk_error *error);
/* The operation borrows from `status`. */
grpc_op dk_wire_status_operation(dk_wire_status *status);
void dk_wire_status_free(dk_wire_status *status);

/* A protobuf-c message's bytes. The caller unrefs the slice. */
grpc_slice dk_slice_of_message(const void *message);

static inline dk_bytes dk_bytes_of_slice(const grpc_slice *slice) {
  return (dk_bytes){GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice)};
}
