package io.dimkey.tests.spark;

import static io.dimkey.tests.Checks.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.Frame;
import io.dimkey.Scan;
import io.dimkey.spark.DimkeyCatalog;
import io.dimkey.tests.Manual;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CatalogTest extends WithSpark {
  private static final List<String> NAMES = List.of("n", "s", "d", "t", "f", "m", "b", "x");

  /** For each column, values at its edges. The last ones are for predicates only. */
  private static final List<List<String>> VALUES =
      List.of(
          List.of("-1", "0", "2147483647", "NULL", "1.5", "3000000000"),
          List.of(
              "''",
              "'a'",
              "'a '",
              "'A'",
              "'é'",
              "'e\u0301'",
              "'\uffff'",
              "'\ud83c\udf33'",
              "NULL",
              "'ab'",
              "CAST(X'E9' AS STRING)"),
          List.of(
              "DATE'0001-01-01'",
              "DATE'1582-10-10'",
              "NULL",
              "DATE'2024-01-01'",
              "DATE'+10000-01-01'"),
          List.of(
              "TIMESTAMP'1969-12-31 23:59:59.999999Z'",
              "NULL",
              "TIMESTAMP'1970-01-01 00:00:00Z'",
              "TIMESTAMP'+10001-01-01 00:00:00Z'"),
          List.of("double('NaN')", "-0.0D", "0.0D", "double('-inf')", "0.1D", "NULL", "0.1F", "1"),
          List.of("-12.50", "0.01", "NULL", "0.005", "-12.5"),
          List.of("true", "false", "NULL", "true", "false"),
          List.of("X''", "X'00'", "X'FF'", "NULL", "X'7F'", "X'FF00'"));

  private static int catalogs;
  private final String catalog = "keys" + ++catalogs;

  @BeforeEach
  void addCatalog() {
    spark.conf().set("spark.sql.catalog." + catalog, DimkeyCatalog.class.getName());
    spark.conf().set("spark.sql.catalog." + catalog + ".server", server.address());
  }

  /** Runs SQL in which @ stands for the catalog. */
  private Dataset<Row> sql(String text) {
    return spark.sql(text.replace("@", catalog));
  }

  @Test
  void theManualsStatementsRun() throws IOException {
    client.createDimension("customer", "code").getOrCreate(List.of("oak", "elm"));
    String script =
        Manual.blocks("spark.md", "sql").get(0).replace("127.0.0.1:7411", server.address());
    Dataset<Row> last = null;
    for (String statement : script.split(";\n")) {
      last = spark.sql(statement.strip());
    }
    assertEquals("[[1, oak], [2, elm]]", show(last));
  }

  @Test
  void pushedFiltersGiveTheRowsThatSparkWould() {
    sql(
        "CREATE TABLE @.t (id BIGINT, n INT, s STRING, d DATE, t TIMESTAMP, f DOUBLE,"
            + " m DECIMAL(9,2), b BOOLEAN, x BINARY) TBLPROPERTIES (row_key = 's, n, id')");
    Random random = new Random(3);
    List<String> rows = new ArrayList<>();
    for (int id = 0; id < 60; id++) {
      List<String> row = VALUES.stream().map(v -> v.get(random.nextInt(v.size() - 2))).toList();
      rows.add("(" + id + ", " + String.join(", ", row) + ")");
    }
    values(String.join(", ", rows) + " AS v(id, " + String.join(", ", NAMES) + ")")
        .createOrReplaceTempView("model");
    sql("INSERT INTO @.t SELECT * FROM model");
    client.tables().get("t").createIndex("d");
    assertTrue(sql("SELECT * FROM @.t").exceptAll(spark.table("model")).isEmpty());

    List<String> conditions = new ArrayList<>();
    for (int i = 0; i < 64; i++) {
      conditions.add(condition(i % NAMES.size(), random));
    }
    conditions.addAll(
        List.of("s LIKE 'a%'", "s = 'a' AND n < 0", "s = 'a' OR n = 0", "b", "f <=> NULL"));
    List<String> expected = matches("model", conditions);
    assertEquals(expected, matches(catalog + ".t", conditions));
    assertTrue(expected.size() > 500);
  }

  private static String condition(int column, Random random) {
    List<String> values = VALUES.get(column);
    String one = values.get(random.nextInt(values.size()));
    String other = values.get(random.nextInt(values.size()));
    List<String> tests =
        List.of("= %s", "<> %s", "< %s", "<= %s", "> %s", ">= %s", "IN (%s, %s)", "IS NULL");
    return NAMES.get(column) + " " + tests.get(random.nextInt(tests.size())).formatted(one, other);
  }

  /** One query for them all, since a job costs more than its rows. */
  private List<String> matches(String table, List<String> conditions) {
    List<String> queries = new ArrayList<>();
    for (String condition : conditions) {
      queries.add("SELECT %d, id FROM %s WHERE %s".formatted(queries.size(), table, condition));
    }
    return rowsOf(spark.sql(String.join(" UNION ALL ", queries)).coalesce(2)).stream()
        .map(row -> conditions.get((Integer) row.get(0)) + " -> " + row.get(1))
        .sorted()
        .toList();
  }

  @Test
  void filtersColumnsLimitsAndSplitsReachTheServer() {
    List<Long> numbers = LongStream.range(0, 40_000).boxed().toList();
    client
        .tables()
        .createMapped("t", List.of("n"), "n:int64", "other:int64")
        .put(Frame.of("n", numbers).with("other", numbers));
    Dataset<Row> query = sql("SELECT n FROM @.t WHERE other >= 39990 LIMIT 2");
    String plan = query.queryExecution().executedPlan().toString();
    assertContains("other >= 39990], limit 2", plan);
    assertFalse(plan.contains("Filter (") || plan.contains("other#"), plan);
    assertEquals("[[39990], [39991]]", show(query));

    Dataset<Row> split = spark.read().option("splits", 4).table(catalog + ".t");
    assertTrue(split.javaRDD().getNumPartitions() > 1);
    assertEquals(40_000, split.count());
    assertEquals("[[799980000]]", show(split.selectExpr("sum(n)")));
  }

  @Test
  void dimensionsAreReadAndComparedAsSqlWouldButNeverWritten() {
    client.createDimension("tree", "name:nocase").getOrCreate(List.of("oak", "elm"));
    assertEquals("[[, tree, false]]", show(sql("SHOW TABLES IN @")));
    assertEquals("[[2, elm]]", show(sql("SELECT * FROM @.tree WHERE name = 'elm'")));
    assertEquals("[]", show(sql("SELECT * FROM @.tree WHERE name IN ('ELM', 'elm ')")));
    assertThrows(AnalysisException.class, () -> sql("INSERT INTO @.tree VALUES (3, 'yew')"));
    assertThrows(AnalysisException.class, () -> sql("SELECT * FROM @.bush"));
    assertThrows(UnsupportedOperationException.class, () -> sql("DROP TABLE @.tree"));
    assertEquals(2, client.counter("tree").getMembers());
  }

  @Test
  void aFailedTaskLeavesNoExtraRowsWhereAllAreKept() {
    String create = "CREATE TABLE @.t (n BIGINT) TBLPROPERTIES (row_key = 'n', %s)";
    for (String typo : List.of("force_uniqe = true", "force_unique = 'yes'")) {
      assertThrows(IllegalArgumentException.class, () -> sql(create.formatted(typo)));
    }
    sql(create.formatted("force_unique = true"));
    MapFunction<Long, Long> failOnce =
        row -> {
          if (row == 9000 && TaskContext.get().attemptNumber() == 0) {
            throw new IOException("a planned failure");
          }
          return row % 10;
        };
    spark.range(0, 20_000, 1, 2).map(failOnce, Encoders.LONG()).createOrReplaceTempView("flaky");
    sql("INSERT INTO @.t SELECT * FROM flaky");
    assertEquals(20_000, client.tables().get("t").count(Scan.all()));
    sql("DROP TABLE @.t");
    assertEquals(List.of(), client.tables().list());
  }

  @Test
  void cellsAreReadByVersion() {
    client.tables().createCells("t", "f:2");
    sql(
        "INSERT INTO @.t VALUES (X'01', 'f', 'c', timestamp_seconds(1), X'0A'),"
            + " (X'01', 'f', 'c', timestamp_seconds(2), X'0B')");
    String table = catalog + ".t";
    assertEquals(
        "[[0B], [0A]]",
        show(spark.read().option("versions", 2).table(table).selectExpr("hex(value)")));
    assertEquals(
        "[[0A]]",
        show(
            spark
                .read()
                .option("as_of", "1970-01-01T00:00:01Z")
                .table(table)
                .selectExpr("hex(value)")));
    assertEquals("[]", show(sql("SELECT * FROM @.t WHERE value = X'0A'")));
  }
}
