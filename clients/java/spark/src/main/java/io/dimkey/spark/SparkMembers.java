package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.Download;
import io.dimkey.Frame;
import io.dimkey.Loading;
import io.dimkey.v1.EraseReply;
import io.dimkey.v1.ExportForm;
import io.dimkey.v1.ExportReply;
import io.dimkey.v1.Field;
import io.dimkey.v1.ImportReply;
import io.dimkey.v1.LoadReply;
import io.dimkey.v1.RenameReply;
import io.dimkey.v1.Type;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;

/**
 * Changes a dimension's members from a Dataset, and reads them into one. Each change is one call
 * from the driver, so that the server checks the whole input before it applies any of it.
 */
public final class SparkMembers {
  /** One more than the server takes in a rename, so that it refuses the excess. */
  private static final int RENAMED_ROWS = 100_001;

  private interface Upload<R> {
    R send(DimkeyClient client, List<Field> fields, Iterable<Frame> frames);
  }

  private SparkMembers() {}

  /**
   * Upserts or deletes members. Tasks pack the rows, which pass the driver a partition at a time.
   */
  public static LoadReply load(Dataset<?> rows, ClientOptions options, Loading loading) {
    return upload(
        rows, options, loading, (client, fields, frames) -> client.load(fields, frames, loading));
  }

  /** Takes a warehouse's members or versions with their ids, in the way of {@link #load}. */
  public static ImportReply importRows(Dataset<?> rows, ClientOptions options, Loading loading) {
    return upload(
        rows,
        options,
        loading,
        (client, fields, frames) -> client.importRows(fields, frames, loading));
  }

  private static <R> R upload(
      Dataset<?> rows, ClientOptions options, Loading loading, Upload<R> call) {
    DimkeySpark.requireBatch(rows, "a load needs");
    List<String> names = loading.inputs(List.of(rows.columns()));
    Dataset<Row> chosen = PackedRows.select(rows, names);
    List<Field> fields = new ArrayList<>();
    for (StructField column : rows.schema().fields()) {
      // The type of a column that is not read does not matter, and may be none of ours.
      boolean isRead = names.contains(column.name());
      fields.add(
          isRead ? SparkTypes.fieldOf(column) : Field.newBuilder().setName(column.name()).build());
    }
    PackedRows reader = new PackedRows(chosen.schema(), names);
    JavaRDD<byte[]> packed =
        PackedRows.pack(chosen)
            .javaRDD()
            .mapPartitions(partition -> framesOf(partition, reader, names))
            .persist(StorageLevel.DISK_ONLY());
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      // Packs all partitions at once, and before the server starts to wait for them.
      packed.count();
      Iterable<Frame> frames =
          () -> Tasks.map(packed.toLocalIterator(), bytes -> Frame.fromBytes(names, bytes));
      return call.send(client, fields, frames);
    } finally {
      packed.unpersist(false);
    }
  }

  private static Iterator<byte[]> framesOf(
      Iterator<Row> rows, PackedRows reader, List<String> names) {
    Queue<byte[]> frames = new ArrayDeque<>();
    FrameCutter cutter = new FrameCutter(names, frame -> frames.add(frame.toBytes()));
    return Tasks.pull(rows, row -> cutter.add(reader.read(row)), cutter::flush, frames);
  }

  /**
   * Gives up to 100,000 members other keys. The columns are the old key's parts, then the new's.
   */
  public static RenameReply rename(Dataset<?> keys, ClientOptions options, String dimension) {
    List<Object[]> rows = collect(keys.limit(RENAMED_ROWS));
    int parts = keys.columns().length / 2;
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      return client
          .dimension(dimension)
          .rename(keysOf(rows, 0, parts), keysOf(rows, parts, keys.columns().length));
    }
  }

  /** Erases members for good. The columns are the key's parts. */
  public static EraseReply erase(Dataset<?> keys, ClientOptions options, String dimension) {
    List<Object[]> rows = collect(keys);
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      return client.dimension(dimension).erase(keysOf(rows, 0, keys.columns().length));
    }
  }

  private static List<Object[]> collect(Dataset<?> keys) {
    PackedRows reader = new PackedRows(keys.schema(), List.of(keys.columns()));
    return PackedRows.pack(keys).collectAsList().stream().map(reader::read).toList();
  }

  private static List<Object> keysOf(List<Object[]> rows, int from, int to) {
    return rows.stream()
        .map(row -> to - from == 1 ? row[from] : Arrays.asList(row).subList(from, to))
        .toList();
  }

  /** A dimension's members, versions or moved ranges, as one consistent partition. */
  public static Dataset<Row> export(
      SparkSession spark, ClientOptions options, String dimension, ExportForm form) {
    try (DimkeyClient client = DimkeyClient.connect(options);
        Download<ExportReply> probe = client.dimension(dimension).export(form, "")) {
      StructType schema = SparkTypes.schemaOf(probe.fields());
      Type[] types = probe.fields().stream().map(Field::getType).toArray(Type[]::new);
      ClientOptions pinned = client.options();
      MapPartitionsFunction<Long, Row> read =
          none -> rowsOf(Tasks.connect(pinned).dimension(dimension).export(form, ""), types);
      return PackedRows.unpack(
          spark
              .range(0, 1, 1, 1)
              .mapPartitions(read, Encoders.row(PackedRows.packedSchema(schema))),
          schema);
    }
  }

  private static Iterator<Row> rowsOf(Download<ExportReply> export, Type[] types) {
    if (export.fields().size() != types.length) {
      throw new IllegalStateException("the dimension has got more attributes: export it anew");
    }
    Queue<Row> rows = new ArrayDeque<>();
    return Tasks.pull(
        export.iterator(),
        frame -> {
          for (int row = 0; row < frame.size(); row++) {
            Object[] values = frame.row(row).toArray();
            Arrays.setAll(values, i -> Carrier.fromClient(values[i], types[i]));
            rows.add(RowFactory.create(values));
          }
        },
        export::close,
        rows);
  }
}
