package io.dimkey;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.security.SecureRandom;

/** The tokens that make a call safe to send again although it is not repeatable by nature. */
final class RequestIds {
  private static final SecureRandom RANDOM = new SecureRandom();

  private RequestIds() {}

  /** A version 7 UUID. */
  static ByteString next() {
    ByteBuffer bytes = ByteBuffer.allocate(16);
    bytes.putLong(System.currentTimeMillis() << 16 | 0x7000 | RANDOM.nextInt(1 << 12));
    bytes.putLong(RANDOM.nextLong() >>> 2 | Long.MIN_VALUE);
    return ByteString.copyFrom(bytes.array());
  }
}
