package io.dimkey.spark;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import io.dimkey.Frame;
import io.dimkey.KeyPlan;
import io.dimkey.Keying;
import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.ErrorCode;
import io.dimkey.v1.OnMiss;
import io.dimkey.v1.Type;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Adds id columns to a Dataset, batch or streaming. The facts are never shuffled, and tasks may
 * fail or run twice. Each call checks its columns and dimensions at once, on the driver.
 */
public final class DimkeySpark {
  private DimkeySpark() {}

  /** {@link #assign(Dataset, ClientOptions, Keying)} for {@code HOST:PORT[,HOST:PORT...]}. */
  public static Dataset<Row> assign(Dataset<?> facts, String servers, Keying keying) {
    return assign(facts, ClientOptions.of(servers), keying);
  }

  /**
   * The facts with their ids, made on first sight whenever Spark evaluates the result. With {@link
   * Keying#maxNew} it works as {@link #assignTwoPhase}.
   */
  public static Dataset<Row> assign(Dataset<?> facts, ClientOptions options, Keying keying) {
    if (keying.hasMaxNew()) {
      return assignTwoPhase(facts, options, keying);
    }
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      return append(facts, client, client.createMissing(plan(facts, client, keying)), true);
    }
  }

  /** {@link #lookup(Dataset, ClientOptions, Keying)} for {@code HOST:PORT[,HOST:PORT...]}. */
  public static Dataset<Row> lookup(Dataset<?> facts, String servers, Keying keying) {
    return lookup(facts, ClientOptions.of(servers), keying);
  }

  /** The facts with their ids. Creates nothing. */
  public static Dataset<Row> lookup(Dataset<?> facts, ClientOptions options, Keying keying) {
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      return append(facts, client, plan(facts, client, keying.create(false)), false);
    }
  }

  /**
   * Runs a job now that looks the keys up, shuffles the misses and creates each once. The result
   * only looks up, so it fails on a key that the facts did not have the first time.
   */
  public static Dataset<Row> assignTwoPhase(
      Dataset<?> facts, ClientOptions options, Keying keying) {
    requireBatch(facts, "two phases and max-new need");
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      KeyPlan draft = plan(facts, client, keying);
      Misses misses = checkedMisses(facts, client, draft);
      KeyPlan plan = client.createMissing(draft);
      if (draft.isDraft() && keying.hasRejects()) {
        // Only a dimension that exists can reject a value, and so bar the row's other keys.
        misses = checkedMisses(facts, client, plan);
      }
      misses.create(plan);
      return append(facts, client, plan.onMiss(OnMiss.ON_MISS_FAIL), false);
    }
  }

  private static Misses checkedMisses(Dataset<?> facts, DimkeyClient client, KeyPlan plan) {
    Misses misses = new Misses(facts, client, plan);
    if (plan.keying().hasMaxNew()) {
      plan.keying().checkMaxNew(misses.preview(plan, false));
    }
    return misses;
  }

  /** Runs a job that says, for each dimension, what assign would create. Changes nothing. */
  public static List<DimensionPreview> dryRun(
      Dataset<?> facts, ClientOptions options, Keying keying) {
    requireBatch(facts, "a dry run needs");
    try (DimkeyClient client = DimkeyClient.connect(options)) {
      KeyPlan plan = plan(facts, client, keying);
      return new Misses(facts, client, plan).preview(plan, true);
    }
  }

  static void requireBatch(Dataset<?> rows, String whatNeeds) {
    if (rows.isStreaming()) {
      throw new DimkeyException(
          ErrorCode.ERROR_CODE_INVALID, whatNeeds + " the whole input: use foreachBatch");
    }
  }

  private static KeyPlan plan(Dataset<?> facts, DimkeyClient client, Keying keying) {
    keying.inputs().forEach(column -> partType(facts, column));
    Function<String, Type> types = column -> partType(facts, column);
    KeyPlan plan =
        facts.isStreaming() ? client.planStream(keying, types) : client.plan(keying, types);
    plan.checkOutputs(List.of(facts.columns()));
    return plan;
  }

  /** Key rules never change, so a new part leaves room for wider integers. */
  private static Type partType(Dataset<?> facts, String column) {
    int place = Frame.find(List.of(facts.columns()), column);
    Type type = SparkTypes.fieldOf(facts.schema().fields()[place]).getType();
    return type == Type.TYPE_INT32 ? Type.TYPE_INT64 : type;
  }

  private static Dataset<Row> append(
      Dataset<?> facts, DimkeyClient client, KeyPlan plan, boolean create) {
    StructType schema = facts.schema();
    PackedRows inputs = new PackedRows(schema, plan.keying().inputs());
    for (StructField output : SparkTypes.schemaOf(plan.outputs()).fields()) {
      schema = schema.add(output);
    }
    Dataset<Row> keyed =
        PackedRows.pack(facts)
            .mapPartitions(
                new KeyPartition(client.options(), plan, create, inputs),
                Encoders.row(PackedRows.packedSchema(schema)));
    return PackedRows.unpack(keyed, schema);
  }
}
