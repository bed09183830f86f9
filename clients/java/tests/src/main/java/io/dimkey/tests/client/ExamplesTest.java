package io.dimkey.tests.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.examples.History;
import io.dimkey.examples.Quickstart;
import io.dimkey.tests.Manual;
import io.dimkey.tests.Programs;
import io.dimkey.tests.TestServer;
import io.dimkey.tests.WithServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The tests of Spark and MapReduce run the other examples. */
class ExamplesTest extends WithServer {
  private static final Path SOURCES =
      Path.of("clients/java/examples/src/main/java/io/dimkey/examples");

  @Test
  void theExamplesRun() throws Exception {
    assertEquals(
        "[1, 2, 1] [2, null] [elm]\norder 17 -> 3\norder 18 -> 1\n", run(Quickstart::main));
    assertEquals("[ann, 2024-07-15, 1, small]\n", run(History::main));
  }

  @Test
  void theClientDrawsNoWarningFromJava() throws IOException {
    String jars = System.getenv("DIMKEY_JAVA_JARS");
    String classPath = jars + "/dimkey-client.jar:" + jars + "/dimkey-examples.jar";
    try (TestServer secured = TestServer.secured(folder)) {
      ProcessBuilder java =
          new ProcessBuilder(
              "java", "-cp", classPath, Quickstart.class.getName(), secured.address());
      java.environment().put("DIMKEY_TLS_CA", folder + "/ca.pem");
      java.environment().put("DIMKEY_TLS_CERT", folder + "/client-me.pem");
      java.environment().put("DIMKEY_TLS_KEY", folder + "/client-me.key");
      java.environment().put("DIMKEY_TOKEN_FILE", folder + "/token");
      Programs.Outcome outcome = Programs.run(java);
      assertEquals(List.of(0, ""), List.of(outcome.status(), outcome.err()));
    }
  }

  @Test
  void theManualShowsTheExamples() throws IOException {
    StringBuilder sources = new StringBuilder();
    try (Stream<Path> files = Files.list(SOURCES)) {
      for (Path file : files.toList()) {
        sources.append(unindented(Files.readString(file)));
      }
    }
    for (String page : List.of("java.md", "spark.md")) {
      for (String block : Manual.blocks(page, "java")) {
        assertTrue(sources.indexOf(unindented(block)) >= 0, block);
      }
    }
  }

  private String run(Consumer<String[]> main) throws Exception {
    return Programs.capture(
            () -> {
              main.accept(new String[] {server.address()});
              return 0;
            })
        .out();
  }

  private static String unindented(String code) {
    return code.replaceAll("(?m)^ +", "");
  }
}
