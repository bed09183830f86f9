package io.dimkey.tests.client;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.Frame;
import io.dimkey.KeyPlan;
import io.dimkey.Keyed;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import io.dimkey.tests.Shop;
import io.dimkey.tests.TestServer;
import io.dimkey.tests.WithServer;
import io.dimkey.v1.Type;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class NowTest extends WithServer {
  private final List<Object> sizes = new ArrayList<>();

  @Override
  protected TestServer newServer(Path data) {
    return Shop.serve(data);
  }

  @Test
  void nowIsTheStoresHoweverTheFactsWriteTheirDates() {
    Frame facts = Frame.of("code", List.of("s1"));
    for (String format : List.of("", "dmy", "%d.%m.%Y")) {
      Keying keying = Shop.NOW.dateFormat(format).timezone("Asia/Tokyo");
      assertEquals(List.of("large"), client.assign(facts, keying).column("shop_size"), format);
      Keying earlier = keying.at(Instant.now().truncatedTo(ChronoUnit.SECONDS));
      assertEquals(List.of("small"), client.lookup(facts, earlier).column("shop_size"), format);
    }
  }

  @Test
  void everyTaskOfAJobHasTheTimeOfItsPlan() {
    KeyPlan plan = client.plan(Shop.NOW, column -> Type.TYPE_TEXT);
    Shop.resize(client, "huge");
    try (RowKeyer<Object> keyer = client.lookupRows(plan, this::collect)) {
      keyer.add(null, "s1");
      keyer.flush();
      keyer.add(null, "s1");
    }
    assertEquals(List.of("large", "large"), sizes);
  }

  @Test
  void aKeyerKeepsOneTimeUntilItIsFlushed() {
    int rowsBefore;
    try (RowKeyer<Object> keyer = client.assignRows(Shop.NOW, this::collect).buffer(1)) {
      for (rowsBefore = 0; sizes.isEmpty(); rowsBefore++) {
        keyer.add(null, "s1");
      }
      Shop.resize(client, "huge");
      keyer.add(null, "s1");
      keyer.flush();
      assertEquals(Collections.nCopies(rowsBefore + 1, "large"), sizes);
      sizes.clear();
      keyer.add(null, "s1");
    }
    assertEquals(List.of("huge"), sizes);
  }

  private void collect(Object row, Keyed keyed) {
    sizes.add(keyed.get("shop_size"));
  }
}
