package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.assertContains;
import static io.dimkey.tests.Checks.keys;
import static io.dimkey.tests.Checks.refused;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.tests.WithServer;
import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.OnMiss;
import io.dimkey.v1.Type;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class FrameTest extends WithServer {
  private final Frame flights =
      Frame.of("origin", asList("EWR", "LGA", null))
          .with("dest", asList("IAH", "EWR", "NA"))
          .with("flight no.", asList(15, 17, 15));
  private final Keying keying =
      Keying.of("airport=origin").key("airport=DEST").key("route:leg", "flight no.").create(true);

  @Test
  void idsFollowRowsAndThenColumns() {
    Frame keyed = client.assign(flights, keying.nullText("NA"));
    assertEquals(List.of("origin_sk", "DEST_sk", "route"), keyed.names().subList(3, 6));
    assertEquals(asList(1L, 3L, 0L), keyed.column("origin_sk"));
    assertEquals(asList(2L, 1L, 0L), keyed.column("dest_sk"));
    assertEquals(asList(1L, 2L, 1L), keyed.column("route"));
    assertEquals(Type.TYPE_INT64, client.dimension("leg").spec().getKey(0).getType());
    assertEquals(List.of("NA"), client.dimension("airport").spec().getNullsList());
  }

  @Test
  void lookupCreatesNothing() {
    refused("NOT_FOUND", "airport", () -> client.lookup(flights, keying));
    client.createDimension("airport").getOrCreate(List.of("EWR"));
    Keying origin = Keying.of("airport=origin");
    assertEquals(asList(1L, null, 0L), client.lookup(flights, origin).column("airport_sk"));
    assertEquals(
        asList(1L, 0L, 0L),
        client.lookup(flights, origin.onMiss(OnMiss.ON_MISS_UNKNOWN)).column(3));
    refused("NOT_FOUND", "row 2", () -> client.lookup(flights, origin.onMiss(OnMiss.ON_MISS_FAIL)));
  }

  @Test
  void mistakesAreRefusedBeforeAnythingIsMade() {
    refused("INVALID", "no column is named to", () -> client.assign(flights, keying.key("a=to")));
    refused("INVALID", "already a column", () -> client.assign(flights, keying.key("dest:a=dest")));
    refused("INVALID", "no key uses", () -> client.assign(flights, keying.maxNew("airprot", 1)));
    refused("INVALID", "DIM=COL", () -> Keying.of("airport"));
    refused("INVALID", "has 1 rows", () -> flights.with("short", List.of(1)));
    assertEquals(List.of(), client.dimensions());
  }

  @Test
  void maxNewRefusesBeforeItCreates() {
    refused("TOO_LARGE", "airport would get 4", () -> client.assign(flights, keying.maxNew(3)));
    assertEquals(List.of(), client.dimensions());
    client.assign(flights, keying.maxNew(2).maxNew("AIRPORT", 4));
    client.assign(flights, keying.maxNew(0));
  }

  @Test
  void aDryRunPointsOutNearMatches() {
    client.createDimension("airport").getOrCreate(List.of("ewr", "IAH"));
    List<DimensionPreview> previews = client.dryRun(flights, keying);
    assertEquals(List.of(3L, 2L), previews.stream().map(DimensionPreview::getNewKeys).toList());
    assertEquals(1, previews.get(0).getNearMatches(0).getKnownId());
    assertEquals(List.of(2L), client.counters().stream().map(c -> c.getMembers()).toList());
  }

  @Test
  void rejectedRowsGetTheirCauseInAnyBatch() {
    client.createDimension("size", "n:int32");
    List<String> sizes = new ArrayList<>(keys("%d", 20_000));
    sizes.set(19000, "large");
    Frame keyed = client.assign(Frame.of("n", sizes), Keying.of("size=n").rejects("why"));
    assertNull(keyed.column("size_sk").get(19000));
    assertContains("large", (String) keyed.column("why").get(19000));
    assertEquals(asList("19001", 19001L, null), keyed.row(19001));
  }
}
