package io.dimkey.tests.spark;

import static io.dimkey.tests.Checks.assertContains;
import static io.dimkey.tests.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.dimkey.ClientOptions;
import io.dimkey.Keying;
import io.dimkey.examples.SparkAssignCsv;
import io.dimkey.spark.DimkeySpark;
import io.dimkey.tests.TestServer;
import io.dimkey.v1.DimensionPreview;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import org.apache.spark.SparkException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;

class AssignTest extends WithSpark {
  private final Keying trees = Keying.of("tree=name").create(true);

  @Test
  void theExampleRuns() throws Exception {
    Path input = Files.writeString(folder.resolve("in.csv"), "a,b\n0042,42\n42,\n");
    String output = folder.resolve("out").toString();
    SparkAssignCsv.main(new String[] {server.address(), input.toString(), output, "n=a", "n=b"});
    assertEquals("[[a,b,a_sk,b_sk], [0042,42,1,2], [42,,2,0]]", show(spark.read().text(output)));
  }

  @Test
  void everyTypeIsKeyedAndPassedOnExactlyWithoutAShuffle() {
    Dataset<Row> facts =
        spark.sql(
            "SELECT 'é' AS `a.b`, 7S AS n, DATE'1582-10-10' AS day, X'00FF' AS raw,"
                + " TIMESTAMP'0001-01-01 00:00:00.000001Z' AS at, TIMESTAMP_NTZ'2024-03-01 09:00:00' AS local,"
                + " CAST(X'E9' AS STRING) AS broken, 1.50 AS twice, array(map('k', 1)) AS twice");
    Keying keying =
        Keying.of("event", "A.B", "n", "day", "raw", "at", "local").timezone("+09:00").create(true);
    Dataset<Row> keyed = DimkeySpark.assign(facts, server.address(), keying);
    assertEquals(facts.schema().add("event_sk", "bigint").sql(), keyed.schema().sql());
    assertFalse(keyed.queryExecution().executedPlan().toString().contains("Exchange"));
    assertEquals(
        "[[é, true, true, E9, 1]]",
        show(
            keyed.selectExpr(
                "`a.b`",
                "day = DATE'1582-10-10'",
                "at = TIMESTAMP'0001-01-01 00:00:00.000001Z'",
                "hex(broken)",
                "event_sk")));
    List<Object> key =
        List.of(
            "é",
            7,
            LocalDate.of(1582, 10, 10),
            new byte[] {0, -1},
            Instant.parse("0001-01-01T00:00:00.000001Z"),
            Instant.parse("2024-03-01T00:00:00Z"));
    assertEquals(List.of(1L), client.dimension("event").lookup(List.of(key)));
  }

  @Test
  void nullIsNeitherEmptyNorTheWordAndLookupCreatesNothing() {
    Dataset<Row> facts =
        values("('west', NULL), ('west', ''), ('west', 'NULL'), (NULL, NULL) AS t(a, b)");
    Keying keying = Keying.of("place=a,b").create(true);
    assertEquals(
        "[[west, null, 1], [west, , 2]]",
        show(DimkeySpark.assign(facts.limit(2).coalesce(1), server.address(), keying)));
    assertEquals(
        "[[1], [2], [null], [0]]",
        show(DimkeySpark.lookup(facts, server.address(), keying).select("place_sk")));
    assertEquals(2, client.counter("place").getMembers());
  }

  @Test
  void badValuesFailTheJobOrAreSetAside() {
    client.createDimension("tree");
    Dataset<Row> numbers = values("(42) AS t(name)");
    SparkException failure =
        assertThrows(
            SparkException.class, DimkeySpark.assign(numbers, server.address(), trees)::collect);
    assertContains("leading zeros", failure.getMessage());
    Dataset<Row> broken = values("(CAST(X'E9' AS STRING)), ('oak') AS t(name)");
    Dataset<Row> keyed = DimkeySpark.assignTwoPhase(broken, client.options(), trees.rejects("why"));
    assertEquals(
        "[[null, true], [1, null]]", show(keyed.selectExpr("tree_sk", "why LIKE '%UTF-8%'")));

    Dataset<Row> pairs = values("('elm', CAST(X'E9' AS STRING)) AS t(name, site)");
    DimkeySpark.assignTwoPhase(pairs, client.options(), trees.key("site=site").rejects("why"));
    assertEquals(1, client.counter("tree").getMembers());
  }

  @Test
  void mistakesAreRefusedOnTheDriver() {
    String at = server.address();
    refused("INVALID", "no column", () -> DimkeySpark.assign(values("(1) AS t(n)"), at, trees));
    refused(
        "INVALID",
        "array<int>",
        () -> DimkeySpark.assign(values("(array(1)) AS t(name)"), at, trees));
    refused(
        "INVALID",
        "tree_sk",
        () -> DimkeySpark.assign(values("('a', 1) AS t(name, TREE_SK)"), at, trees));
    refused("NOT_FOUND", "tree", () -> DimkeySpark.lookup(values("('a') AS t(name)"), at, trees));
    assertEquals(List.of(), client.dimensions());
  }

  @Test
  void maxNewAndDryRunCountCanonicalKeysAcrossPartitions() {
    client.createDimension("tree").getOrCreate(List.of("T0", "t1"));
    Dataset<Row> facts =
        spark
            .range(0, 30_000, 1, 3)
            .selectExpr(
                "concat('t', id % 10000, repeat(' ', int(id / 10000))) AS name", "id % 3 AS n");
    Keying keying = trees.key("size=n");
    List<DimensionPreview> previews = DimkeySpark.dryRun(facts, client.options(), keying);
    assertEquals(List.of(9999L, 3L), previews.stream().map(DimensionPreview::getNewKeys).toList());
    assertEquals(1, previews.get(0).getNearMatchCount());
    refused(
        "TOO_LARGE",
        "tree would get 9999",
        () -> DimkeySpark.assign(facts, server.address(), keying.maxNew(9998)));
    assertEquals(List.of(2L), client.counters().stream().map(c -> c.getMembers()).toList());
    Dataset<Row> keyed = DimkeySpark.assign(facts, server.address(), keying.maxNew(9999));
    assertEquals("[[10001, 3]]", show(keyed.selectExpr("max(tree_sk)", "max(size_sk)")));
  }

  @Test
  void executorsGetTheDriversCredentials() throws Exception {
    try (TestServer secured = TestServer.secured(folder.resolve("secured"))) {
      ClientOptions options = secured.securedOptions();
      Files.delete(folder.resolve("secured/token"));
      assertEquals(
          "[[oak, 1]]", show(DimkeySpark.assign(values("('oak') AS t(name)"), options, trees)));
    }
  }

  @Test
  void aStreamIsKeyed() throws Exception {
    Path input = Files.createDirectory(folder.resolve("in"));
    Files.writeString(input.resolve("1.txt"), "oak\nelm\noak\n");
    Dataset<Row> stream = spark.readStream().text(input.toString()).toDF("name");
    refused(
        "INVALID",
        "foreachBatch",
        () -> DimkeySpark.assign(stream, server.address(), trees.maxNew(1)));
    DimkeySpark.assign(stream, server.address(), trees)
        .writeStream()
        .format("memory")
        .queryName("keyed")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
    assertEquals("[[oak, 1], [elm, 2], [oak, 1]]", show(spark.table("keyed")));
  }
}
