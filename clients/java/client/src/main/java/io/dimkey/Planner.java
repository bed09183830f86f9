package io.dimkey;

import io.dimkey.v1.CatalogGrpc;
import io.dimkey.v1.CreateRequest;
import io.dimkey.v1.DescribeRequest;
import io.dimkey.v1.Dimension;
import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** Binds a {@link Keying} to the dimensions of a store. */
final class Planner {
  private final Connection connection;

  Planner(Connection connection) {
    this.connection = connection;
  }

  Dimension describe(String name) {
    return connection.call(
        CatalogGrpc.getDescribeMethod(), DescribeRequest.newBuilder().setName(name).build());
  }

  Dimension create(DimensionSpec spec, boolean ifMissing) {
    return connection.call(
        CatalogGrpc.getCreateMethod(),
        CreateRequest.newBuilder().setSpec(spec).setIfMissing(ifMissing).build());
  }

  KeyPlan plan(Keying keying, Function<String, Type> typeOfColumn) {

    Map<String, Dimension> dimensions = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    List<Target> targets = new ArrayList<>();
    for (KeyMapping mapping : keying.mappings) {
      Dimension dimension =
          dimensions.computeIfAbsent(
              mapping.dimension(), name -> describeOrDraft(keying, mapping, typeOfColumn));
      targets.add(new Target(keying, mapping, dimension));
    }
    keying.checkNames(targets);
    KeyPlan plan = new KeyPlan(keying, targets);
    plan.checkTime();
    return plan;
  }

  KeyPlan createMissing(KeyPlan plan) {
    List<Target> targets = new ArrayList<>();
    for (Target target : plan.targets) {
      targets.add(
          target.exists()
              ? target
              : new Target(plan.keying, target.mapping, create(target.dimension.getSpec(), true)));
    }
    return new KeyPlan(plan.keying, targets);
  }

  private Dimension describeOrDraft(
      Keying keying, KeyMapping mapping, Function<String, Type> typeOfColumn) {
    try {
      return describe(mapping.dimension());
    } catch (DimkeyException e) {
      if (!keying.create || e.code() != ErrorCode.ERROR_CODE_NOT_FOUND) {
        throw e;
      }
    }
    DimensionSpec.Builder spec =
        DimensionSpec.newBuilder()
            .setName(mapping.dimension())
            .addAllNulls(keying.text.getNullsList());
    for (String column : mapping.columns()) {
      spec.addKey(Fields.of(Fields.nameFor(column), typeOfColumn.apply(column)));
    }
    Target bare = new Target(keying, mapping, Dimension.newBuilder().setSpec(spec).build());
    for (int i = 0; i < bare.newAttributes.size(); i++) {
      Type type = typeOfColumn.apply(bare.columns.get(mapping.columns().size() + i));
      spec.addAttributesBuilder().setField(Fields.of(bare.newAttributes.get(i), type));
    }
    return Dimension.newBuilder().setSpec(spec).build();
  }
}
