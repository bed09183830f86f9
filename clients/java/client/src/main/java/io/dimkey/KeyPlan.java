package io.dimkey;

import io.dimkey.v1.CatalogGrpc;
import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.Field;
import io.dimkey.v1.KeyRequest;
import io.dimkey.v1.NowReply;
import io.dimkey.v1.NowRequest;
import io.dimkey.v1.OnMiss;
import io.dimkey.v1.Rows;
import io.dimkey.v1.Type;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * A {@link Keying} bound to its dimensions. An engine makes one with {@link DimkeyClient#plan} and
 * ships it to its tasks, which then all refuse a dimension that was dropped and made again.
 */
public final class KeyPlan implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int MAX_KEYS_IN_MESSAGE = 500_000;

  final Keying keying;
  final List<Target> targets;

  KeyPlan(Keying keying, List<Target> targets) {
    this.keying = keying;
    this.targets = targets;
  }

  public Keying keying() {
    return keying;
  }

  /** This plan, with another answer to a lookup's misses. */
  public KeyPlan onMiss(OnMiss value) {
    return new KeyPlan(keying.onMiss(value), targets);
  }

  /** This plan with the store's time in place of "now", so that all requests and retries agree. */
  KeyPlan withClockRead(Connection connection) {
    if (!keying.at.equalsIgnoreCase("now")) {
      return this;
    }
    NowReply now = connection.call(CatalogGrpc.getNowMethod(), NowRequest.getDefaultInstance());
    return new KeyPlan(keying.at(now.getText()), targets);
  }

  /** How many keys a row has. The first so many outputs are their ids. */
  public int keyCount() {
    return targets.size();
  }

  /** The columns that keying adds: the ids, the attributes, and the cause of a rejection. */
  public List<Field> outputs() {
    List<Field> outputs = answerFields();
    if (keying.rejects != null) {
      outputs.add(Fields.of(keying.rejects, Type.TYPE_TEXT));
    }
    return outputs;
  }

  /** The outputs that the server sends as columns: all but the cause of a rejection. */
  public List<Field> answerFields() {
    List<Field> fields = new ArrayList<>();
    targets.forEach(target -> fields.add(Fields.of(target.idName(), Type.TYPE_INT64)));
    targets.forEach(target -> fields.addAll(target.attributeFields()));
    return fields;
  }

  /** The server would refuse this too, but only once a job's tasks are running. */
  void checkTime() {
    boolean hasTime = keying.member || keying.atColumn != null || !keying.at.isEmpty();
    for (Target target : targets) {
      if (target.hasHistory() && !hasTime) {
        throw DimkeyException.invalid(
            target.mapping.dimension() + " has history: give at, a column of times, or member");
      }
    }
  }

  /** Throws unless each output has a name of its own beside these columns of the facts. */
  public void checkOutputs(List<String> factColumns) {
    List<String> taken = new ArrayList<>(factColumns);
    for (String name : Fields.names(outputs())) {
      if (Frame.indexOf(taken, name) >= 0) {
        throw DimkeyException.invalid(
            "there is already a column named " + name + ": choose another with OUT:DIM=COL");
      }
      taken.add(name);
    }
  }

  /** Whether the id had been issued when the plan was made. Later work never changes the answer. */
  public boolean predates(int key, long id) {
    return id <= targets.get(key).dimension.getCounter().getLastId();
  }

  /** Whether the id is that of the unknown member. */
  public boolean isUnknown(int key, long id) {
    return id == targets.get(key).unknownId();
  }

  /** One key of a row as bytes, to be shuffled and read back by {@link MissingKeys}. */
  public byte[] keyBytes(int key, Object[] inputs) {
    return targets.get(key).keyOf(inputs).toBytes(key);
  }

  /** Whether a dimension has still to be made by {@link DimkeyClient#createMissing}. */
  public boolean isDraft() {
    return !missingDimensions().isEmpty();
  }

  List<DimensionSpec> missingDimensions() {
    return targets.stream()
        .filter(target -> !target.exists())
        .map(target -> target.dimension.getSpec())
        .distinct()
        .toList();
  }

  /** For frames of the keying's inputs. A column travels once for each key that uses it. */
  Batching batching() {
    return Batching.of(
        targets.stream().flatMapToInt(Target::sentPlaces).toArray(),
        Math.min(Batching.MAX_ROWS, MAX_KEYS_IN_MESSAGE / Math.max(targets.size(), 1)));
  }

  /** A request that has no keys yet. */
  KeyRequest.Builder newRequest() {
    return KeyRequest.newBuilder().setTextOptions(keying.text).setRejects(keying.rejects != null);
  }

  KeyRequest requestOf(Rows inputs, boolean create) {
    KeyRequest.Builder request =
        newRequest().setOnMiss(create ? OnMiss.ON_MISS_EMPTY : keying.onMiss);
    targets.forEach(target -> request.addBatches(target.batchOf(inputs, keying.at, create)));
    return request.build();
  }
}
