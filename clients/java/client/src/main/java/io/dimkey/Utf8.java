package io.dimkey;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Text that is already encoded, for callers that read bytes. It saves decoding, and invalid bytes
 * reach the server, which refuses them, where a String would have hidden them.
 */
public final class Utf8 {
  private final byte[] bytes;

  /** Takes the array over: the caller must not change it. */
  public Utf8(byte[] bytes) {
    this.bytes = bytes;
  }

  /** The JDK would write half a surrogate pair as '?', and so give it another key's id. */
  static byte[] encode(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i)) && !isPaired(text, i)) {
        throw DimkeyException.invalid("the text holds half a surrogate pair, which is not Unicode");
      }
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static boolean isPaired(String text, int at) {
    int high = Character.isHighSurrogate(text.charAt(at)) ? at : at - 1;
    return high >= 0 && Character.isSupplementaryCodePoint(text.codePointAt(high));
  }

  byte[] bytes() {
    return bytes;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Utf8 text && Arrays.equals(bytes, text.bytes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bytes);
  }

  @Override
  public String toString() {
    return new String(bytes, StandardCharsets.UTF_8);
  }
}
