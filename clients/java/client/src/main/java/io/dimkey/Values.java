package io.dimkey;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.UnsafeByteOperations;
import io.dimkey.v1.Column;
import io.dimkey.v1.Type;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * An immutable column of one type, packed as it travels, and a {@code List} of its values.
 *
 * <p>They read as String, byte[], Long, LocalDate, Instant, Double, BigDecimal, Boolean or null.
 * {@link #getLong} and {@link #getBytes} read them without making those objects.
 */
public final class Values extends AbstractList<Object> implements RandomAccess {
  static final long MICROS_PER_SECOND = 1_000_000;

  private final Type type;
  private final int size;
  private final BitSet nulls;

  // A column has either the first two, or numbers.
  private final byte[] data;
  private final int[] offsets;
  private final long[] numbers;

  Values(Type type, int size, BitSet nulls, byte[] data, int[] offsets, long[] numbers) {
    this.type = type;
    this.size = size;
    this.nulls = nulls;
    this.data = data;
    this.offsets = offsets;
    this.numbers = numbers;
  }

  /** A column of these values: see {@link ValuesBuilder#add} for their classes. */
  public static Values of(Object... values) {
    return copyOf(Arrays.asList(values));
  }

  /** A column of these values: see {@link ValuesBuilder#add} for their classes. */
  public static Values copyOf(Collection<?> values) {
    if (values instanceof Values column) {
      return column;
    }
    ValuesBuilder builder = new ValuesBuilder(values.size());
    for (Object value : values) {
      builder.add(value);
    }
    return builder.build();
  }

  /** A column of integers. */
  public static Values ofLongs(long... values) {
    return new Values(Type.TYPE_INT64, values.length, new BitSet(), null, null, values.clone());
  }

  static boolean hasOffsets(Type type) {
    return type == Type.TYPE_TEXT || type == Type.TYPE_BYTES || type == Type.TYPE_DECIMAL;
  }

  public Type type() {
    return type;
  }

  @Override
  public int size() {
    return size;
  }

  public boolean isNull(int row) {
    return nulls.get(Objects.checkIndex(row, size));
  }

  /** An integer, days or microseconds since 1970, or 0 or 1. NULL is an error, never 0. */
  public long getLong(int row) {
    if (isNull(row) || numbers == null) {
      throw new IllegalStateException("row " + row + " holds no number");
    }
    return numbers[row];
  }

  /** The whole column as by {@link #getLong}. */
  public long[] toLongArray() {
    if (size > 0 && (numbers == null || !nulls.isEmpty())) {
      throw new IllegalStateException("not every row holds a number");
    }
    return size == 0 ? new long[0] : Arrays.copyOf(numbers, size);
  }

  /** Bytes, or the UTF-8 of text or of a decimal; null for NULL. */
  public byte[] getBytes(int row) {
    return isNull(row) ? null : Arrays.copyOfRange(data, offsets[row], offsets[row + 1]);
  }

  @Override
  public Object get(int row) {
    if (isNull(row)) {
      return null;
    }
    return switch (type) {
      case TYPE_TEXT -> text(row);
      case TYPE_BYTES -> getBytes(row);
      case TYPE_DECIMAL -> new BigDecimal(text(row));
      case TYPE_DATE -> LocalDate.ofEpochDay(numbers[row]);
      case TYPE_TIMESTAMP -> instantOf(numbers[row]);
      case TYPE_FLOAT64 -> Double.longBitsToDouble(numbers[row]);
      case TYPE_BOOL -> numbers[row] != 0;
      default -> numbers[row];
    };
  }

  /** The instant so many microseconds after 1970. */
  public static Instant instantOf(long micros) {
    return Instant.ofEpochSecond(micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND * 1000);
  }

  private String text(int row) {
    return new String(data, offsets[row], offsets[row + 1] - offsets[row], UTF_8);
  }

  /** About how many bytes the rows [from, to) take on the wire. */
  long wireBytes(int from, int to) {
    return numbers != null ? 8L * (to - from) : 4L * (to - from) + offsets[to] - offsets[from];
  }

  Column toWire() {
    return toWire(0, size);
  }

  Column toWire(int from, int to) {
    int rows = to - from;
    Column.Builder column = Column.newBuilder().setType(type);
    if (numbers != null) {
      ByteBuffer packed = ByteBuffer.allocate(8 * rows).order(LITTLE_ENDIAN);
      packed.asLongBuffer().put(numbers, from, rows);
      column.setData(UnsafeByteOperations.unsafeWrap(packed.array()));
    } else {
      int start = offsets[from];
      ByteBuffer packed = ByteBuffer.allocate(4 * (rows + 1)).order(LITTLE_ENDIAN);
      for (int row = from; row <= to; row++) {
        packed.putInt(offsets[row] - start);
      }
      column.setOffsets(UnsafeByteOperations.unsafeWrap(packed.array()));
      column.setData(UnsafeByteOperations.unsafeWrap(data, start, offsets[to] - start));
    }
    BitSet bits = nulls.get(from, to);
    if (!bits.isEmpty()) {
      bits.flip(0, rows);
      byte[] present = Arrays.copyOf(bits.toByteArray(), (rows + 7) / 8);
      column.setPresent(UnsafeByteOperations.unsafeWrap(present));
    }
    return column.build();
  }
}
