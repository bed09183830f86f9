package io.dimkey.mapreduce;

import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import io.dimkey.KeyCounts;
import io.dimkey.Keyed;
import io.dimkey.RowKeyer;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.function.BiConsumer;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.util.ReflectionUtils;

/** A task's rows while their keys are in flight. It holds copies, since Hadoop reuses Writables. */
final class HeldRows<R extends Writable> implements AutoCloseable {
  /** Gets each row that is not rejected back with its ids, in order. */
  interface Handler<R> {
    void handle(R row, Object[] inputs, Keyed keyed) throws IOException, InterruptedException;
  }

  private static final class Held {
    byte[] bytes;
    Object[] inputs;
    Object place;
    Keyed keyed;
  }

  private final TaskAttemptContext context;
  private final Facts<R, Object, Object> facts;
  private final Facts.Output<Object, Object> output;
  private final Handler<R> handler;
  private final DimkeyClient client;
  private final RowKeyer<Held> keyer;
  private final Queue<Held> held = new ArrayDeque<>();
  private final DataOutputBuffer writer = new DataOutputBuffer();
  private final DataInputBuffer reader = new DataInputBuffer();
  private long handled;
  private R copy;

  HeldRows(
      TaskAttemptContext context,
      boolean create,
      Facts<R, Object, Object> facts,
      Facts.Output<Object, Object> output,
      Handler<R> handler)
      throws IOException {
    JobSettings settings = JobSettings.load(context);
    this.context = context;
    this.facts = facts;
    this.output = output;
    this.handler = handler;
    client = DimkeyClient.connect(settings.options());
    BiConsumer<Held, Keyed> sink = (row, keyed) -> row.keyed = keyed;
    keyer =
        create
            ? client.assignRows(settings.plan(), sink)
            : client.lookupRows(settings.plan(), sink);
    keyer.weigher(row -> row.bytes.length);
  }

  /** Takes a row. {@code place} names it in an error. */
  @SuppressWarnings("unchecked")
  void add(R row, Object place) throws IOException, InterruptedException {
    Object[] inputs;
    try {
      inputs = facts.inputs(row);
    } catch (BadRowException e) {
      reject(row, place, e.getMessage());
      return;
    }
    if (copy == null) {
      copy = (R) ReflectionUtils.newInstance(row.getClass(), context.getConfiguration());
    }
    row.write(writer.reset());
    Held entry = new Held();
    entry.bytes = Arrays.copyOf(writer.getData(), writer.getLength());
    entry.inputs = inputs;
    entry.place = place;
    held.add(entry);
    step(() -> keyer.add(entry, inputs));
  }

  /** Handles the rest, and returns what became of all. */
  List<KeyCounts> finish() throws IOException, InterruptedException {
    step(keyer::close);
    return keyer.counts();
  }

  private void step(Runnable keying) throws IOException, InterruptedException {
    try {
      keying.run();
    } catch (DimkeyException e) {
      if (e.row() == 0) {
        throw new IOException(e.reason(), e);
      }
      Object place = held.toArray(Held[]::new)[(int) (e.row() - 1 - handled)].place;
      throw new IOException(place + ": " + e.reason());
    }
    for (; !held.isEmpty() && held.peek().keyed != null; handled++) {
      Held entry = held.remove();
      reader.reset(entry.bytes, entry.bytes.length);
      copy.readFields(reader);
      if (entry.keyed.rejection() != null) {
        reject(copy, entry.place, entry.keyed.rejection());
      } else {
        handler.handle(copy, entry.inputs, entry.keyed);
      }
    }
  }

  private void reject(R row, Object place, String cause) throws IOException, InterruptedException {
    facts.reject(row, place.toString(), cause, output);
    context.getCounter(KeyCounter.REJECTED_ROWS).increment(1);
  }

  static void count(TaskAttemptContext context, List<KeyCounts> counts) {
    for (KeyCounts count : counts) {
      context.getCounter(KeyCounter.FOUND).increment(count.found());
      context.getCounter(KeyCounter.CREATED).increment(count.created());
      context.getCounter(KeyCounter.MISSING).increment(count.missing());
      context.getCounter(KeyCounter.NULL_KEYS).increment(count.nullKeys());
    }
  }

  @Override
  public void close() {
    client.close();
  }
}
