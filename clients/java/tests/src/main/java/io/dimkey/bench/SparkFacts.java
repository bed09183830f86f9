package io.dimkey.bench;

import static org.apache.spark.sql.functions.broadcast;

import io.dimkey.Keying;
import io.dimkey.spark.DimkeySpark;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Keys a file of facts against empty dimensions, and prints the seconds from the start of the
 * session on. The arguments are {@code dimkey|joins|broadcasts|copy FACTS FOLDER [ADDRESS]}.
 */
public final class SparkFacts {
  private static final List<String> DIMENSIONS = List.of("customer", "product", "store");

  /** As text, which is the fastest way through Spark for fields that are only passed on. */
  private static final String SCHEMA =
      "order_id STRING, day STRING, customer STRING, product STRING, store STRING,"
          + " quantity STRING, amount STRING";

  private SparkFacts() {}

  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    String folder = arguments[2];
    // The first job of a session pays for loading Spark itself.
    spark.range(10).write().csv(folder + "/warm-up");
    long start = System.nanoTime();
    Dataset<Row> facts = spark.read().schema(SCHEMA).option("header", true).csv(arguments[1]);
    Dataset<Row> keyed =
        switch (arguments[0]) {
          case "dimkey" -> DimkeySpark.assign(facts, arguments[3], keying());
          case "joins" -> join(spark, facts, folder, false);
          case "broadcasts" -> join(spark, facts, folder, true);
          case "copy" -> facts;
          default -> throw new IllegalArgumentException(arguments[0]);
        };
    keyed.write().csv(folder + "/keyed");
    System.out.println((System.nanoTime() - start) / 1e9);
    spark.stop();
  }

  private static Keying keying() {
    return Keying.of("customer=customer").key("product=product").key("store=store").create(true);
  }

  /** One pass finds the keys of all dimensions. Each then grows by anti-join and row_number. */
  private static Dataset<Row> join(
      SparkSession spark, Dataset<Row> facts, String folder, boolean broadcastAll) {
    facts
        .selectExpr("stack(3, 0, customer, 1, product, 2, store) AS (dimension, key)")
        .distinct()
        .cache()
        .createOrReplaceTempView("seen");
    Dataset<Row> keyed = facts;
    for (String name : DIMENSIONS) {
      spark.sql(
          "CREATE TABLE %s (id BIGINT, key STRING) USING parquet LOCATION '%s/%1$s'"
              .formatted(name, folder));
      spark.sql(
          """
          INSERT INTO %s
          SELECT (SELECT coalesce(max(id), 0) FROM %1$s) + row_number() OVER (ORDER BY 1), key
          FROM (SELECT key FROM seen WHERE dimension = %d) ANTI JOIN %1$s USING (key)\
          """
              .formatted(name, DIMENSIONS.indexOf(name)));
      Dataset<Row> members = spark.table(name).toDF(name + "_sk", name + "_key");
      keyed =
          keyed
              .join(
                  broadcastAll ? broadcast(members) : members,
                  keyed.col(name).equalTo(members.col(name + "_key")))
              .drop(name + "_key");
    }
    return keyed;
  }
}
