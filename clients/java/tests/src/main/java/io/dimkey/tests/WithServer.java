package io.dimkey.tests;

import io.dimkey.DimkeyClient;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test an empty store, its server and a client. */
public abstract class WithServer {
  @TempDir protected Path folder;
  protected TestServer server;
  protected DimkeyClient client;

  protected TestServer newServer(Path data) {
    return new TestServer(data);
  }

  @BeforeEach
  void startServer() {
    server = newServer(folder.resolve("server"));
    client = server.connect();
  }

  @AfterEach
  void stopServer() {
    client.close();
    server.close();
  }
}
