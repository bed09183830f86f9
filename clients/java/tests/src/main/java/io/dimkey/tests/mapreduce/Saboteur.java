package io.dimkey.tests.mapreduce;

import static io.dimkey.tests.Checks.awaitFile;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.partition.HashPartitioner;

/**
 * Strikes inside the tasks of the ready job, as its partitioner and its grouping comparator, which
 * Hadoop calls for every shuffled row. It talks with the test through files.
 */
public final class Saboteur extends HashPartitioner<IntWritable, Object>
    implements RawComparator<IntWritable>, Configurable {
  static final String SIGNALS = "test.signals";

  /** By then a task has had replies and written rows, and has more requests in flight. */
  private static final int MIDWAY = 18_000;

  private final IntWritable.Comparator order = new IntWritable.Comparator();
  private Configuration configuration;
  private int rows;

  @Override
  public int getPartition(IntWritable key, Object row, int reducers) {
    tick();
    return super.getPartition(key, row, reducers);
  }

  @Override
  public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
    tick();
    return order.compare(a, aStart, aLength, b, bStart, bLength);
  }

  @Override
  public int compare(IntWritable a, IntWritable b) {
    return a.compareTo(b);
  }

  private void tick() {
    if (++rows != MIDWAY) {
      return;
    }
    String attempt =
        configuration.get(MRJobConfig.TASK_ATTEMPT_ID).replaceAll(".*_([mr])_0*(\\d)_", "$1$2-");
    Path signals = Path.of(configuration.get(SIGNALS));
    try {
      Files.createFile(signals.resolve(attempt));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    switch (attempt) {
      case "m0-0", "r0-0" -> throw new IllegalStateException("a planned failure");
      case "m1-0" -> awaitFile(signals.resolve("m1-1")); // straggles until it has a duplicate
      case "r1-0" -> awaitFile(signals.resolve("restarted"));
      default -> {}
    }
  }

  @Override
  public void setConf(Configuration value) {
    configuration = value;
  }

  @Override
  public Configuration getConf() {
    return configuration;
  }
}
