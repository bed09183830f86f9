package io.dimkey;

import io.dimkey.v1.Attribute;
import io.dimkey.v1.Column;
import io.dimkey.v1.Dimension;
import io.dimkey.v1.Field;
import io.dimkey.v1.KeyBatch;
import io.dimkey.v1.Rows;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** One key of a {@link KeyPlan}, bound to its dimension. */
final class Target implements Serializable {
  private static final long serialVersionUID = 1L;

  final KeyMapping mapping;

  /** Without an id if it has still to be made. */
  final Dimension dimension;

  /** The columns that a new member is made from: its key parts, then its attributes. */
  final List<String> columns;

  /** The places of those among the plan's inputs. */
  final int[] places;

  private final Keying keying;
  private final List<Keying.AttributeUse> returned = new ArrayList<>();
  final List<String> newAttributes = new ArrayList<>();
  private final int timePlace;

  Target(Keying keying, KeyMapping mapping, Dimension dimension) {
    this.keying = keying;
    this.mapping = mapping;
    this.dimension = dimension;
    List<String> parts = Fields.names(dimension.getSpec().getKeyList());
    if (parts.size() != mapping.columns().size()) {
      throw DimkeyException.invalid(
          String.format(
              "the key of %s has the parts %s, but the columns given are %s",
              mapping.dimension(), parts, mapping.columns()));
    }
    columns = new ArrayList<>(mapping.columns());
    for (Keying.AttributeUse use : keying.attributeUses) {
      if (owns(use) && use.column() == null) {
        returned.add(use);
      } else if (owns(use)) {
        newAttributes.add(use.name());
        columns.add(use.column());
      }
    }
    List<String> inputs = keying.inputs();
    places = columns.stream().mapToInt(name -> Frame.find(inputs, name)).toArray();
    timePlace = keying.atColumn == null ? -1 : Frame.find(inputs, keying.atColumn);
  }

  boolean owns(Keying.AttributeUse use) {
    return use.owner().equalsIgnoreCase(mapping.dimension())
        || use.owner().equalsIgnoreCase(idName());
  }

  boolean exists() {
    return !dimension.getId().isEmpty();
  }

  boolean hasHistory() {
    return dimension.getSpec().getAttributesList().stream().anyMatch(Attribute::getHistory);
  }

  /** Whether a key alone decides the answer, now and later. */
  boolean isCacheable() {
    return !hasHistory() && returned.isEmpty() && timePlace < 0;
  }

  long unknownId() {
    return dimension.getSpec().getUnknownId().getValue();
  }

  String idName() {
    if (mapping.output() != null) {
      return mapping.output();
    }
    String stem =
        keying.uses(mapping.dimension()) > 1 ? mapping.columns().get(0) : mapping.dimension();
    return stem + (keying.member && hasHistory() ? "_member_sk" : "_sk");
  }

  /** The attributes that are appended, under the names of their columns. */
  List<Field> attributeFields() {
    List<Field> known = new ArrayList<>();
    dimension.getSpec().getAttributesList().forEach(attribute -> known.add(attribute.getField()));
    known.addAll(
        Fields.parseAll(
            "is_inferred:bool",
            "is_deleted:bool",
            "is_current:bool",
            "valid_from:timestamp",
            "valid_to:timestamp",
            mapping.dimension() + "_member_sk:int64"));
    String stem = idName().replaceFirst("(_member)?_sk$", "");
    List<Field> fields = new ArrayList<>();
    for (Keying.AttributeUse use : returned) {
      Field field = known.get(Frame.find(Fields.names(known), use.name()));
      String output = use.output() != null ? use.output() : stem + "_" + use.name();
      fields.add(field.toBuilder().setName(output).build());
    }
    return fields;
  }

  Key keyOf(Object[] inputs) {
    Object[] values = new Object[places.length];
    for (int i = 0; i < places.length; i++) {
      values[i] = inputs[places[i]];
    }
    return new Key(values);
  }

  /** The places of the inputs that {@link #batchOf} may send. */
  IntStream sentPlaces() {
    IntStream time = timePlace < 0 ? IntStream.empty() : IntStream.of(timePlace);
    return IntStream.concat(IntStream.of(places), time);
  }

  /** The batch for some rows of the plan's inputs. */
  KeyBatch batchOf(Rows inputs, String at, boolean create) {
    List<Column> own = new ArrayList<>();
    for (int place : places) {
      own.add(inputs.getColumns(place));
    }
    KeyBatch.Builder batch = newBatch(own, create);
    if (timePlace >= 0) {
      batch.setTimes(inputs.getColumns(timePlace));
    }
    returned.forEach(use -> batch.addAttributes(use.name()));
    return batch.setAt(at).setMember(keying.member).build();
  }

  /** The batch that only makes members, from rows of {@link #columns}. */
  KeyBatch membersOf(Rows rows) {
    return newBatch(rows.getColumnsList(), true).setMember(true).build();
  }

  private KeyBatch.Builder newBatch(List<Column> own, boolean create) {
    int parts = mapping.columns().size();
    KeyBatch.Builder batch =
        KeyBatch.newBuilder()
            .setDimension(mapping.dimension())
            .setDimensionId(dimension.getId())
            .addAllParts(own.subList(0, parts));
    if (create) {
      batch
          .addAllNewAttributeNames(newAttributes)
          .addAllNewAttributes(own.subList(parts, own.size()));
    }
    return batch;
  }
}
