package io.dimkey;

import io.dimkey.v1.KeyReply;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.ToLongFunction;

/**
 * Keys rows that come one at a time at the speed of batches. It holds rows back while their keys
 * are in flight, and hands each to the sink with its ids, in order, from inside {@link #add},
 * {@link #flush} or {@link #close}. For one thread; a client may have many.
 *
 * <p>Unless its plan has fixed it, "now" is read at the first row, and at the first after a flush.
 *
 * @param <T> whatever the caller wants back with the ids. It must not be changed meanwhile.
 */
public final class RowKeyer<T> implements AutoCloseable {
  private static final int DEFAULT_ROWS_HELD = 16_384;
  private static final int BATCHES_HELD = 4;
  private static final long BATCH_WEIGHT = 8 << 20;

  private final Connection connection;
  private final KeyPlan plan;
  private final boolean create;
  private final List<String> inputNames;
  private final BiConsumer<? super T, Keyed> sink;
  private final KeyStream stream;
  private final List<KeyCounts> counts;
  private final Deque<RowBatch<T>> inFlight = new ArrayDeque<>();

  /** The plan with the time of the rows since the last flush, or null before the first of them. */
  private KeyPlan timed;

  private IdCache cache;
  private int batchRows;
  private ToLongFunction<? super T> weigher = row -> 0;
  private RowBatch<T> filling;
  private long fillingWeight;
  private long added;
  private long delivered;
  private boolean closed;

  RowKeyer(Connection connection, KeyPlan plan, boolean create, BiConsumer<? super T, Keyed> sink) {
    this.connection = connection;
    this.plan = plan;
    this.create = create;
    this.sink = sink;
    inputNames = plan.keying.inputs();
    stream = new KeyStream(connection, create);
    counts = Answers.newCounts(plan);
    buffer(DEFAULT_ROWS_HELD);
  }

  /**
   * Remembers the ids of so many recent keys, for each key of the row. The default is none. It has
   * no effect with times, history or returned attributes, and does not notice an erased key.
   */
  public RowKeyer<T> cache(int keys) {
    boolean applies = keys > 0 && plan.targets.stream().allMatch(Target::isCacheable);
    cache = applies ? new IdCache(plan, keys) : null;
    return this;
  }

  /** Holds back at most so many rows. The default is 16,384. */
  public RowKeyer<T> buffer(int rows) {
    batchRows = Math.max(1, Math.min(rows / BATCHES_HELD, plan.batching().maxRows()));
    return this;
  }

  /** Also holds back at most about 32 MiB, given each row's size in bytes. */
  public RowKeyer<T> weigher(ToLongFunction<? super T> bytesOfRow) {
    weigher = bytesOfRow;
    return this;
  }

  /** Takes a row, and a value for each of {@link Keying#inputs}. */
  public void add(T row, Object... values) {
    checkOpen();
    if (timed == null) {
      timed = plan.withClockRead(connection);
    }
    if (filling == null) {
      filling = new RowBatch<>(timed, inputNames, cache, batchRows);
    }
    try {
      filling.add(row, values);
    } catch (DimkeyException e) {
      throw e.atRow(added + 1);
    }
    added++;
    fillingWeight += weigher.applyAsLong(row);
    if (filling.size() >= batchRows || fillingWeight >= BATCH_WEIGHT || filling.isFull()) {
      advance(BATCHES_HELD - 1);
    }
  }

  /** Hands every row so far to the sink. */
  public void flush() {
    checkOpen();
    advance(0);
    timed = null;
  }

  /** For each key, what became of the rows that the sink has had. */
  public List<KeyCounts> counts() {
    return counts;
  }

  /** Flushes and ends the stream. After a failure it only does the latter. */
  @Override
  public void close() {
    if (!closed) {
      advance(0);
      abort();
    }
  }

  /** Ends the stream and drops the rows that are held back. Their keys may have been created. */
  public void abort() {
    closed = true;
    stream.close();
  }

  private void advance(int batchesLeftInFlight) {
    try {
      if (filling != null) {
        stream.send(filling.request(create));
        inFlight.add(filling);
        filling = null;
        fillingWeight = 0;
      }
      while (inFlight.size() > batchesLeftInFlight) {
        deliver(inFlight.remove());
      }
    } catch (RuntimeException e) {
      abort();
      throw e;
    }
  }

  private void deliver(RowBatch<T> sent) {
    RowBatch<T> batch = sent;
    List<KeyReply> reply = receive(stream, batch);
    if (batch.isStale(reply)) {
      batch = batch.uncached();
      try (KeyStream aside = new KeyStream(connection, create)) {
        aside.send(batch.request(create));
        reply = receive(aside, batch);
      }
    }
    batch.deliver(reply, counts, sink);
    delivered += batch.size();
  }

  private List<KeyReply> receive(KeyStream from, RowBatch<T> batch) {
    try {
      return from.receive();
    } catch (DimkeyException e) {
      throw e.atRow(batch.rowOfSent(e.row())).after(delivered);
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the keyer is closed, or has failed");
    }
  }
}
