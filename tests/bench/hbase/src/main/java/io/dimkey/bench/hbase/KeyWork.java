package io.dimkey.bench.hbase;

import static io.dimkey.bench.hbase.Load.BATCH;
import static io.dimkey.bench.hbase.Load.COLUMN;
import static io.dimkey.bench.hbase.Load.FAMILY;
import static io.dimkey.bench.hbase.Load.check;
import static io.dimkey.bench.hbase.Load.digitsOf;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.CheckAndMutateResult;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Get-or-create in three calls a batch: get the keys, increment a counter by the misses, and check
 * and put each miss. A lost race leaves a gap, but no two clients have a key in common here.
 */
final class KeyWork {
  private static final byte[] COUNTER = Bytes.toBytes("counter");
  private static final byte[] PREFIX = Bytes.toBytes("CUS-");

  private KeyWork() {}

  static void run(Load load) throws Exception {
    long[] ids = new long[load.rows];
    load.fill(
        "create",
        (table, numbers) -> {
          long[] given = getOrCreate(table, numbers);
          System.arraycopy(given, 0, ids, (int) numbers[0], given.length);
          return given.length;
        });
    long[] dense = LongStream.rangeClosed(1, ids.length).toArray();
    check(Arrays.equals(dense, Arrays.stream(ids).sorted().toArray()), "an id twice, or a gap");
    load.sample(
        "lookup",
        BATCH,
        (table, numbers) -> {
          long[] known = Arrays.stream(numbers).map(number -> ids[(int) number]).toArray();
          check(Arrays.equals(known, getOrCreate(table, numbers)), "a key a second id");
          return numbers.length;
        });
  }

  private static long[] getOrCreate(Table table, long[] numbers) throws IOException {
    List<Get> gets =
        Arrays.stream(numbers).mapToObj(n -> new Get(Bytes.add(PREFIX, digitsOf(n, 16)))).toList();
    Result[] found = table.get(gets);
    long[] ids = new long[numbers.length];
    List<Integer> misses = new ArrayList<>();
    for (int i = 0; i < ids.length; i++) {
      if (found[i].isEmpty()) {
        misses.add(i);
      } else {
        ids[i] = Bytes.toLong(found[i].value());
      }
    }
    if (!misses.isEmpty()) {
      create(table, gets, misses, ids);
    }
    return ids;
  }

  private static void create(Table table, List<Get> gets, List<Integer> misses, long[] ids)
      throws IOException {
    long id = table.incrementColumnValue(COUNTER, FAMILY, COLUMN, misses.size()) - misses.size();
    List<CheckAndMutate> claims = new ArrayList<>();
    for (int miss : misses) {
      byte[] key = gets.get(miss).getRow();
      ids[miss] = ++id;
      Put put = new Put(key, true).addColumn(FAMILY, COLUMN, Bytes.toBytes(id));
      claims.add(CheckAndMutate.newBuilder(key).ifNotExists(FAMILY, COLUMN).build(put));
    }
    List<CheckAndMutateResult> results = table.checkAndMutate(claims);
    for (int i = 0; i < results.size(); i++) {
      if (!results.get(i).isSuccess()) {
        ids[misses.get(i)] = Bytes.toLong(table.get(gets.get(misses.get(i))).value());
      }
    }
  }
}
