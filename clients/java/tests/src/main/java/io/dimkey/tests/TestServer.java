package io.dimkey.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimkey.ClientOptions;
import io.dimkey.DimkeyClient;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A real {@code $DIMKEY serve} on loopback, with a store of its own. */
public final class TestServer implements AutoCloseable {
  private final Path data;
  private final List<String> flags;
  private final Map<String, String> environment;
  private String address = "127.0.0.1:0";
  private Path store;
  private Process process;

  public TestServer(Path data, String... flags) {
    this(data, Map.of(), flags);
  }

  /** A server with the least memory that it may have. */
  public static TestServer smallest(Path data) {
    return new TestServer(data, "--memory=32M");
  }

  /** A server whose clock is an hour ahead of this machine's. It needs Debian's libfaketime. */
  public static TestServer anHourAhead(Path data) {
    return new TestServer(
        data,
        Map.of(
            "LD_PRELOAD",
            "/usr/$LIB/faketime/libfaketimeMT.so.1",
            "FAKETIME",
            "+1h",
            "FAKETIME_DONT_FAKE_MONOTONIC",
            "1"));
  }

  private TestServer(Path data, Map<String, String> environment, String... flags) {
    this.data = data;
    this.environment = environment;
    store = data.resolve("store");
    this.flags = List.of(flags);
    start();
  }

  public String address() {
    return address;
  }

  public DimkeyClient connect() {
    return DimkeyClient.connect(address);
  }

  /** Starts it again, on the same port. */
  public void start() {
    List<String> command = new ArrayList<>(List.of(System.getenv("DIMKEY"), "serve", "--create"));
    command.addAll(List.of("--data", store.toString(), "--listen", address));
    command.addAll(flags);
    try {
      Path log = Files.createDirectories(data).resolve("server.log");
      ProcessBuilder builder = new ProcessBuilder(command).redirectError(log.toFile());
      builder.environment().putAll(environment);
      process = builder.start();
      Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
      String line =
          new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8)).readLine();
      if (line == null) {
        throw new IOException("the server did not start: " + Files.readString(log));
      }
      address = line.substring("listening on ".length());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Kills it without warning, and starts it again. */
  public void restart() {
    close();
    start();
  }

  /** Kills it, and starts it again on this address. */
  public void moveTo(String other) {
    close();
    address = other;
    start();
  }

  /** Kills it, and starts it again on what a backup holds. */
  public void restoreFrom(Path backup) {
    close();
    store = data.resolve("restored");
    embedded("restore", backup.toString());
    start();
  }

  /** Stops it as an operator would. */
  public void stop() {
    process.destroy();
    process.onExit().join();
  }

  /** Keeps its sockets open but lets it answer nothing, or lets it go on. */
  public void setSilent(boolean silent) {
    Programs.succeed("kill", silent ? "-STOP" : "-CONT", String.valueOf(process.pid()));
  }

  /** Runs the dimkey command on the store's folder, which needs the server to be down. */
  public String embedded(String... arguments) {
    return dimkey(List.of("--data", store.toString()), arguments);
  }

  /** A server that needs mutual TLS and a token. Their files are ca.pem, client-me.* and token. */
  public static TestServer secured(Path folder) throws IOException {
    String dimkey = System.getenv("DIMKEY");
    Programs.succeed(dimkey, "certs", folder.toString(), "--host", "localhost", "--client", "me");
    TestServer server =
        new TestServer(
            folder,
            "--tls-cert=" + folder.resolve("server.pem"),
            "--tls-key=" + folder.resolve("server.key"),
            "--tls-ca=" + folder.resolve("ca.pem"));
    server.stop();
    Files.writeString(
        folder.resolve("token"), server.embedded("access", "token", "ops", "--admin", "*"));
    server.start();
    return server;
  }

  /** What a client of {@link #secured} needs. */
  public ClientOptions securedOptions() {
    return ClientOptions.of(address)
        .tlsCa(data.resolve("ca.pem"))
        .tlsCert(data.resolve("client-me.pem"))
        .tlsKey(data.resolve("client-me.key"))
        .tokenFile(data.resolve("token"));
  }

  /** Runs the dimkey command on this server, and returns its standard output. */
  public String command(String... arguments) {
    return dimkey(List.of("--server", address), arguments);
  }

  private static String dimkey(List<String> where, String... arguments) {
    List<String> command = new ArrayList<>(List.of(System.getenv("DIMKEY")));
    command.addAll(where);
    command.addAll(List.of(arguments));
    return Programs.succeed(command.toArray(String[]::new));
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
