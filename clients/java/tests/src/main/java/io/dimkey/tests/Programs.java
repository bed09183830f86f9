package io.dimkey.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Runs other programs, in their own process or in this one. */
public final class Programs {
  /** How a program ended. */
  public record Outcome(int status, String out, String err) {}

  private Programs() {}

  public static Outcome run(ProcessBuilder builder) {
    try {
      Process process = builder.start();
      CompletableFuture<String> err =
          CompletableFuture.supplyAsync(() -> read(process.getErrorStream()));
      String out = read(process.getInputStream());
      return new Outcome(process.onExit().join().exitValue(), out, err.join());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The standard output of a program that must succeed. */
  public static String succeed(String... command) {
    Outcome outcome = run(new ProcessBuilder(command));
    assertEquals(0, outcome.status(), outcome.err());
    return outcome.out();
  }

  /** Runs a main function here, which saves a JVM's start, and catches what it prints. */
  public static Outcome capture(Callable<Integer> main) throws Exception {
    PrintStream oldOut = System.out;
    PrintStream oldErr = System.err;
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    System.setOut(new PrintStream(out, true, UTF_8));
    System.setErr(new PrintStream(err, true, UTF_8));
    try {
      int status = main.call();
      return new Outcome(status, out.toString(UTF_8), err.toString(UTF_8));
    } finally {
      System.setOut(oldOut);
      System.setErr(oldErr);
    }
  }

  private static String read(InputStream stream) {
    try (stream) {
      return new String(stream.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
