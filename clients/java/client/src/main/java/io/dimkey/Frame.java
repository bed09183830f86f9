package io.dimkey;

import com.google.protobuf.InvalidProtocolBufferException;
import io.dimkey.v1.Field;
import io.dimkey.v1.Rows;
import io.dimkey.v1.Type;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Named columns of equal length. Immutable. Names are matched without regard to case. */
public final class Frame {
  private final List<String> names;
  private final List<Values> columns;

  Frame(List<String> names, List<Values> columns) {
    this.names = Collections.unmodifiableList(names);
    this.columns = columns;
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).size() != size()) {
        throw DimkeyException.invalid(
            String.format(
                "the column %s has %d rows, but %s has %d",
                names.get(i), columns.get(i).size(), names.get(0), size()));
      }
    }
  }

  /** A frame of one column. */
  public static Frame of(String name, Collection<?> values) {
    return new Frame(List.of(), List.of()).with(name, values);
  }

  /** A frame from rows that each have a value for every name. */
  public static Frame ofRows(List<String> names, Collection<? extends List<?>> rows) {
    FrameBuilder builder = new FrameBuilder(names, rows.size());
    for (List<?> row : rows) {
      builder.add(row.toArray());
    }
    return builder.build();
  }

  /** This frame with one more column. */
  public Frame with(String name, Collection<?> values) {
    if (indexOf(names, name) >= 0) {
      throw DimkeyException.invalid("there is already a column named " + name);
    }
    List<String> moreNames = new ArrayList<>(names);
    moreNames.add(name);
    List<Values> moreColumns = new ArrayList<>(columns);
    moreColumns.add(Values.copyOf(values));
    return new Frame(moreNames, moreColumns);
  }

  public List<String> names() {
    return names;
  }

  /** The number of rows. */
  public int size() {
    return columns.isEmpty() ? 0 : columns.get(0).size();
  }

  public Values column(int index) {
    return columns.get(index);
  }

  public Values column(String name) {
    return columns.get(find(names, name));
  }

  /**
   * The columns' names and types. A decimal gets 38 digits, and the largest scale of its values.
   */
  public List<Field> fields() {
    List<Field> fields = new ArrayList<>();
    for (Values column : columns) {
      Field.Builder field = Fields.of(names.get(fields.size()), column.type()).toBuilder();
      if (column.type() == Type.TYPE_DECIMAL) {
        IntStream scales =
            column.stream().mapToInt(value -> value == null ? 0 : ((BigDecimal) value).scale());
        field.setPrecision(38).setScale(scales.reduce(0, Math::max));
      }
      fields.add(field.build());
    }
    return fields;
  }

  /** The columns without their names, for an engine to move between its processes. */
  public byte[] toBytes() {
    return toWire(0, size()).toByteArray();
  }

  /** The frame that {@link #toBytes} was called on, given its names. */
  public static Frame fromBytes(List<String> names, byte[] bytes) {
    try {
      return fromWire(names, Rows.parseFrom(bytes));
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalArgumentException("the bytes are not a frame", e);
    }
  }

  static Frame fromWire(List<String> names, Rows rows) {
    FrameBuilder frame = new FrameBuilder(names, 0);
    frame.addAll(rows.getColumnsList());
    return frame.build();
  }

  /** One row's values, as {@link Values#get} gives them. */
  public List<Object> row(int index) {
    Object[] row = new Object[columns.size()];
    Arrays.setAll(row, i -> columns.get(i).get(index));
    return Arrays.asList(row);
  }

  /** The columns of these names, in this order. */
  public Frame select(List<String> chosen) {
    return new Frame(List.copyOf(chosen), chosen.stream().map(this::column).toList());
  }

  /** Where the one column of this name is, or an error that lists the columns. */
  public static int find(List<String> names, String name) {
    int index = indexOf(names, name);
    if (index < 0) {
      throw DimkeyException.invalid("no column is named " + name + "; there are " + names);
    }
    if (indexOf(names.subList(index + 1, names.size()), name) >= 0) {
      throw DimkeyException.invalid("more than one column is named " + name);
    }
    return index;
  }

  static int indexOf(List<String> names, String name) {
    for (int i = 0; i < names.size(); i++) {
      if (names.get(i).equalsIgnoreCase(name)) {
        return i;
      }
    }
    return -1;
  }

  Rows toWire(int from, int to) {
    Rows.Builder rows = Rows.newBuilder();
    columns.forEach(column -> rows.addColumns(column.toWire(from, to)));
    return rows.build();
  }
}
