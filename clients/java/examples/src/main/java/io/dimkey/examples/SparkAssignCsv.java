package io.dimkey.examples;

import io.dimkey.Keying;
import io.dimkey.spark.DimkeySpark;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * {@code spark-submit --class io.dimkey.examples.SparkAssignCsv --jars dimkey-spark.jar
 * dimkey-examples.jar HOST:PORT IN OUT DIM=COL...}
 */
public final class SparkAssignCsv {
  private SparkAssignCsv() {}

  public static void main(String[] arguments) {
    Keying keying = Keying.of(arguments[3]).create(true);
    for (int i = 4; i < arguments.length; i++) {
      keying = keying.key(arguments[i]);
    }

    // Without inferSchema every column is text, so that a key such as 0042 keeps its zeros.
    SparkSession spark = SparkSession.builder().getOrCreate();
    Dataset<Row> facts =
        spark.read().option("header", true).option("escape", "\"").csv(arguments[1]);
    Dataset<Row> keyed = DimkeySpark.assign(facts, arguments[0], keying);
    keyed.write().option("header", true).option("escape", "\"").csv(arguments[2]);
  }
}
