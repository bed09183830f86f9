package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.ClientOptions;
import io.dimkey.Dimension;
import io.dimkey.DimkeyClient;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import io.dimkey.tests.TestServer;
import io.dimkey.tests.WithServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RetryTest extends WithServer {
  @Test
  void restartsWithRequestsInFlightBurnNoIdAndKeepTheOrder() {
    List<Long> ids = new ArrayList<>();
    try (RowKeyer<Object> keyer =
        client.assignRows(Keying.of("k=k").create(true), (row, keyed) -> ids.add(keyed.id(0)))) {
      for (int row = 1; row <= 100_000; row++) {
        keyer.add(null, "key" + row);
        if (row % 20_480 == 0) {
          server.restart();
        } else if (row == 50_000) {
          server.stop();
          server.start();
        }
      }
    }
    assertEquals(LongStream.rangeClosed(1, 100_000).boxed().toList(), ids);
  }

  @Test
  void requestsInFlightGoOnAtAnotherAddress() {
    TestServer gone = new TestServer(folder.resolve("gone"));
    gone.close();
    List<String> both = List.of(server.address(), gone.address());
    List<Long> ids = new ArrayList<>();
    try (DimkeyClient roaming = DimkeyClient.connect(String.join(",", both));
        RowKeyer<Object> keyer =
            roaming.assignRows(
                Keying.of("k=k").create(true), (row, keyed) -> ids.add(keyed.id(0)))) {
      for (int row = 1; row <= 50_000; row++) {
        keyer.add(null, "key" + row);
        if (row % 20_480 == 0) {
          server.moveTo(both.get(row / 20_480 % 2));
        }
      }
    }
    assertEquals(LongStream.rangeClosed(1, 50_000).boxed().toList(), ids);
  }

  @Test
  void aCallWaitsForAServerThatIsAway() {
    server.close();
    CompletableFuture<Void> back =
        CompletableFuture.runAsync(
            server::start, CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS));
    assertEquals(1, client.sequence("s").create().next());
    back.join();
  }

  @Test
  void aSilentOrDeadServerEndsInAnErrorThatMayBeRetried() {
    ClientOptions options = client.options().timeout(Duration.ofSeconds(2));
    try (DimkeyClient hasty = DimkeyClient.connect(options)) {
      Dimension trees = hasty.createDimension("tree");
      server.setSilent(true);
      assertTrue(refused("UNAVAILABLE", "silent", () -> trees.lookup(List.of("a"))).isRetryable());
      refused("UNAVAILABLE", "silent", trees::export);
      server.setSilent(false);
      assertArrayEquals(new long[] {1}, trees.getOrCreate(List.of("a")));
    }
    server.close();
    ClientOptions hastier = options.timeout(Duration.ofMillis(300));
    refused("UNAVAILABLE", server.address(), () -> DimkeyClient.connect(hastier));
  }

  @Test
  void deadAndSilentAddressesAreLeftForTheNext() {
    try (TestServer silent = new TestServer(folder.resolve("silent"))) {
      TestServer dead = new TestServer(folder.resolve("dead"));
      dead.close();
      silent.setSilent(true);
      String all = String.join(",", silent.address(), dead.address(), server.address());
      try (DimkeyClient roaming =
          DimkeyClient.connect(ClientOptions.of(all).timeout(Duration.ofSeconds(6)))) {
        for (long id = 1; id <= 6; id++) {
          assertEquals(id, roaming.createDimension("k").getOrCreate(List.of("k" + id))[0]);
        }
      }
      ClientOptions neither =
          ClientOptions.of(dead.address() + "," + silent.address()).timeout(Duration.ofMillis(500));
      refused("UNAVAILABLE", dead.address(), () -> DimkeyClient.connect(neither));
    }
  }

  @Test
  void anotherStoreIsRefused() {
    try (TestServer other = new TestServer(folder.resolve("other"))) {
      ClientOptions pinned = ClientOptions.of(other.address()).storeId(client.store().getId());
      refused("WRONG_IDENTITY", "", () -> DimkeyClient.connect(pinned));
      try (DimkeyClient torn = DimkeyClient.connect(other.address() + "," + server.address())) {
        refused("WRONG_IDENTITY", "", () -> List.of(torn.counters(), torn.counters()));
      }
    }
  }

  @Test
  void aClosedClientAndBadAddressesSaySo() {
    client.close();
    refused("CANCELLED", "closed", client::counters);
    refused("INVALID", "HOST:PORT", () -> ClientOptions.of("localhost"));
    refused("INVALID", "HOST:PORT", () -> ClientOptions.of(server.address() + ","));
    refused("INVALID", "DIMKEY_SERVER", () -> ClientOptions.of(null, Map.of()));
  }
}
