package io.dimkey.bench.hbase;

import static io.dimkey.bench.hbase.Load.BATCH;
import static io.dimkey.bench.hbase.Load.COLUMN;
import static io.dimkey.bench.hbase.Load.FAMILY;
import static io.dimkey.bench.hbase.Load.check;
import static io.dimkey.bench.hbase.Load.digitsOf;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.CheckAndMutateResult;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Get-or-create in three steps a batch: get the keys, increment a counter by the misses, and check
 * and put each miss. A lost race leaves a gap, but no two clients have a key in common here.
 */
final class KeyWork {
  private static final byte[] COUNTER = Bytes.toBytes("counter");
  private static final byte[] PREFIX = Bytes.toBytes("CUS-");

  private static final int CLAIMS_IN_CALL = 64;

  private KeyWork() {}

  static void run(Load load) throws Exception {
    long[] ids = new long[load.rows];
    load.fill(
        "create",
        (table, numbers) -> {
          long[] given = getOrCreate(load, table, numbers);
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
          check(Arrays.equals(known, getOrCreate(load, table, numbers)), "a key a second id");
          return numbers.length;
        });
  }

  private static long[] getOrCreate(Load load, Table table, long[] numbers) throws Exception {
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
      create(load, table, gets, misses, ids);
    }
    return ids;
  }

  private static void create(
      Load load, Table table, List<Get> gets, List<Integer> misses, long[] ids) throws Exception {
    long id = table.incrementColumnValue(COUNTER, FAMILY, COLUMN, misses.size()) - misses.size();
    List<CheckAndMutate> claims = new ArrayList<>();
    for (int miss : misses) {
      byte[] key = gets.get(miss).getRow();
      ids[miss] = ++id;
      Put put = new Put(key, true).addColumn(FAMILY, COLUMN, Bytes.toBytes(id));
      claims.add(CheckAndMutate.newBuilder(key).ifNotExists(FAMILY, COLUMN).build(put));
    }
    List<CheckAndMutateResult> results = checkAndPut(load, claims);
    for (int i = 0; i < results.size(); i++) {
      if (!results.get(i).isSuccess()) {
        ids[misses.get(i)] = Bytes.toLong(table.get(gets.get(misses.get(i))).value());
      }
    }
  }

  /** HBase syncs after each row of such a call, so only calls that run at once share a sync. */
  private static List<CheckAndMutateResult> checkAndPut(Load load, List<CheckAndMutate> claims)
      throws Exception {
    List<Callable<List<CheckAndMutateResult>>> calls = new ArrayList<>();
    for (int from = 0; from < claims.size(); from += CLAIMS_IN_CALL) {
      List<CheckAndMutate> part =
          claims.subList(from, Math.min(from + CLAIMS_IN_CALL, claims.size()));
      calls.add(() -> {
        try (Table table = load.openTable()) {
          return table.checkAndMutate(part);
        }
      });
    }
    return Load.runAll(calls).stream().flatMap(List::stream).toList();
  }
}
