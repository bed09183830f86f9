#include "clients/c/grpc/status.h"

#include "proto/limits.h"
#include "proto/wire.h"

/* For failures that come from gRPC or a proxy, and so have no trailer of ours. */
static dk_status status_of_code(grpc_status_code code, const char *details) {
  switch (code) {
  case GRPC_STATUS_UNAVAILABLE:
  case GRPC_STATUS_DEADLINE_EXCEEDED:
  case GRPC_STATUS_CANCELLED: /* a server that is stopping */
  case GRPC_STATUS_UNKNOWN:   /* "Stream removed": the connection broke */
    return DK_UNAVAILABLE;
  case GRPC_STATUS_RESOURCE_EXHAUSTED: /* a message's size, or else overload */
    return strstr(details, "larger than max") != nullptr ? DK_TOO_LARGE : DK_UNAVAILABLE;
  case GRPC_STATUS_UNIMPLEMENTED:
    return DK_UNSUPPORTED;
  case GRPC_STATUS_UNAUTHENTICATED:
    return DK_UNAUTHENTICATED;
  case GRPC_STATUS_PERMISSION_DENIED:
    return DK_DENIED;
  default:
    return DK_IO;
  }
}

/* gRPC reports a certificate that does not pass as UNAVAILABLE, but waiting will not mend it. */
static bool is_refused_certificate(const char *details) {
  return strstr(details, "CERTIFICATE_VERIFY_FAILED") != nullptr ||
         strstr(details, "certificate verify failed") != nullptr ||
         strstr(details, "is not in peer certificate") != nullptr;
}

/* A server that hangs up during the handshake gives no reason. */
static const char *hint(const char *details) {
  const bool hung_up =
      strstr(details, "failed to connect") != nullptr &&
      (strstr(details, "Socket closed") != nullptr || strstr(details, "reset by peer") != nullptr ||
       strstr(details, "Broken pipe") != nullptr || strstr(details, "handshake") != nullptr);
  return hung_up ? " (do both sides use TLS, and does the server want a client's certificate?)"
                 : "";
}

dk_status dk_grpc_outcome_status(const dk_grpc_outcome *outcome, const char *address,
                                 dk_error *error) {
  if (outcome->code == GRPC_STATUS_OK) {
    return DK_OK;
  }
  DK_AUTO_ARENA arena = {};
  for (size_t i = 0; i < outcome->trailers.count; i++) {
    const grpc_metadata *trailer = &outcome->trailers.metadata[i];
    if (grpc_slice_str_cmp(trailer->key, DK_ERROR_TRAILER) == 0) {
      const Dimkey__V1__Error *message = nullptr;
      DK_TRY(dk_message_unpack(&dimkey__v1__error__descriptor, dk_bytes_of_slice(&trailer->value),
                               &arena, &message, error));
      return dk_error_from_wire(message, error);
    }
  }
  const char *details =
      (const char *)dk_arena_copy(&arena, dk_bytes_of_slice(&outcome->details)).data;
  const dk_status status =
      is_refused_certificate(details) ? DK_UNAUTHENTICATED : status_of_code(outcome->code, details);
  return dk_fail(error, status, "server %s: %s%s", address, details, hint(details));
}
