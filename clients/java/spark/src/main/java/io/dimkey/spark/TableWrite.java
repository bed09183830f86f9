package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.Fields;
import io.dimkey.Frame;
import io.dimkey.Table;
import io.dimkey.v1.TableKind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.DataType;

/**
 * INSERT. Where a row replaces the row of its key, tasks write directly, since doing so twice is
 * harmless. A table that keeps every row or version would keep those of a failed or duplicate task
 * too, so there the tasks hand their rows to the driver, which writes those of the winners.
 */
final class TableWrite implements BatchWrite, DataWriterFactory {
  private static final long serialVersionUID = 1L;

  private final ClientOptions options;
  private final String name;
  private final List<String> names;
  private final DataType[] types;
  private final boolean isRepeatable;

  private static final class HeldFrames implements WriterCommitMessage {
    private static final long serialVersionUID = 1L;

    private final List<byte[]> frames = new ArrayList<>();
  }

  TableWrite(ClientOptions options, io.dimkey.v1.Table table) {
    this.options = options;
    name = table.getSpec().getName();
    names = Fields.names(table.getFieldsList());
    types = table.getFieldsList().stream().map(SparkTypes::typeOf).toArray(DataType[]::new);
    isRepeatable =
        table.getKind() == TableKind.TABLE_KIND_MAPPED
            && !table.getSpec().getForceUnique()
            && table.getSpec().getFamiliesList().stream().allMatch(f -> f.getVersions() <= 1);
  }

  @Override
  public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
    return this;
  }

  @Override
  public DataWriter<InternalRow> createWriter(int partitionId, long taskId) {
    HeldFrames held = new HeldFrames();
    Consumer<Frame> hold = frame -> held.frames.add(frame.toBytes());
    FrameCutter cutter =
        new FrameCutter(
            names, isRepeatable ? Tasks.connect(options).tables().get(name)::put : hold);
    return new DataWriter<>() {
      @Override
      public void write(InternalRow row) {
        Object[] values = new Object[types.length];
        for (int i = 0; i < values.length; i++) {
          values[i] =
              row.isNullAt(i) ? null : InternalValues.toClient(row.get(i, types[i]), types[i]);
        }
        cutter.add(values);
      }

      @Override
      public WriterCommitMessage commit() {
        cutter.flush();
        return held;
      }

      @Override
      public void abort() {}

      @Override
      public void close() {}
    };
  }

  @Override
  public void commit(WriterCommitMessage[] messages) {
    if (isRepeatable) {
      return;
    }
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      Table table = client.tables().get(name);
      for (WriterCommitMessage message : messages) {
        ((HeldFrames) message).frames.forEach(bytes -> table.put(Frame.fromBytes(names, bytes)));
      }
    }
  }

  /** Rows that were written stay: there are no transactions across requests. */
  @Override
  public void abort(WriterCommitMessage[] messages) {}
}
