package io.dimkey.tests.mapreduce;

import static io.dimkey.tests.Checks.assertDense;
import static io.dimkey.tests.Checks.awaitFile;
import static io.dimkey.tests.Checks.keys;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.junit.jupiter.api.Test;

/** The ready job on YARN, where every task attempt is a process. */
class YarnTest extends WithHadoop {
  private static final int ROWS = 90_000;
  private static final int KEYS = 70_000;
  private static final String JVM =
      "-Xmx300m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/java.lang=ALL-UNNAMED"
          + " -Djdk.net.hosts.file="
          + System.getProperty("jdk.net.hosts.file");

  @Test
  void failuresDuplicatesAndARestartLeaveEachRowOnceAndNoGaps() throws Exception {
    client.createDimension("k").getOrCreate(keys("key%d", 5000));
    Path input =
        file(
            IntStream.range(0, ROWS)
                .mapToObj(row -> row + ",key" + row * 11 % KEYS + "\n")
                .collect(Collectors.joining("", "row,key\n", "")));
    CompletableFuture<Void> restart = CompletableFuture.runAsync(this::restartInMidJob);
    try (MiniMRYarnCluster cluster = new MiniMRYarnCluster("dimkey")) {
      cluster.init(clusterConfiguration());
      cluster.start();
      Configuration job = jobConfiguration(cluster.getConfig());
      job.setLong(FileInputFormat.SPLIT_MAXSIZE, Files.size(input) / 2 + 100);
      succeeded(run(job, input, "--key k=key --reducers 2"));
    }
    restart.join();

    for (String attempt : List.of("m0-0", "m0-1", "m1-0", "m1-1", "r0-0", "r0-1", "r1-0")) {
      assertTrue(Files.exists(folder.resolve(attempt)), attempt);
    }
    assertEquals(List.of(2, 2), List.of(parts("part-m").size(), parts("part-r").size()));
    List<String[]> rows = body("row,key,k_sk").lines().map(line -> line.split(",")).toList();
    assertEquals(
        IntStream.range(0, ROWS).boxed().toList(),
        rows.stream().map(row -> Integer.valueOf(row[0])).sorted().toList());
    assertDense(
        client,
        "k",
        KEYS,
        rows.stream().map(row -> Map.entry(row[1], Long.valueOf(row[2]))).toList());
  }

  private void restartInMidJob() {
    awaitFile(folder.resolve("r1-0"));
    server.restart();
    try {
      Files.createFile(folder.resolve("restarted"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Configuration clusterConfiguration() {
    Configuration cluster = configuration();
    cluster.set("yarn.nodemanager.disk-health-checker.enable", "false");
    cluster.set("yarn.nodemanager.vmem-check-enabled", "false");
    cluster.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");
    cluster.set("yarn.scheduler.minimum-allocation-mb", "512");
    cluster.set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "100");
    cluster.set(MRJobConfig.MR_AM_STAGING_DIR, folder.resolve("staging").toString());
    return cluster;
  }

  private Configuration jobConfiguration(Configuration cluster) {
    Configuration job = new Configuration(cluster);
    job.set(Saboteur.SIGNALS, folder.toString());
    job.set(MRJobConfig.PARTITIONER_CLASS_ATTR, Saboteur.class.getName());
    job.set(MRJobConfig.GROUP_COMPARATOR_CLASS, Saboteur.class.getName());
    job.set(MRJobConfig.MR_AM_COMMAND_OPTS, JVM);
    job.set(MRJobConfig.MAP_JAVA_OPTS, JVM);
    job.set(MRJobConfig.REDUCE_JAVA_OPTS, JVM);
    job.setInt(MRJobConfig.MR_AM_VMEM_MB, 1024);
    job.setInt(MRJobConfig.MR_AM_TO_RM_HEARTBEAT_INTERVAL_MS, 100);
    job.setInt(MRJobConfig.TASK_PROGRESS_REPORT_INTERVAL, 300);
    job.setInt(MRJobConfig.SPECULATIVE_RETRY_AFTER_NO_SPECULATE, 200);
    job.setInt(MRJobConfig.SPECULATIVE_RETRY_AFTER_SPECULATE, 200);
    job.setFloat(MRJobConfig.COMPLETED_MAPS_FOR_REDUCE_SLOWSTART, 1);
    job.setBoolean(MRJobConfig.REDUCE_SPECULATIVE, false);
    job.setBoolean(MRJobConfig.MR_AM_JOB_NODE_BLACKLISTING_ENABLE, false);
    job.setInt("mapreduce.client.progressmonitor.pollinterval", 300);
    return job;
  }
}
