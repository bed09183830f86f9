package io.dimkey.bench.hbase;

import static io.dimkey.bench.hbase.Load.BATCH;
import static io.dimkey.bench.hbase.Load.CLIENTS;
import static io.dimkey.bench.hbase.Load.COLUMN;
import static io.dimkey.bench.hbase.Load.FAMILY;
import static io.dimkey.bench.hbase.Load.check;
import static io.dimkey.bench.hbase.Load.digitsOf;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/** The work and the rows of tests/bench/tables. As in dimkey, the number and text share a cell. */
final class TableWork {
  private static final int KEY_BYTES = 20;
  private static final int TEXT_BYTES = 30;

  private TableWork() {}

  static void run(Load load) throws Exception {
    load.fill("put", TableWork::put);
    load.sample("get", BATCH, TableWork::get);
    load.sample("range", 1, TableWork::range);
    LongAdder rows = new LongAdder();
    LongAdder rounds = new LongAdder();
    load.read(
        "scan",
        (table, client) -> {
          long read = read(table, part(client));
          rows.add(read);
          rounds.add(client == 0 ? 1 : 0);
          return read;
        });
    check(rows.sum() == rounds.sum() * load.rows, "another number of rows than it was given");
  }

  private static long put(Table table, long[] numbers) throws IOException {
    List<Put> puts = new ArrayList<>();
    for (long number : numbers) {
      puts.add(new Put(digitsOf(number, KEY_BYTES), true).addColumn(FAMILY, COLUMN, cell(number)));
    }
    table.put(puts);
    return numbers.length;
  }

  private static long get(Table table, long[] numbers) throws IOException {
    Result[] results =
        table.get(Arrays.stream(numbers).mapToObj(n -> new Get(digitsOf(n, KEY_BYTES))).toList());
    for (int i = 0; i < numbers.length; i++) {
      check(numberOf(results[i]) == numbers[i], "a row that was not asked for");
    }
    return numbers.length;
  }

  private static long range(Table table, long[] first) throws IOException {
    Scan scan = new Scan().withStartRow(digitsOf(first[0], KEY_BYTES));
    long rows = read(table, scan.setLimit(BATCH).setReadType(Scan.ReadType.PREAD));
    check(0 < rows && rows <= BATCH, "a range of the wrong length");
    return rows;
  }

  /** Keys are spread evenly, so their first digit parts them. */
  private static Scan part(int client) {
    byte[] digits = Bytes.toBytes("0123456789abcdefg");
    return new Scan()
        .withStartRow(new byte[] {digits[16 * client / CLIENTS]})
        .withStopRow(new byte[] {digits[16 * (client + 1) / CLIENTS]});
  }

  private static long read(Table table, Scan scan) throws IOException {
    long rows = 0;
    try (ResultScanner results = table.getScanner(scan)) {
      for (Result result : results) {
        numberOf(result);
        rows++;
      }
    }
    return rows;
  }

  private static byte[] cell(long number) {
    return Bytes.add(Bytes.toBytes(number), digitsOf(number, TEXT_BYTES));
  }

  /** Checks the row against its own number. */
  private static long numberOf(Result result) {
    byte[] cell = result.value();
    long number = Bytes.toLong(cell, 0);
    byte[] text = digitsOf(number, TEXT_BYTES);
    check(
        Arrays.equals(cell, Long.BYTES, cell.length, text, 0, TEXT_BYTES)
            && Arrays.equals(result.getRow(), 0, result.getRow().length, text, 0, KEY_BYTES),
        "a wrong row");
    return number;
  }
}
