package io.dimkey;

import io.dimkey.v1.Type;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.Arrays;

/** The parts of a key as the caller gave them. Unequal keys may still have one id. */
final class Key {
  private static final byte NULL = -1;

  final Object[] parts;

  /** Takes the array over, and copies the values that a caller might change later. */
  Key(Object[] parts) {
    for (int i = 0; i < parts.length; i++) {
      if (parts[i] instanceof byte[] bytes) {
        parts[i] = bytes.clone();
      } else if (parts[i] instanceof CharSequence text) {
        parts[i] = text.toString();
      }
    }
    this.parts = parts;
  }

  /** For a shuffle: two bytes of target, then for each part its type, length and bytes. */
  byte[] toBytes(int target) {
    byte[][] encoded = new byte[parts.length][];
    int size = Short.BYTES;
    for (int i = 0; i < parts.length; i++) {
      encoded[i] = encode(parts[i]);
      size += encoded[i].length;
    }
    ByteBuffer bytes = ByteBuffer.allocate(size).putShort((short) target);
    for (byte[] part : encoded) {
      bytes.put(part);
    }
    return bytes.array();
  }

  private static byte[] encode(Object part) {
    if (part == null) {
      return new byte[] {NULL};
    }
    Values value = new ValuesBuilder(1).add(part).build();
    byte type = (byte) value.type().getNumber();
    if (!Values.hasOffsets(value.type())) {
      return ByteBuffer.allocate(9).put(type).putLong(value.getLong(0)).array();
    }
    byte[] data = value.getBytes(0);
    return ByteBuffer.allocate(5 + data.length).put(type).putInt(data.length).put(data).array();
  }

  static int targetOf(byte[] bytes) {
    return ByteBuffer.wrap(bytes).getShort();
  }

  static Object[] partsOf(byte[] bytes, int count) {
    ByteBuffer input = ByteBuffer.wrap(bytes, 2, bytes.length - 2);
    Object[] parts = new Object[count];
    Arrays.setAll(parts, i -> decode(input));
    return parts;
  }

  private static Object decode(ByteBuffer input) {
    byte type = input.get();
    if (type == NULL) {
      return null;
    }
    return switch (Type.forNumber(type)) {
      case TYPE_TEXT -> new Utf8(decodeBytes(input));
      case TYPE_BYTES -> decodeBytes(input);
      case TYPE_DECIMAL -> new BigDecimal(new String(decodeBytes(input), StandardCharsets.UTF_8));
      case TYPE_DATE -> LocalDate.ofEpochDay(input.getLong());
      case TYPE_TIMESTAMP -> Values.instantOf(input.getLong());
      case TYPE_FLOAT64 -> input.getDouble();
      case TYPE_BOOL -> input.getLong() != 0;
      default -> input.getLong();
    };
  }

  private static byte[] decodeBytes(ByteBuffer input) {
    byte[] data = new byte[input.getInt()];
    input.get(data);
    return data;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Key key && Arrays.deepEquals(parts, key.parts);
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(parts);
  }
}
