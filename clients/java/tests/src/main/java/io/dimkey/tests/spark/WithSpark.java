package io.dimkey.tests.spark;

import io.dimkey.tests.WithServer;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Also gives each test the session of the spark-submit that runs them all. */
abstract class WithSpark extends WithServer {
  /** JUnit closes what is in its root store after the last test, before the JVM starts to end. */
  @RegisterExtension
  static final BeforeAllCallback STOP_SPARK =
      context ->
          context
              .getRoot()
              .getStore(Namespace.GLOBAL)
              .computeIfAbsent("spark", key -> SparkSession.builder().getOrCreate());

  final SparkSession spark = SparkSession.builder().getOrCreate();

  /** A Dataset from SQL's VALUES, such as {@code (1, 'a'), (2, 'b') AS t(n, name)}. */
  Dataset<Row> values(String rows) {
    return spark.sql("SELECT * FROM VALUES " + rows);
  }

  static List<List<Object>> rowsOf(Dataset<Row> rows) {
    return rows.collectAsList().stream()
        .map(row -> IntStream.range(0, row.length()).mapToObj(row::get).toList())
        .toList();
  }

  static String show(Dataset<Row> rows) {
    return rowsOf(rows).toString();
  }
}
