package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.keys;
import static io.dimkey.tests.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import io.dimkey.tests.Programs;
import io.dimkey.tests.TestServer;
import io.dimkey.tests.WithServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SecurityTest extends WithServer {
  @Test
  void mutualTlsAndATokenWorkFromOptionsAndFromTheEnvironment() throws IOException {
    Path files = folder.resolve("secured");
    try (TestServer secured = TestServer.secured(files)) {
      Map<String, String> environment =
          Map.of(
              "DIMKEY_SERVER", secured.address(),
              "DIMKEY_TLS_CA", files + "/ca.pem",
              "DIMKEY_TLS_CERT", files + "/client-me.pem",
              "DIMKEY_TLS_KEY", files + "/client-me.key",
              "DIMKEY_TOKEN_FILE", files + "/token");
      for (ClientOptions options :
          List.of(secured.securedOptions(), ClientOptions.of(null, environment))) {
        try (DimkeyClient secure = DimkeyClient.connect(options)) {
          secured.restart();
          assertEquals(30_000, secure.createDimension("k").getOrCreate(keys("%d", 30_000))[29_999]);
        }
      }
    }
  }

  @Test
  void wrongCredentialsAreRefusedWithTheirCause() throws IOException {
    Path files = folder.resolve("secured");
    Programs.succeed(System.getenv("DIMKEY"), "certs", folder.resolve("other").toString());
    try (TestServer secured = TestServer.secured(files)) {
      ClientOptions good = secured.securedOptions();
      refused("UNAUTHENTICATED", "token", () -> DimkeyClient.connect(good.token("wrong")));
      ClientOptions distrusting = good.tlsCa(folder.resolve("other/ca.pem"));
      refused("UNAUTHENTICATED", "TLS with", () -> DimkeyClient.connect(distrusting));
      ClientOptions bare = ClientOptions.of(secured.address()).timeout(Duration.ofMillis(500));
      refused(
          "UNAUTHENTICATED",
          "TLS with",
          () -> DimkeyClient.connect(bare.tls().timeout(Duration.ofSeconds(30))));
      assertThrows(DimkeyException.class, () -> DimkeyClient.connect(bare));
      ClientOptions anonymous = bare.tlsCa(files.resolve("ca.pem"));
      assertThrows(DimkeyException.class, () -> DimkeyClient.connect(anonymous));
      refused(
          "INVALID",
          "together",
          () -> DimkeyClient.connect(bare.tlsKey(files.resolve("client-me.key"))));
      refused(
          "INVALID",
          "cannot set up",
          () -> DimkeyClient.connect(good.tlsKey(files.resolve("token"))));
      refused("INVALID", "cannot read", () -> good.tlsCa(files.resolve("missing.pem")));
    }
  }

  @Test
  void aTokenIsNeverSentInClearBeyondLoopback() {
    // Not a loopback address, though it would lead to this test's own server.
    ClientOptions open = ClientOptions.of(server.address().replace("127.0.0.1", "0.0.0.0"));
    refused("INVALID", "never sent in clear", () -> DimkeyClient.connect(open.token("secret")));
    refused("INVALID", "one line", () -> open.token("secret\nmore"));
    assertFalse(open.token("secret").toString().contains("secret"));
  }
}
