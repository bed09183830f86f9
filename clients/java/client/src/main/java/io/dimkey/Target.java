package io.dimkey;

import io.dimkey.v1.Dimension;
import io.dimkey.v1.KeyBatch;
import io.dimkey.v1.Rows;
import java.io.Serializable;

/** One key of a {@link KeyPlan}, bound to its dimension. */
final class Target implements Serializable {
  private static final long serialVersionUID = 1L;

  final KeyMapping mapping;

  /** Without an id if it has still to be made. */
  final Dimension dimension;

  /** For each key part, its place among the plan's inputs. */
  final int[] parts;

  Target(KeyMapping mapping, Dimension dimension, int[] parts) {
    this.mapping = mapping;
    this.dimension = dimension;
    this.parts = parts;
  }

  boolean exists() {
    return !dimension.getId().isEmpty();
  }

  long unknownId() {
    return dimension.getSpec().getUnknownId().getValue();
  }

  Key keyOf(Object[] inputs) {
    Object[] values = new Object[parts.length];
    for (int i = 0; i < parts.length; i++) {
      values[i] = inputs[parts[i]];
    }
    return new Key(values);
  }

  /** A batch that has no keys yet. */
  KeyBatch.Builder newBatch() {
    return KeyBatch.newBuilder().setDimension(mapping.dimension).setDimensionId(dimension.getId());
  }

  KeyBatch batchOf(Rows inputs) {
    KeyBatch.Builder batch = newBatch();
    for (int part : parts) {
      batch.addParts(inputs.getColumns(part));
    }
    return batch.build();
  }
}
