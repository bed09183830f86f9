/* How a gRPC call ended, as a dk_error. */
#pragma once

#include "base/bytes.h"

#include <grpc/grpc.h>

typedef struct {
  grpc_status_code code;
  grpc_slice details;
  grpc_metadata_array trailers;
} dk_grpc_outcome;

dk_status dk_grpc_outcome_status(const dk_grpc_outcome *outcome, const char *address,
                                 dk_error *error);

static inline dk_bytes dk_bytes_of_slice(const grpc_slice *slice) {
  return dk_bytes_of(GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice));
}
