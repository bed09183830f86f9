package io.dimkey;

import io.dimkey.v1.Column;
import java.util.Arrays;
import java.util.List;

/** Packs rows into a {@link Frame}. */
public final class FrameBuilder {
  private final List<String> names;
  private final ValuesBuilder[] columns;
  private final Batching batching;
  private int size;

  public FrameBuilder(List<String> names, int expectedRows) {
    this(names, expectedRows, Batching.of(names.size()));
  }

  FrameBuilder(List<String> names, int expectedRows, Batching batching) {
    this.names = names;
    this.batching = batching;
    columns = new ValuesBuilder[names.size()];
    Arrays.setAll(columns, i -> new ValuesBuilder(expectedRows));
  }

  /** Adds a value for each name. A row that is refused leaves the frame as it was. */
  public FrameBuilder add(Object... row) {
    checkWidth(row);
    try {
      for (int i = 0; i < row.length; i++) {
        columns[i].add(row[i]);
      }
    } catch (DimkeyException e) {
      Arrays.stream(columns).forEach(column -> column.truncate(size));
      throw e;
    }
    size++;
    return this;
  }

  void checkWidth(Object[] row) {
    if (row.length != columns.length) {
      throw DimkeyException.invalid("expected values for " + names + ", but got " + row.length)
          .atRow(size + 1);
    }
  }

  void addAll(List<Column> reply) {
    for (int i = 0; i < columns.length; i++) {
      columns[i].addAll(reply.get(i));
    }
    size += ValuesBuilder.rowsOf(reply.get(0));
  }

  public int size() {
    return size;
  }

  /** Whether it holds as much as one request should. */
  public boolean isFull() {
    return batching.isFull(this);
  }

  long wireBytes(int column) {
    return columns[column].wireBytes();
  }

  /** The frame. The builder must not be used again. */
  public Frame build() {
    return new Frame(names, Arrays.stream(columns).map(ValuesBuilder::build).toList());
  }
}
