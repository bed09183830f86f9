package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.refused;
import static io.dimkey.v1.Comparison.COMPARISON_EQUAL;
import static io.dimkey.v1.Comparison.COMPARISON_GREATER_OR_EQUAL;
import static io.dimkey.v1.Comparison.COMPARISON_IN;
import static io.dimkey.v1.Comparison.COMPARISON_IS_NULL;
import static io.dimkey.v1.Comparison.COMPARISON_STARTS_WITH;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.Frame;
import io.dimkey.Scan;
import io.dimkey.Table;
import io.dimkey.tests.WithServer;
import io.dimkey.v1.Explanation;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class TableTest extends WithServer {
  private static Frame cell(String row, String column) {
    return Frame.of("row", List.of(row))
        .with("family", List.of("f"))
        .with("column", List.of(column));
  }

  private static List<String> texts(Frame cells) {
    return cells.column("value").stream().map(v -> new String((byte[]) v, UTF_8)).toList();
  }

  @Test
  void cellsKeepVersionsCountAndCompare() {
    Table table = client.tables().createCells("t", "f:3");
    for (int second = 1; second <= 4; second++) {
      Instant time = Instant.ofEpochSecond(second);
      table.put(
          cell("r", "c").with("timestamp", List.of(time)).with("value", List.of("v" + second)));
    }
    Frame row = Frame.of("row", List.of("r"));
    assertEquals(List.of("v4"), texts(table.get(row)));
    assertEquals(List.of("v4", "v3", "v2"), texts(table.get(row, Scan.all().versions(9))));
    assertEquals(List.of("v3"), texts(table.get(row, Scan.all().asOf(Instant.ofEpochSecond(3)))));
    refused("INVALID", "no condition", () -> table.get(row, Scan.all().limit(1)));

    Frame five = cell("hits", "n").with("amount", List.of(5));
    assertEquals(
        List.of(List.of(5L), List.of(10L)), List.of(table.increment(five), table.increment(five)));
    Frame claim =
        cell("lock", "by").with("expected", asList((Object) null)).with("value", List.of("me"));
    assertEquals(List.of(true), table.checkAndPut(claim));
    assertEquals(List.of(false), table.checkAndPut(claim));
    assertEquals(
        List.of("10"),
        texts(table.scan(Scan.all().where("row", COMPARISON_STARTS_WITH, "hi")).toFrame()));
    assertEquals(3, table.delete(row));
    assertEquals(0, table.get(row).size());
  }

  @Test
  void everyTypeComesBackAsItWent() {
    Table table =
        client
            .tables()
            .createMapped(
                "t",
                List.of("n"),
                "n:int32",
                "s",
                "d:date",
                "t:timestamp",
                "f:float64",
                "m:decimal(9,2)",
                "b:bool");
    List<Object> full =
        asList(
            -1L,
            "",
            LocalDate.of(2024, 2, 29),
            Instant.ofEpochSecond(-1, 1000),
            0.1,
            new BigDecimal("-12.50"),
            true);
    List<Object> empty = asList(2L, null, null, null, null, null, null);
    table.put(Frame.ofRows(List.of("n", "s", "d", "t", "f", "m", "b"), List.of(empty, full)));
    Frame read = table.scan(Scan.all()).toFrame();
    assertEquals(List.of(full, empty), List.of(read.row(0), read.row(1)));
    assertEquals(1, table.count(Scan.all().where("s", COMPARISON_IS_NULL)));
    assertEquals(0, table.count(Scan.all().where("n", COMPARISON_IN)));
  }

  @Test
  void largeTablesAreLoadedIndexedSplitAndRead() {
    Table table = client.tables().createMapped("t", List.of("n"), "n:int64", "shop:int32");
    List<Long> numbers = LongStream.range(0, 50_000).boxed().toList();
    Frame rows = Frame.of("shop", numbers.stream().map(n -> n % 500).toList()).with("n", numbers);
    assertEquals(0, table.load(rows));
    assertEquals(1, table.load(Frame.of("n", List.of(0)).with("shop", List.of(0))));
    refused(
        "CONFLICT", "", () -> table.load(Frame.of("n", List.of(1, 1)).with("shop", List.of(8, 9))));
    assertEquals(numbers, table.get(rows).column("n"));

    Scan tail = Scan.all().where("n", COMPARISON_GREATER_OR_EQUAL, 1000).select("n");
    List<Scan> parts = table.split(tail, 4);
    assertTrue(parts.size() > 1);
    List<Object> read = new ArrayList<>();
    parts.forEach(part -> table.scan(part).forEach(frame -> read.addAll(frame.column(0))));
    assertEquals(numbers.subList(1000, 50_000), read);

    table.createIndex("shop");
    Explanation plan = table.explain(Scan.all().where("shop", COMPARISON_EQUAL, 7));
    assertEquals(List.of("shop", 100L), List.of(plan.getIndex(), plan.getRowsRead()));
    assertEquals(50_000, table.delete(rows));
    assertEquals(List.of("t"), client.tables().list().stream().map(Table::name).toList());
  }
}
