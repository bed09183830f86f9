package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.Frame;
import io.dimkey.Scan;
import io.dimkey.Table;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A scan as Spark runs it, with a partition for each of the server's splits. */
record TableRead(
    ClientOptions options,
    String table,
    Scan scan,
    StructType columns,
    int splits,
    String description)
    implements org.apache.spark.sql.connector.read.Scan, Batch, PartitionReaderFactory {

  private record Split(Scan scan) implements InputPartition {}

  @Override
  public StructType readSchema() {
    return columns;
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      return client.tables().get(table).split(scan, splits).stream()
          .map(Split::new)
          .toArray(InputPartition[]::new);
    }
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return this;
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    return new Reader(((Split) partition).scan());
  }

  private final class Reader implements PartitionReader<InternalRow> {
    private final DimkeyClient client = Tasks.connect(options);
    private final DataType[] types =
        Arrays.stream(columns.fields()).map(StructField::dataType).toArray(DataType[]::new);
    private final Object[] values = new Object[types.length];
    private final InternalRow current = new GenericInternalRow(values);

    /** Null when Spark wants no column, only so many rows. */
    private final Iterator<Frame> frames;

    private Frame frame;
    private long rowsLeft;

    Reader(Scan split) {
      Table source = client.tables().get(table);
      frames = types.length == 0 ? null : source.scan(split).iterator();
      rowsLeft = types.length == 0 ? source.count(split) : 0;
    }

    @Override
    public boolean next() {
      while (rowsLeft == 0 && frames != null && frames.hasNext()) {
        frame = frames.next();
        rowsLeft = frame.size();
      }
      if (rowsLeft == 0) {
        return false;
      }
      for (int i = 0; i < values.length; i++) {
        values[i] =
            InternalValues.fromColumn(frame.column(i), frame.size() - (int) rowsLeft, types[i]);
      }
      rowsLeft--;
      return true;
    }

    @Override
    public InternalRow get() {
      return current;
    }

    @Override
    public void close() {
      client.close();
    }
  }
}
