package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.KeyPlan;
import io.dimkey.MissFinder;
import io.dimkey.MissingKeys;
import io.dimkey.v1.DimensionPreview;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;

/** The distinct keys of some facts that are not known. Only they are shuffled, never the facts. */
final class Misses {
  private final DimkeyClient client;

  /** As an RDD it keeps its shuffle files, so a second action does not read the facts again. */
  private final JavaRDD<byte[]> keys;

  Misses(Dataset<?> facts, DimkeyClient client, KeyPlan plan) {
    this.client = client;
    List<String> columns = plan.keying().inputs();
    Dataset<Row> keyColumns = PackedRows.select(facts, columns);
    PackedRows inputs = new PackedRows(keyColumns.schema(), columns);
    ClientOptions options = client.options();
    MapPartitionsFunction<Row, byte[]> find = rows -> find(options, plan, inputs, rows);
    keys = PackedRows.pack(keyColumns).mapPartitions(find, Encoders.BINARY()).distinct().javaRDD();
  }

  private static Iterator<byte[]> find(
      ClientOptions options, KeyPlan plan, PackedRows inputs, Iterator<Row> rows) {
    Queue<byte[]> missing = new ArrayDeque<>();
    MissFinder finder = new MissFinder(Tasks.connect(options), plan, missing::add);
    return Tasks.pull(rows, row -> finder.add(inputs.read(row)), finder::close, missing);
  }

  /** The keys pass through the driver a partition at a time, since one call must see them all. */
  List<DimensionPreview> preview(KeyPlan plan, boolean nearMatches) {
    return MissingKeys.preview(client, plan, keys::toLocalIterator, nearMatches);
  }

  void create(KeyPlan plan) {
    ClientOptions options = client.options();
    keys.foreachPartition(part -> MissingKeys.create(Tasks.connect(options), plan, part));
  }
}
