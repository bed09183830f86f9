package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.keys;
import static io.dimkey.tests.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.Dimension;
import io.dimkey.DimkeyException;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.Loading;
import io.dimkey.RowKeyer;
import io.dimkey.Table;
import io.dimkey.tests.TestServer;
import io.dimkey.tests.WithServer;
import io.dimkey.v1.EraseReply;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Every call cuts long keys and wide rows into messages that the smallest server takes. */
class SmallServerTest extends WithServer {
  private static final List<String> KEYS = keys("%0200d", 16_000);
  private static final long[] IDS = LongStream.rangeClosed(1, KEYS.size()).toArray();

  @Override
  protected TestServer newServer(Path data) {
    return TestServer.smallest(data);
  }

  @Test
  void longKeys() {
    Dimension trees = client.createDimension("tree");
    assertArrayEquals(IDS, trees.getOrCreate(KEYS));
    assertArrayEquals(IDS, trees.lookup(KEYS).toLongArray());
    assertEquals(KEYS, trees.reverse(IDS));
  }

  @Test
  void aColumnThatManyKeysShare() {
    Keying keying = Keying.of("d0=code").create(true);
    for (int i = 1; i < 4; i++) {
      keying = keying.key("d" + i + "=code");
    }
    Frame facts = Frame.of("code", KEYS);
    assertEquals(
        100, client.dryRun(Frame.of("code", keys("%016000d", 100)), keying).get(3).getNewKeys());
    assertArrayEquals(IDS, client.assign(facts, keying).column("d3_sk").toLongArray());
    LongStream.Builder ids = LongStream.builder();
    try (RowKeyer<Object> keyer = client.lookupRows(keying, (row, keyed) -> ids.add(keyed.id(3)))) {
      KEYS.forEach(key -> keyer.add(null, key));
    }
    assertArrayEquals(IDS, ids.build().toArray());
  }

  @Test
  void aDryRunOfLongKeys() {
    Keying keying = Keying.of("tree=code").create(true);
    assertEquals(KEYS.size(), client.dryRun(Frame.of("code", KEYS), keying).get(0).getNewKeys());
  }

  @Test
  void membersWithLongKeys() {
    Dimension shops = client.createDimension("shop", List.of("code"), List.of("size"));
    // About as many as the server can hold, which it must to check them all before it applies any.
    List<String> keys = KEYS.subList(0, 12_000);
    assertEquals(keys.size(), shops.importIds(keys, Arrays.copyOf(IDS, keys.size())).getImported());
    assertEquals(keys.size(), shops.delete(keys, "now").getChanged());
  }

  @Test
  void longKeysAreErased() {
    Dimension trees = client.createDimension("tree");
    trees.getOrCreate(KEYS.subList(1, KEYS.size()));
    EraseReply reply = trees.erase(KEYS);
    assertEquals(
        List.of(15_999L, 15_999L, 1L),
        List.of(reply.getMembers(), reply.getIds(), reply.getUnknown()));
    assertEquals(Collections.nCopies(KEYS.size(), null), trees.lookup(KEYS));
  }

  @Test
  void anEraseThatWasCutSaysHowFarItCame() {
    Dimension trees = client.createDimension("tree");
    trees.getOrCreate(KEYS);
    List<String> lastIsBad = new ArrayList<>(KEYS);
    lastIsBad.add("x".repeat(20_000));
    DimkeyException error = refused("TOO_LARGE", "row 16001", () -> trees.erase(lastIsBad));
    assertEquals(error.completedRows(), Collections.frequency(trees.lookup(KEYS), null));
  }

  @Test
  void membersWithWideRows() {
    List<String> notes = keys("%060000d", 18);
    Frame rows = Frame.of("code", KEYS.subList(0, 18)).with("note", notes);
    Loading loading =
        Loading.of("shop", "code").attr("a", "note").attr("b", "note").attr("c", "note");
    assertEquals(18, client.load(rows, loading.create()).getCreated());
    Frame more = Frame.of("code", KEYS.subList(18, 36)).with("note", notes);
    Keying keying = Keying.of("shop=code").attr("shop", "c");
    for (String attribute : List.of("a", "b", "c")) {
      keying = keying.newAttr("shop", attribute, "note");
    }
    assertEquals(notes, client.assign(more, keying).column("shop_c"));
    assertEquals(notes, client.lookup(rows, keying).column("shop_c"));
    assertEquals(notes, client.dimension("shop").export().toFrame().column("a").subList(1, 19));
  }

  @Test
  void tables() {
    Table table = client.tables().createMapped("notes", List.of("code"), "code", "note");
    Frame rows = Frame.of("code", KEYS).with("note", KEYS);
    table.put(rows);
    assertEquals(KEYS.size(), table.load(rows));
    assertEquals(KEYS, table.get(rows).column("note"));
    assertEquals(KEYS.size(), table.delete(rows));

    Frame wide = Frame.of("code", KEYS.subList(0, 30)).with("note", keys("%0200000d", 30));
    table.put(wide);
    assertEquals(30, table.load(wide));
    assertEquals(wide.column("note"), table.get(wide).column("note"));
  }
}
