package io.dimkey;

import io.dimkey.v1.OnMiss;
import java.util.List;
import java.util.function.Consumer;

/**
 * The first phase of a distributed run: looks rows up, and gives each key that is not known to the
 * sink as bytes. The engine drops repeats and hands the rest to {@link MissingKeys}.
 */
public final class MissFinder implements AutoCloseable {
  private final KeyPlan plan;
  private final Consumer<byte[]> sink;

  /** Null if none of the dimensions exists yet. */
  private final RowKeyer<Object[]> keyer;

  public MissFinder(DimkeyClient client, KeyPlan plan, Consumer<byte[]> sink) {
    this.plan = plan;
    this.sink = sink;
    List<Target> targets = plan.targets.stream().filter(Target::exists).toList();
    KeyPlan existing = new KeyPlan(plan.keying, targets).onMiss(OnMiss.ON_MISS_EMPTY);
    keyer = targets.isEmpty() ? null : client.lookupRows(existing, this::sift);
  }

  /** Takes a value for each of {@link Keying#inputs}. The array must not be changed later. */
  public void add(Object[] inputs) {
    if (keyer == null) {
      sift(inputs, null);
    } else {
      keyer.add(inputs, inputs);
    }
  }

  private void sift(Object[] inputs, Keyed keyed) {
    if (keyed != null && keyed.rejection() != null) {
      return;
    }
    int asked = 0;
    for (int key = 0; key < plan.keyCount(); key++) {
      if (!plan.targets.get(key).exists() || keyed.id(asked++) == null) {
        sink.accept(plan.keyBytes(key, inputs));
      }
    }
  }

  /** Sifts the rows that are held back. */
  @Override
  public void close() {
    if (keyer != null) {
      keyer.close();
    }
  }
}
