package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.refused;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.DimkeyException;
import io.dimkey.Keyed;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import io.dimkey.tests.WithServer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RowKeyerTest extends WithServer {
  private final Keying keying = Keying.of("tree=name").create(true);
  private final List<Long> ids = new ArrayList<>();

  private void collect(Object row, Keyed keyed) {
    ids.add(keyed.id(0));
  }

  @ParameterizedTest
  @CsvSource({"0, 16384", "50, 200", "100000, 1000", "10, 1"})
  void idsAreThoseOfAModelWhateverTheCacheAndBuffer(int cache, int buffer) {
    Random random = new Random(cache);
    Map<String, Long> model = new HashMap<>();
    int rows = Math.min(200 * buffer, 30_000);
    List<List<Object>> expected = new ArrayList<>();
    List<List<Object>> got = new ArrayList<>();
    RowKeyer<Integer> keyer =
        client.assignRows(
            Keying.of("airport=origin").key("airport=dest").create(true),
            (row, keyed) -> got.add(List.of(row, keyed.id(0), keyed.get("dest_sk"))));
    try (keyer) {
      keyer.cache(cache).buffer(buffer);
      for (int row = 0; row < rows; row++) {
        String origin = "a" + random.nextInt(1 + random.nextInt(100));
        String dest = "a" + random.nextInt(1 + row / 20);
        long originId = model.computeIfAbsent(origin, key -> model.size() + 1L);
        expected.add(List.of(row, originId, model.computeIfAbsent(dest, key -> model.size() + 1L)));
        keyer.add(row, origin, dest);
        assertTrue(row - got.size() < Math.max(buffer, 4));
      }
    }
    assertEquals(expected, got);
    assertEquals(model.size(), keyer.counts().get(0).created() + keyer.counts().get(1).created());
    assertEquals(rows, keyer.counts().get(0).created() + keyer.counts().get(0).found());
  }

  @Test
  void theCacheSavesLookupsAndIsBounded() {
    try (RowKeyer<Object> keyer = client.assignRows(keying, this::collect).cache(2)) {
      for (String name : List.of("oak", "elm", "oak", "elm", "ash", "elm", "oak")) {
        keyer.add(null, name);
        keyer.flush();
      }
    }
    assertEquals(List.of(1L, 2L, 1L, 2L, 3L, 2L, 1L), ids);
    assertEquals(4, client.counter("tree").getLookups());
  }

  @Test
  void aMissIsNotCached() {
    client.createDimension("tree");
    try (RowKeyer<Object> keyer = client.lookupRows(keying, this::collect).cache(10)) {
      keyer.add(null, "oak");
      keyer.flush();
      client.dimension("tree").getOrCreate(List.of("oak"));
      keyer.add(null, "oak");
    }
    assertEquals(asList(null, 1L), ids);
  }

  @Test
  void aReusedBufferDoesNotPoisonTheCache() {
    StringBuilder name = new StringBuilder("oak");
    try (RowKeyer<Object> keyer = client.assignRows(keying, this::collect).cache(10)) {
      keyer.add(null, name);
      name.replace(0, 3, "elm");
      keyer.flush();
      keyer.add(null, name);
    }
    assertEquals(List.of(1L, 2L), ids);
  }

  @Test
  void cachedIdsAreDroppedOnceARestoredStoreIsResumed() {
    Path backup = folder.resolve("backup");
    try (RowKeyer<Object> keyer = client.assignRows(keying, this::collect).cache(10).buffer(8)) {
      server.command("backup", backup.toString());
      List.of("oak", "elm").forEach(name -> keyer.add(null, name));
      keyer.flush();

      server.restoreFrom(backup);
      server.command("resume", "--skip", "100");
      // Four batches take ids from the cache before the first reply shows them to be void.
      List.of("oak", "oak", "elm", "oak", "elm", "elm", "oak", "elm")
          .forEach(name -> keyer.add(null, name));
    }
    assertEquals(List.of(1L, 2L, 101L, 101L, 102L, 101L, 102L, 102L, 101L, 102L), ids);
  }

  @Test
  void aRefusedRowGivesNoColumnItsType() {
    try (RowKeyer<Object> keyer = client.assignRows(keying.key("site=site"), this::collect)) {
      refused("INVALID", "cannot send", () -> keyer.add(null, 42, new Object()));
      keyer.add(null, "oak", "hill");
    }
    assertEquals(List.of(1L), ids);
  }

  @Test
  void heavyRowsAreNotHeldByTheThousand() {
    try (RowKeyer<Object> keyer =
        client.assignRows(keying, this::collect).weigher(row -> 1 << 20)) {
      for (int row = 0; row < 100; row++) {
        keyer.add(null, "oak");
        assertTrue(row - ids.size() < 32);
      }
    }
  }

  @Test
  void anErrorNamesItsRowAmongCachedOnes() {
    client.createDimension("tree", "n:int32");
    RowKeyer<Object> keyer = client.assignRows(keying, this::collect).cache(10);
    keyer.add(null, "1");
    keyer.flush();
    refused("INVALID", "row 2: cannot send", () -> keyer.add(null, new Object()));
    List.of("1", "2", "1", "x").forEach(value -> keyer.add(null, value));
    DimkeyException error = refused("INVALID", "row 5: ", keyer::flush);
    assertEquals(1, error.completedRows());
    assertThrows(IllegalStateException.class, () -> keyer.add(null, "3"));
    keyer.close();
    assertEquals(List.of(1L), ids);
  }

  @Test
  void maxNewIsNotIgnored() {
    refused("INVALID", "max-new", () -> client.assignRows(keying.maxNew(1), this::collect));
  }
}
