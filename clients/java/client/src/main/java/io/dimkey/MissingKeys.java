package io.dimkey;

import com.google.common.collect.AbstractIterator;
import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.KeyRequest;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The second phase of a distributed run: previews or creates what a {@link MissFinder} found. */
public final class MissingKeys {
  private MissingKeys() {}

  /** Says what creating these keys would do. A retry reads them again from the start. */
  public static List<DimensionPreview> preview(
      DimkeyClient client, KeyPlan plan, Iterable<byte[]> keys, boolean nearMatches) {
    return client.preview(plan, () -> new Requests(plan, keys.iterator(), true), nearMatches);
  }

  /** Creates the keys in batches, and says how many of them nobody else had created first. */
  public static long create(DimkeyClient client, KeyPlan plan, Iterator<byte[]> keys) {
    KeyCounts counts = new KeyCounts();
    Iterator<KeyRequest> requests = new Requests(plan, keys, false);
    try (KeyStream stream = new KeyStream(client.connection, true)) {
      while (requests.hasNext() || !stream.isIdle()) {
        while (requests.hasNext() && !stream.isFull()) {
          stream.send(requests.next());
        }
        stream.receive().forEach(reply -> counts.add(reply.getResults(0)));
      }
    } catch (DimkeyException e) {
      // A place among shuffled keys would only mislead.
      throw e.atRow(0);
    }
    return counts.created();
  }

  /** Sorts keys into requests of one target each. Every target gets one, if only an empty one. */
  private static final class Requests extends AbstractIterator<KeyRequest> {
    private final KeyPlan plan;
    private final Iterator<byte[]> keys;
    private final boolean isUpload;
    private final TreeMap<Integer, FrameBuilder> filling = new TreeMap<>();

    Requests(KeyPlan plan, Iterator<byte[]> keys, boolean isUpload) {
      this.plan = plan;
      this.isUpload = isUpload;
      this.keys = keys;
      for (int target = 0; target < plan.keyCount(); target++) {
        startBatch(target);
      }
    }

    @Override
    protected KeyRequest computeNext() {
      while (keys.hasNext()) {
        byte[] key = keys.next();
        int target = Key.targetOf(key);
        FrameBuilder batch = filling.get(target);
        if (batch.add(Key.partsOf(key, plan.targets.get(target).places.length)).isFull()) {
          startBatch(target);
          return requestOf(target, batch.build());
        }
      }
      Map.Entry<Integer, FrameBuilder> rest = filling.pollFirstEntry();
      return rest == null ? endOfData() : requestOf(rest.getKey(), rest.getValue().build());
    }

    private void startBatch(int target) {
      List<String> columns = plan.targets.get(target).columns;
      Batching batching = Batching.of(columns.size());
      filling.put(
          target, new FrameBuilder(columns, 1024, isUpload ? batching.forUpload() : batching));
    }

    private KeyRequest requestOf(int target, Frame parts) {
      return plan.newRequest()
          .addBatches(plan.targets.get(target).membersOf(parts.toWire(0, parts.size())))
          .build();
    }
  }
}
