package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.assertDense;
import static io.dimkey.tests.Checks.keys;
import static io.dimkey.tests.Checks.refused;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.dimkey.Dimension;
import io.dimkey.DimkeyException;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import io.dimkey.Sequence;
import io.dimkey.Utf8;
import io.dimkey.tests.WithServer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class DimensionTest extends WithServer {
  @Test
  void nullIsNeitherEmptyNorTheWord() {
    Dimension places = client.createDimension("place", "region", "code");
    List<List<String>> keys =
        List.of(asList("west", null), asList("west", ""), asList("west", "NULL"));
    assertArrayEquals(new long[] {1, 2, 3}, places.getOrCreate(keys));
    assertArrayEquals(new long[] {1, 0}, places.getOrCreate(asList(keys.get(0), null)));
    assertEquals(asList(keys.get(0), keys.get(1), keys.get(2), null), places.reverse(1, 2, 3, 4));
    Frame exported = places.export().toFrame();
    assertEquals(List.of("place_sk", "region", "code"), exported.names());
    assertEquals(asList(null, null, "", "NULL"), exported.column("code"));
  }

  @Test
  void typedPartsComeBackAsTheyWent() {
    Dimension events = client.createDimension("event", "n:int32", "day:date", "at:timestamp");
    LocalDate day = LocalDate.of(1582, 10, 10);
    Instant at = Instant.parse("1969-12-31T23:59:59.999999Z");
    events.getOrCreate(List.of(List.of(-7, day, at)));
    assertEquals(List.of(List.of(-7L, day, at)), events.reverse(1));
    OffsetDateTime sameInstant = OffsetDateTime.parse("1970-01-01T08:59:59.999999+09:00");
    assertEquals(List.of(1L), events.lookup(List.of(List.of("-7", "1582-10-10", sameInstant))));
  }

  @Test
  void valuesThatWouldChangeOnTheWayAreRefused() {
    Dimension names = client.createDimension("name");
    refused(
        "INVALID", "row 2: the text holds half", () -> names.getOrCreate(asList("?", "\ud83d")));
    refused("INVALID", "half a surrogate", () -> names.getOrCreate(asList("\ude00a")));
    refused("INVALID", "UTF-8", () -> names.getOrCreate(asList(new Utf8(new byte[] {-23}))));
    refused("INVALID", "int64 follows text", () -> names.getOrCreate(asList("0042", 42)));
    refused("INVALID", "LocalDateTime", () -> names.getOrCreate(asList(LocalDateTime.MIN)));
    refused("INVALID", "microsecond", () -> names.getOrCreate(asList(Instant.ofEpochSecond(0, 1))));
    refused(
        "INVALID",
        "out of range",
        () -> names.getOrCreate(asList(Instant.ofEpochSecond(1L << 50))));
    assertArrayEquals(new long[] {1}, names.getOrCreate(asList("\ud83d\ude00")));
    assertThrows(IllegalStateException.class, () -> names.lookup(asList("?")).getLong(0));
  }

  @Test
  void mistakesAreNamed() {
    Dimension products = client.createDimension("product", "sku", "size:int32");
    refused("NOT_FOUND", "product", () -> client.dimension("prodcut"));
    refused("INVALID", "[sku, size]", () -> products.getOrCreate(List.of("a")));
    refused("INVALID", "int33", () -> client.createDimension("other", "size:int33"));
    refused("EXISTS", "product", () -> client.createDimension("product", "sku"));
    assertEquals(products.spec(), client.createDimension("PRODUCT").spec());
    assertEquals(List.of("product"), client.dimensions().stream().map(Dimension::name).toList());
    assertEquals(0, products.getOrCreate(List.of()).length);
  }

  @Test
  void callsLargerThanAMessageKeepTheirOrder() {
    Dimension urls = client.createDimension("url");
    List<String> keys = keys("%040d", 300_000);
    long[] ids = LongStream.rangeClosed(1, keys.size()).toArray();
    assertArrayEquals(ids, urls.getOrCreate(keys));
    assertArrayEquals(ids, urls.lookup(keys).toLongArray());
    assertEquals(keys, urls.reverse(ids));
    List<String> wide = keys("%d" + "x".repeat(16_000), 1500);
    assertEquals(301_500, urls.getOrCreate(wide)[1499]);
  }

  @Test
  void aFailedCallSaysHowFarItCame() {
    List<String> keys = new ArrayList<>(keys("%d", 30_000));
    keys.set(20_000, "4.5");
    Dimension numbers = client.createDimension("number", "n:int64");
    DimkeyException error = refused("INVALID", "row 20001: ", () -> numbers.getOrCreate(keys));
    assertEquals(16_384, error.completedRows());
    assertEquals(16_384, client.counter("number").getMembers());

    keys.set(20_000, "\ud83d");
    Dimension texts = client.createDimension("text");
    assertEquals(
        16_384, refused("INVALID", "row 20001: ", () -> texts.getOrCreate(keys)).completedRows());
    assertEquals(16_384, client.counter("text").getMembers());
  }

  @Test
  void threadsShareAClient() throws Exception {
    Dimension shared = client.createDimension("shared");
    List<Callable<List<Map.Entry<String, Long>>>> callers = new ArrayList<>();
    for (int seed = 0; seed < 8; seed++) {
      List<String> keys = new ArrayList<>(keys("k%d", 20_000));
      Collections.shuffle(keys, new Random(seed));
      callers.add(() -> {
        List<Map.Entry<String, Long>> pairs = new ArrayList<>();
        for (long id : shared.getOrCreate(keys)) {
          pairs.add(Map.entry(keys.get(pairs.size()), id));
        }
        return pairs;
      });
    }
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Map.Entry<String, Long>> all = new ArrayList<>();
    for (Future<List<Map.Entry<String, Long>>> pairs : threads.invokeAll(callers)) {
      all.addAll(pairs.get());
    }
    threads.shutdown();
    assertDense(client, "shared", 20_000, all);
  }

  @Test
  void importKeepsIdsAndMovesTheCounter() {
    Dimension colours = client.createDimension("colour");
    assertEquals(2, colours.importIds(List.of("red", "blue"), new long[] {7, 900}).getImported());
    assertArrayEquals(new long[] {901, 7}, colours.getOrCreate(List.of("green", "red")));
    refused("CONFLICT", "pink", () -> colours.importIds(List.of("pink"), new long[] {7}));
    long[] ids = LongStream.range(0, 20_000).map(i -> 50_000 - 2 * i).toArray();
    assertEquals(50_000, colours.importIds(keys("c%d", 20_000), ids).getLastId());
  }

  @Test
  void aFrozenDimensionCreatesNothingAndADroppedOneIsNotConfusedWithItsSuccessor() {
    Dimension trees = client.createDimension("tree");
    trees.getOrCreate(List.of("oak"));
    assertEquals(1, client.admin().freeze("tree"));
    refused("FROZEN", "tree", () -> trees.getOrCreate(List.of("elm")));
    client.admin().thaw("tree");
    RowKeyer<Object> keyer = client.assignRows(Keying.of("tree=t"), (row, keyed) -> {}).cache(9);
    keyer.add(null, "elm");
    keyer.flush();
    client.admin().drop("tree");
    client.createDimension("tree");
    refused("WRONG_IDENTITY", "tree", () -> trees.lookup(List.of("oak")));
    keyer.add(null, "elm");
    refused("WRONG_IDENTITY", "tree", keyer::close);
  }

  @Test
  void sequencesReserveRangesUpToTheirLimit() {
    refused("NOT_FOUND", "invoice", () -> client.sequence("invoice").next());
    Sequence invoices = client.sequence("invoice").create(100, 110);
    assertEquals(100, invoices.next(10));
    assertEquals(110, invoices.next());
    refused("EXHAUSTED", "invoice", invoices::next);
    client.admin().setMaxId("invoice", 200);
    assertEquals(111, client.sequence("invoice").next());
    refused("INVALID", "at least 1", () -> invoices.next(0));
    assertEquals("sequence", client.counters().get(0).getKind());
  }
}
