package io.dimkey;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.google.protobuf.ByteString;
import io.dimkey.v1.Column;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.IntBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.temporal.TemporalAccessor;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Locale;

/** Packs values into a column. The first that is not NULL gives the column its type. */
public final class ValuesBuilder {
  private static final int MAX_ARRAY = Integer.MAX_VALUE - 8;

  private final BitSet nulls = new BitSet();
  private int capacity;
  private int size;
  private Type type;
  private byte[] data;
  private int[] offsets;
  private long[] numbers;

  public ValuesBuilder(int expectedRows) {
    capacity = Math.max(expectedRows, 1);
  }

  /**
   * Adds null, a CharSequence or {@link Utf8}, a byte[], a whole number, a LocalDate, an Instant,
   * OffsetDateTime or ZonedDateTime, a Double or Float, a BigDecimal or a Boolean. Nothing is
   * normalised, and a value that is refused leaves the column as it was.
   */
  public ValuesBuilder add(Object value) {
    try {
      addValue(value);
      return this;
    } catch (ArithmeticException e) {
      throw DimkeyException.invalid(value + " is out of range").atRow(size + 1);
    } catch (DimkeyException e) {
      throw e.atRow(size + 1);
    }
  }

  private void addValue(Object value) {
    if (value instanceof String text) {
      addBytes(Type.TYPE_TEXT, Utf8.encode(text));
    } else if (value instanceof Utf8 text) {
      addBytes(Type.TYPE_TEXT, text.bytes());
    } else if (value == null) {
      addNull();
    } else if (value instanceof Number number) {
      addNumber(number);
    } else if (value instanceof byte[] bytes) {
      addBytes(Type.TYPE_BYTES, bytes);
    } else if (value instanceof LocalDate date) {
      addLong(Type.TYPE_DATE, date.toEpochDay());
    } else if (value instanceof Instant time) {
      addLong(Type.TYPE_TIMESTAMP, microsOf(time));
    } else if (value instanceof OffsetDateTime || value instanceof ZonedDateTime) {
      addValue(Instant.from((TemporalAccessor) value));
    } else if (value instanceof Boolean truth) {
      addLong(Type.TYPE_BOOL, truth ? 1 : 0);
    } else if (value instanceof CharSequence) {
      addValue(value.toString());
    } else {
      throw unsupported(value);
    }
  }

  private void addNumber(Number value) {
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte) {
      addLong(Type.TYPE_INT64, value.longValue());
    } else if (value instanceof Double || value instanceof Float) {
      addLong(Type.TYPE_FLOAT64, Double.doubleToRawLongBits(value.doubleValue()));
    } else if (value instanceof BigDecimal decimal) {
      addBytes(Type.TYPE_DECIMAL, Utf8.encode(decimal.toPlainString()));
    } else if (value instanceof BigInteger integer) {
      addLong(Type.TYPE_INT64, integer.longValueExact());
    } else {
      throw unsupported(value);
    }
  }

  private static DimkeyException unsupported(Object value) {
    return DimkeyException.invalid(
        "cannot send a "
            + value.getClass().getName()
            + ": use String, byte[], a number, Boolean, LocalDate or Instant");
  }

  /** Two instants that differ only in their nanoseconds must not become one key in silence. */
  static long microsOf(Instant time) {
    if (time.getNano() % 1000 != 0) {
      throw DimkeyException.invalid(time + " is finer than a microsecond: truncate it first");
    }
    long whole = Math.multiplyExact(time.getEpochSecond(), Values.MICROS_PER_SECOND);
    return Math.addExact(whole, time.getNano() / 1000);
  }

  private void addNull() {
    reserveRows(1);
    if (offsets != null) {
      offsets[size + 1] = offsets[size];
    }
    nulls.set(size++);
  }

  private void addLong(Type valueType, long value) {
    become(valueType);
    reserveRows(1);
    numbers[size++] = value;
  }

  private void addBytes(Type valueType, byte[] value) {
    become(valueType);
    reserveRows(1);
    int start = reserveBytes(value.length);
    System.arraycopy(value, 0, data, start, value.length);
    offsets[++size] = start + value.length;
  }

  /** Appends a packed column of a reply. */
  void addAll(Column column) {
    become(column.getType());
    int rows = rowsOf(column);
    reserveRows(rows);
    if (numbers != null) {
      column
          .getData()
          .asReadOnlyByteBuffer()
          .order(LITTLE_ENDIAN)
          .asLongBuffer()
          .get(numbers, size, rows);
    } else if (rows > 0) {
      addAllBytes(column, rows);
    }
    ByteString present = column.getPresent();
    for (int row = 0; row < rows && !present.isEmpty(); row++) {
      if ((present.byteAt(row / 8) >> row % 8 & 1) == 0) {
        nulls.set(size + row);
      }
    }
    size += rows;
  }

  static int rowsOf(Column column) {
    return Values.hasOffsets(column.getType())
        ? Math.max(column.getOffsets().size() / 4 - 1, 0)
        : column.getData().size() / 8;
  }

  private void addAllBytes(Column column, int rows) {
    IntBuffer ends = column.getOffsets().asReadOnlyByteBuffer().order(LITTLE_ENDIAN).asIntBuffer();
    int first = ends.get(0);
    ByteString bytes = column.getData().substring(first, ends.get(rows));
    int start = reserveBytes(bytes.size());
    bytes.copyTo(data, start);
    for (int row = 1; row <= rows; row++) {
      offsets[size + row] = start + ends.get(row) - first;
    }
  }

  /** Takes the rows from this one on away again. */
  void truncate(int rows) {
    if (rows < size) {
      nulls.clear(rows, size);
      size = rows;
    }
    if (nulls.cardinality() == size) {
      // No value is left to give the column a type.
      type = null;
      data = null;
      offsets = null;
      numbers = null;
    }
  }

  long wireBytes() {
    return offsets != null ? 4L * size + offsets[size] : 8L * size;
  }

  private void become(Type valueType) {
    if (type == valueType) {
      return;
    }
    if (type != null) {
      throw DimkeyException.invalid(
          "a column has one type, but " + nameOf(valueType) + " follows " + nameOf(type));
    }
    type = valueType;
    if (Values.hasOffsets(type)) {
      offsets = new int[capacity + 1];
      data = new byte[(int) Math.min(24L * capacity, 1 << 24)];
    } else {
      numbers = new long[capacity];
    }
  }

  static String nameOf(Type type) {
    return type.name().substring("TYPE_".length()).toLowerCase(Locale.ROOT);
  }

  private void reserveRows(int rows) {
    if (rows > capacity - size) {
      capacity = grown(capacity, (long) size + rows);
      offsets = offsets == null ? null : Arrays.copyOf(offsets, capacity + 1);
      numbers = numbers == null ? null : Arrays.copyOf(numbers, capacity);
    }
  }

  private int reserveBytes(int bytes) {
    int start = offsets[size];
    if (bytes > data.length - start) {
      data = Arrays.copyOf(data, grown(data.length, (long) start + bytes));
    }
    return start;
  }

  private static int grown(int length, long needed) {
    if (needed > MAX_ARRAY) {
      throw new DimkeyException(ErrorCode.ERROR_CODE_TOO_LARGE, "a column holds at most 2 GiB");
    }
    return (int) Math.min(Math.max(2L * length, needed), MAX_ARRAY);
  }

  /** The column, which is text if every value is NULL. The builder must not be used again. */
  public Values build() {
    if (type == null) {
      become(Type.TYPE_TEXT);
    }
    return new Values(type, size, nulls, data, offsets, numbers);
  }
}
