package io.dimkey.tests.spark;

import static io.dimkey.tests.Checks.assertDense;
import static io.dimkey.tests.Checks.awaitFile;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.Keying;
import io.dimkey.spark.DimkeySpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tasks that fail, the same partitions keyed twice at once, and a server killed in mid-job. */
class FaultsTest extends WithSpark {
  private static final int ROWS_PER_TASK = 75_000;
  private static final int ROWS = 3 * ROWS_PER_TASK;
  private static final int KEYS = 180_000;

  /** By then a task has had replies, and has more requests in flight. */
  private static final int MIDWAY = 70_000;

  /** Makes keys, in another order in each attempt, and strikes while some are in flight. */
  private record Saboteur(String signals, int copy) implements MapFunction<Long, String> {
    @Override
    public String call(Long row) throws IOException {
      TaskContext task = TaskContext.get();
      long place = row % ROWS_PER_TASK;
      if (place == 0) {
        meetAnotherExecutor();
      } else if (place == MIDWAY && task.attemptNumber() == 0 && task.partitionId() == 1) {
        signal("failed");
        throw new IOException("a planned failure");
      } else if (place == MIDWAY && task.partitionId() == 0) {
        signal("midway");
        awaitFile(Path.of(signals, "restarted"));
      }
      boolean backwards = (task.attemptNumber() + copy) % 2 == 1;
      return "key" + (backwards ? row - place + ROWS_PER_TASK - 1 - place : row) % KEYS;
    }

    private void meetAnotherExecutor() throws IOException {
      signal("process-" + ProcessHandle.current().pid());
      if (executors(Path.of(signals)) > 1) {
        signal("met");
      }
      awaitFile(Path.of(signals, "met"));
    }

    private void signal(String name) throws IOException {
      Files.writeString(Path.of(signals, name), "");
    }
  }

  @ParameterizedTest(name = "two phases: {0}")
  @ValueSource(booleans = {false, true})
  void eachKeyHasOneIdAndThereAreNoGaps(boolean twoPhase) throws IOException {
    client.createDimension("k");
    CompletableFuture<List<Row>> first = start(0, twoPhase);
    CompletableFuture<List<Row>> second = start(1, twoPhase);
    awaitFile(folder.resolve("midway"));
    server.restart();
    Files.createFile(folder.resolve("restarted"));

    List<Map.Entry<String, Long>> pairs = new ArrayList<>();
    for (List<Row> rows : List.of(first.join(), second.join())) {
      assertEquals(ROWS, rows.size());
      rows.forEach(row -> pairs.add(Map.entry(row.getString(0), row.getLong(1))));
    }
    assertDense(client, "k", KEYS, pairs);
    assertTrue(Files.exists(folder.resolve("failed")));
    assertEquals(2, executors(folder));
  }

  private CompletableFuture<List<Row>> start(int copy, boolean twoPhase) {
    Dataset<String> facts =
        spark.range(0, ROWS, 1, 3).map(new Saboteur(folder.toString(), copy), Encoders.STRING());
    Keying keying = Keying.of("k=value");
    return CompletableFuture.supplyAsync(
        () ->
            (twoPhase
                    ? DimkeySpark.assignTwoPhase(facts, client.options(), keying)
                    : DimkeySpark.assign(facts, client.options(), keying))
                .collectAsList(),
        work -> new Thread(work).start());
  }

  private static long executors(Path signals) throws IOException {
    try (Stream<Path> files = Files.list(signals)) {
      return files.filter(file -> file.getFileName().toString().startsWith("process-")).count();
    }
  }
}
