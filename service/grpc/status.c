#include "service/grpc/status.h"

#include "proto/limits.h"
#include "proto/wire.h"

#include <inttypes.h>

static const grpc_status_code codes[] = {
    [DK_INVALID] = GRPC_STATUS_INVALID_ARGUMENT,
    [DK_NOT_FOUND] = GRPC_STATUS_NOT_FOUND,
    [DK_EXISTS] = GRPC_STATUS_ALREADY_EXISTS,
    [DK_TOO_LARGE] = GRPC_STATUS_RESOURCE_EXHAUSTED,
    [DK_EXHAUSTED] = GRPC_STATUS_OUT_OF_RANGE,
    [DK_FROZEN] = GRPC_STATUS_FAILED_PRECONDITION,
    [DK_WRONG_IDENTITY] = GRPC_STATUS_FAILED_PRECONDITION,
    [DK_CONFLICT] = GRPC_STATUS_ABORTED,
    [DK_UNAVAILABLE] = GRPC_STATUS_UNAVAILABLE,
    [DK_OUTCOME_UNKNOWN] = GRPC_STATUS_UNKNOWN,
    [DK_DISK_FULL] = GRPC_STATUS_RESOURCE_EXHAUSTED,
    [DK_DAMAGED] = GRPC_STATUS_DATA_LOSS,
    [DK_IO] = GRPC_STATUS_INTERNAL,
    [DK_UNAUTHENTICATED] = GRPC_STATUS_UNAUTHENTICATED,
    [DK_DENIED] = GRPC_STATUS_PERMISSION_DENIED,
    [DK_CANCELLED] = GRPC_STATUS_CANCELLED,
    [DK_UNSUPPORTED] = GRPC_STATUS_UNIMPLEMENTED,
};

grpc_slice dk_slice_of_message(const void *message) {
  grpc_slice slice = grpc_slice_malloc(protobuf_c_message_get_packed_size(message));
  protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(slice));
  return slice;
}

/* Even with every byte escaped, the sentence and the trailer fit gRPC's 8 KiB of metadata. */
static_assert(sizeof(dk_error) * 5 < 8 * DK_KIB, "an error must fit in the trailers");

dk_wire_status dk_wire_status_of(const dk_error *error) {
  if (error == nullptr) {
    return (dk_wire_status){.code = GRPC_STATUS_OK};
  }
  DK_ASSERT(error->status != DK_OK && error->status < DK_LENGTH(codes));
  DK_AUTO_ARENA arena = {};
  DK_AUTO_FREE char *sentence = error->row == 0
                                    ? dk_copy_string(error->message)
                                    : dk_format("row %" PRIu64 ": %s", error->row, error->message);
  return (dk_wire_status){
      .code = codes[error->status],
      .sentence = grpc_slice_from_copied_string(sentence),
      .trailer = {.key = grpc_slice_from_static_string(DK_ERROR_TRAILER),
                  .value = dk_slice_of_message(dk_error_to_wire(error, &arena))},
  };
}

grpc_op dk_wire_status_operation(dk_wire_status *status) {
  const bool failed = status->code != GRPC_STATUS_OK;
  return (grpc_op){
      .op = GRPC_OP_SEND_STATUS_FROM_SERVER,
      .data.send_status_from_server = {.trailing_metadata_count = failed,
                                       .trailing_metadata = &status->trailer,
                                       .status = status->code,
                                       .status_details = failed ? &status->sentence : nullptr},
  };
}

void dk_wire_status_free(dk_wire_status *status) {
  grpc_slice_unref(status->sentence);
  grpc_slice_unref(status->trailer.value);
}
