package io.dimkey.tests.mapreduce;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.mapreduce.csv.AssignTool;
import io.dimkey.tests.Programs;
import io.dimkey.tests.Programs.Outcome;
import io.dimkey.tests.WithServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.ToolRunner;

/** Also runs the ready job, by default on Hadoop's local job runner. */
abstract class WithHadoop extends WithServer {
  Path output;
  private int runs;

  Configuration configuration() {
    Configuration configuration = new Configuration();
    configuration.set("hadoop.tmp.dir", folder.resolve("hadoop").toString());
    configuration.set(
        "mapreduce.jobtracker.staging.root.dir", folder.resolve("staging").toString());
    configuration.setInt("mapreduce.client.completion.pollinterval", 20);
    configuration.setInt("mapreduce.client.progressmonitor.pollinterval", 20);
    configuration.setInt("mapreduce.task.io.sort.mb", 4);
    configuration.setInt("mapreduce.local.map.tasks.maximum", 2);
    configuration.setInt("mapreduce.local.reduce.tasks.maximum", 2);
    return configuration;
  }

  Path file(String text) throws IOException {
    return Files.writeString(folder.resolve("in.csv"), text);
  }

  Outcome run(Path input, String flags) throws Exception {
    return run(configuration(), input, flags);
  }

  Outcome run(Configuration configuration, Path input, String flags) throws Exception {
    output = folder.resolve("out" + ++runs);
    List<String> arguments =
        new ArrayList<>(List.of(input.toString(), output.toString(), "--server", server.address()));
    arguments.addAll(List.of(flags.split(" ")));
    return Programs.capture(
        () -> ToolRunner.run(configuration, new AssignTool(), arguments.toArray(String[]::new)));
  }

  static Outcome succeeded(Outcome outcome) {
    assertEquals(0, outcome.status(), outcome.err());
    return outcome;
  }

  /** The texts of the last run's files whose names start so, in order of name. */
  List<String> parts(String prefix) throws IOException {
    List<String> texts = new ArrayList<>();
    try (Stream<Path> files = Files.list(output)) {
      for (Path file : files.sorted().toList()) {
        if (file.getFileName().toString().startsWith(prefix)) {
          texts.add(Files.readString(file));
        }
      }
    }
    return texts;
  }

  /** The last run's output without each part's header. */
  String body(String header) throws IOException {
    StringBuilder body = new StringBuilder();
    for (String part : parts("part-")) {
      assertEquals(header, part.substring(0, header.length()));
      body.append(part.substring(header.length() + 1));
    }
    return body.toString();
  }
}
