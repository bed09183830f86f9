package io.dimkey;

import com.google.common.base.Throwables;
import io.dimkey.v1.Error;
import io.dimkey.v1.ErrorCode;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.protobuf.ProtoUtils;
import java.io.IOException;
import javax.net.ssl.SSLHandshakeException;

/** Turns a failed gRPC call into the error that users see. */
final class Failures {
  private static final Metadata.Key<Error> DETAIL =
      Metadata.Key.of(
          "dimkey-error-bin", ProtoUtils.metadataMarshaller(Error.getDefaultInstance()));

  private Failures() {}

  static DimkeyException translate(StatusException failure, String address) {
    Error detail = failure.getTrailers() == null ? null : failure.getTrailers().get(DETAIL);
    if (detail != null) {
      return new DimkeyException(detail.getCode(), detail.getMessage(), detail.getRow(), 0, null);
    }
    Status status = failure.getStatus();
    Throwable cause = status.getCause();
    String text =
        cause == null ? status.getDescription() : Throwables.getRootCause(cause).getMessage();
    if (isRefusedHandshake(cause)) {
      String reason = "TLS with " + address + " failed: " + cause.getMessage();
      return new DimkeyException(ErrorCode.ERROR_CODE_UNAUTHENTICATED, reason, 0, 0, cause);
    }
    String reason = address + ": " + (text != null ? text : status.getCode());
    return new DimkeyException(codeOf(status), reason, 0, 0, cause);
  }

  /** A certificate that is not trusted now will not be trusted in a minute. */
  private static boolean isRefusedHandshake(Throwable cause) {
    return cause != null
        && Throwables.getCausalChain(cause).stream()
            .anyMatch(link -> link instanceof SSLHandshakeException);
  }

  private static ErrorCode codeOf(Status status) {
    if (status.getCause() instanceof IOException) {
      // Netty reports some lost connections as UNKNOWN.
      return ErrorCode.ERROR_CODE_UNAVAILABLE;
    }
    return switch (status.getCode()) {
      // CANCELLED comes from a server that is stopping: our own cancellations are never read.
      case UNAVAILABLE, DEADLINE_EXCEEDED, CANCELLED -> ErrorCode.ERROR_CODE_UNAVAILABLE;
      // gRPC itself says this both of one message that is too large and of full buffers.
      case RESOURCE_EXHAUSTED ->
          String.valueOf(status.getDescription()).matches(".*(larger than|exceeds) max.*")
              ? ErrorCode.ERROR_CODE_TOO_LARGE
              : ErrorCode.ERROR_CODE_UNAVAILABLE;
      case UNIMPLEMENTED -> ErrorCode.ERROR_CODE_UNSUPPORTED;
      case UNAUTHENTICATED -> ErrorCode.ERROR_CODE_UNAUTHENTICATED;
      case PERMISSION_DENIED -> ErrorCode.ERROR_CODE_DENIED;
      case INVALID_ARGUMENT -> ErrorCode.ERROR_CODE_INVALID;
      default -> ErrorCode.ERROR_CODE_IO;
    };
  }
}
