package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.KeyPlan;
import io.dimkey.Keyed;
import io.dimkey.RowKeyer;
import io.dimkey.v1.Field;
import io.dimkey.v1.Type;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Iterator;
import java.util.Queue;
import java.util.function.BiConsumer;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;

/** Appends a plan's outputs to the packed rows of one partition. */
final class KeyPartition implements MapPartitionsFunction<Row, Row> {
  private static final long serialVersionUID = 1L;

  /** Four full requests. With fewer, a job of narrow rows takes a sixth longer. */
  private static final int ROWS_HELD = 65_536;

  private final ClientOptions options;
  private final KeyPlan plan;
  private final boolean create;
  private final PackedRows inputs;
  private final Type[] outputTypes;

  KeyPartition(ClientOptions options, KeyPlan plan, boolean create, PackedRows inputs) {
    this.options = options;
    this.plan = plan;
    this.create = create;
    this.inputs = inputs;
    outputTypes = plan.outputs().stream().map(Field::getType).toArray(Type[]::new);
  }

  @Override
  public Iterator<Row> call(Iterator<Row> rows) {
    if (!rows.hasNext()) {
      return Collections.emptyIterator();
    }
    DimkeyClient client = Tasks.connect(options);
    Queue<Row> done = new ArrayDeque<>();
    BiConsumer<Row, Keyed> sink = (row, keyed) -> done.add(append(row, keyed));
    RowKeyer<Row> keyer = create ? client.assignRows(plan, sink) : client.lookupRows(plan, sink);
    keyer.buffer(ROWS_HELD).weigher(PackedRows::weigh);
    return Tasks.pull(rows, row -> keyer.add(row, inputs.read(row)), keyer::close, done);
  }

  private Row append(Row row, Keyed keyed) {
    int width = row.length();
    Object[] values = new Object[width + outputTypes.length];
    for (int i = 0; i < width; i++) {
      values[i] = row.get(i);
    }
    for (int i = 0; i < outputTypes.length; i++) {
      values[width + i] = Carrier.fromClient(keyed.get(i), outputTypes[i]);
    }
    return RowFactory.create(values);
  }
}
