package io.dimkey.tests;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.DimkeyClient;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.Loading;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** A dimension of one member, {@code s1}, on a server whose clock is ahead. */
public final class Shop {
  /** Appends the shop's id and size. */
  public static final Keying NOW = Keying.of("shop=code").at("now").attr("shop", "size");

  private Shop() {}

  /** The shop was small long ago, and is large from the store's now on. */
  public static TestServer serve(Path data) {
    TestServer server = TestServer.anHourAhead(data);
    try (DimkeyClient client = server.connect()) {
      create(client);
    }
    return server;
  }

  private static void create(DimkeyClient client) {
    load(client, "small", "2020-01-01");
    resize(client, "large");
    Keying latest = Keying.of("shop=code").member(true).attr("from:shop", "valid_from");
    Instant from =
        (Instant) client.lookup(Frame.of("code", List.of("s1")), latest).column("from").get(0);
    assertTrue(from.isAfter(Instant.now()), "the server's clock is not ahead");
  }

  /** Loads another version at the store's now. */
  public static void resize(DimkeyClient client, String size) {
    load(client, size, "now");
  }

  private static void load(DimkeyClient client, String size, String at) {
    Frame row = Frame.of("code", List.of("s1")).with("size", List.of(size));
    client.load(row, Loading.of("shop", "code").at(at).create("size"));
  }
}
