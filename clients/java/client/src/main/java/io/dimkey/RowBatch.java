package io.dimkey;

import io.dimkey.v1.KeyReply;
import io.dimkey.v1.KeyRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * The rows of a {@link RowKeyer} that share one request. Those that the cache knew are not in it.
 */
final class RowBatch<T> {
  private final KeyPlan plan;
  private final List<T> rows = new ArrayList<>();
  private final FrameBuilder inputs;
  private final int cacheGeneration;

  // Null, or else the two lists have an entry for every row.
  private final IdCache cache;
  private final List<Key[]> keys = new ArrayList<>();
  private final List<Long[]> cachedIds = new ArrayList<>();

  RowBatch(KeyPlan plan, List<String> inputNames, IdCache cache, int expectedRows) {
    this.plan = plan;
    this.cache = cache;
    inputs = new FrameBuilder(inputNames, expectedRows, plan.batching());
    cacheGeneration = cache == null ? 0 : cache.generation();
  }

  void add(T row, Object[] values) {
    if (cache == null) {
      inputs.add(values);
    } else {
      inputs.checkWidth(values);
      Key[] rowKeys = cache.keysOf(values);
      Long[] ids = cache.get(rowKeys);
      if (ids == null) {
        inputs.add(values);
      }
      keys.add(rowKeys);
      cachedIds.add(ids);
    }
    rows.add(row);
  }

  int size() {
    return rows.size();
  }

  boolean isFull() {
    return inputs.isFull();
  }

  /** Sent even when the cache knew every row: the reply says whether the cache still holds. */
  KeyRequest request(boolean create) {
    return plan.requestOf(inputs.build().toWire(0, inputs.size()), create);
  }

  /** Whether rows took ids from the cache that this reply shows to be void. */
  boolean isStale(List<KeyReply> reply) {
    if (cache == null) {
      return false;
    }
    cache.observe(reply.get(0));
    return cache.generation() != cacheGeneration && inputs.size() < rows.size();
  }

  /** The same rows, with none taken from the cache. */
  RowBatch<T> uncached() {
    List<String> names = plan.keying.inputs();
    RowBatch<T> batch = new RowBatch<>(plan, names, null, rows.size());
    for (int row = 0; row < rows.size(); row++) {
      Object[] values = new Object[names.size()];
      for (int key = 0; key < plan.keyCount(); key++) {
        int[] parts = plan.targets.get(key).places;
        for (int part = 0; part < parts.length; part++) {
          values[parts[part]] = keys.get(row)[key].parts[part];
        }
      }
      batch.add(rows.get(row), values);
    }
    return batch;
  }

  /** The place among all rows of one that was sent, both counted from 1. */
  long rowOfSent(long sent) {
    int row = 0;
    for (long left = sent; left > 0; row++) {
      left -= cache == null || cachedIds.get(row) == null ? 1 : 0;
    }
    return row;
  }

  void deliver(List<KeyReply> reply, List<KeyCounts> counts, BiConsumer<? super T, Keyed> sink) {
    Answers answers = new Answers(plan, counts, inputs.size());
    answers.add(reply);
    Frame outputs = answers.build();
    counts.forEach(count -> count.addFound(rows.size() - inputs.size()));
    int sent = 0;
    for (int row = 0; row < rows.size(); row++) {
      Long[] ids = cache == null ? null : cachedIds.get(row);
      Keyed keyed = new Keyed(plan, outputs, ids == null ? sent++ : -1, ids);
      if (cache != null && ids == null) {
        cache.put(keys.get(row), keyed);
      }
      sink.accept(rows.get(row), keyed);
    }
  }
}
