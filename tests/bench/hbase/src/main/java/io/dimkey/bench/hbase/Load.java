package io.dimkey.bench.hbase;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;

/**
 * Fills a table of HBase and reads it, with four clients that each have one batch in flight. It
 * checks every answer, and prints a line {@code WORK RATE} for each kind of work. The arguments are
 * {@code tables|keys ZOOKEEPER_PORT ROWS SECONDS}.
 */
public final class Load {
  static final int CLIENTS = 4;
  static final int BATCH = 1000;
  static final byte[] FAMILY = {'f'};
  static final byte[] COLUMN = {'c'};
  private static final int READ_ROUNDS = 3;
  private static final ExecutorService THREADS = Executors.newCachedThreadPool();

  /** One client's part of some work. It says how many rows it did. */
  interface Client {
    long run(Table table, int number) throws Exception;
  }

  /** Work on the rows of some numbers. It says how many rows it did. */
  interface Batch {
    long run(Table table, long[] numbers) throws Exception;
  }

  final int rows;
  private final Connection connection;
  private final TableName name;
  private final double readSeconds;
  private final boolean prints;

  private Load(Connection connection, String name, int rows, double readSeconds, boolean prints) {
    this.connection = connection;
    this.name = TableName.valueOf(name);
    this.rows = rows;
    this.readSeconds = readSeconds;
    this.prints = prints;
  }

  public static void main(String[] arguments) throws Exception {
    Configuration configuration = HBaseConfiguration.create();
    configuration.set("hbase.zookeeper.quorum", "127.0.0.1");
    configuration.set("hbase.zookeeper.property.clientPort", arguments[1]);
    String work = arguments[0];
    int rows = Integer.parseInt(arguments[2]);
    double seconds = Double.parseDouble(arguments[3]);
    try (Connection connection = ConnectionFactory.createConnection(configuration)) {
      // The first run is for the JIT compilers of both ends.
      new Load(connection, work + "_warm_up", rows / 5 + 1, seconds / 4, false).run(work);
      new Load(connection, work, rows, seconds, true).run(work);
    } finally {
      THREADS.shutdown();
    }
  }

  private void run(String work) throws Exception {
    try (Admin admin = connection.getAdmin()) {
      admin.createTable(
          TableDescriptorBuilder.newBuilder(name)
              .setDurability(Durability.FSYNC_WAL)
              .setColumnFamily(
                  ColumnFamilyDescriptorBuilder.newBuilder(FAMILY)
                      .setDataBlockEncoding(DataBlockEncoding.ROW_INDEX_V1)
                      .build())
              .build());
    }
    if (work.equals("tables")) {
      TableWork.run(this);
    } else {
      KeyWork.run(this);
    }
  }

  /** Times work on each row once, and then leaves the table as one file, its fastest to read. */
  void fill(String work, Batch batch) throws Exception {
    report(
        work,
        rate((table, client) -> {
          long done = 0;
          for (long first = (long) client * BATCH; first < rows; first += CLIENTS * BATCH) {
            long end = Math.min(first + BATCH, rows);
            done += batch.run(table, LongStream.range(first, end).toArray());
          }
          return done;
        }));
    try (Admin admin = connection.getAdmin()) {
      admin.flush(name);
      admin.majorCompact(name);
      while (admin.getLastMajorCompactionTimestamp(name) == 0) {
        Thread.sleep(100);
      }
    }
  }

  /** Times work on batches of so many random rows. */
  void sample(String work, int size, Batch batch) throws Exception {
    read(
        work,
        (table, client) -> {
          long done = 0;
          for (long start = System.nanoTime(); System.nanoTime() - start < readSeconds * 1e9; ) {
            done += batch.run(table, ThreadLocalRandom.current().longs(size, 0, rows).toArray());
          }
          return done;
        });
  }

  /** Reports the median of some rounds. */
  void read(String work, Client client) throws Exception {
    List<Double> rates = new ArrayList<>();
    while (rates.size() < READ_ROUNDS) {
      rates.add(rate(client));
    }
    rates.sort(null);
    report(work, rates.get(READ_ROUNDS / 2));
  }

  Table openTable() throws IOException {
    return connection.getTable(name);
  }

  private void report(String work, double rate) {
    if (prints) {
      System.out.println(work + " " + rate);
    }
  }

  private double rate(Client client) throws Exception {
    List<Callable<Long>> clients = new ArrayList<>();
    for (int i = 0; i < CLIENTS; i++) {
      int number = i;
      clients.add(() -> {
        try (Table table = openTable()) {
          return client.run(table, number);
        }
      });
    }
    long start = System.nanoTime();
    long done = runAll(clients).stream().mapToLong(Long::longValue).sum();
    return done * 1e9 / (System.nanoTime() - start);
  }

  /** Runs them all at once. */
  static <T> List<T> runAll(List<Callable<T>> tasks)
      throws InterruptedException, ExecutionException {
    List<T> results = new ArrayList<>();
    for (Future<T> result : THREADS.invokeAll(tasks)) {
      results.add(result.get());
    }
    return results;
  }

  /** The hexadecimal digits that the drivers in C make of a row's number, repeated to this size. */
  static byte[] digitsOf(long number, int size) {
    long bits = (number ^ number >>> 32) * 0x9e3779b97f4a7c15L;
    bits = (bits ^ bits >>> 29) * 0xd6e8feb86659fd93L;
    bits ^= bits >>> 32;
    byte[] digits = new byte[size];
    for (int i = 0; i < size; i++) {
      digits[i] = (byte) Character.forDigit((int) (bits >>> 60 - i % 16 * 4) & 0xf, 16);
    }
    return digits;
  }

  static void check(boolean holds, String what) {
    if (!holds) {
      throw new IllegalStateException("HBase gave " + what);
    }
  }
}
