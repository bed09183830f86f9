package io.dimkey.bench;

import io.dimkey.Dimension;
import io.dimkey.DimkeyClient;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import io.dimkey.Values;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/**
 * Times random lookups in one thread, checks the ids, and prints keys a second. The arguments are
 * {@code column|list|rows COUNT ADDRESS}.
 */
public final class Lookups {
  private static final String DIMENSION = "bench0";
  private static final int WARM_UP_ROUNDS = 2;
  private static final int ROUNDS = 3;

  private Lookups() {}

  public static void main(String[] arguments) {
    try (DimkeyClient client = DimkeyClient.connect(arguments[2])) {
      Frame members = client.dimension(DIMENSION).export().toFrame();
      long[] expected = new long[Integer.parseInt(arguments[1])];
      List<Object> keys = new ArrayList<>();
      Random random = new Random();
      for (int i = 0; i < expected.length; i++) {
        int member = 1 + random.nextInt(members.size() - 1);
        expected[i] = members.column(0).getLong(member);
        keys.add(members.column(1).get(member));
      }
      System.out.println(rate(work(arguments[0], client, keys), expected));
    }
  }

  private static Supplier<long[]> work(String form, DimkeyClient client, List<Object> keys) {
    Dimension dimension = client.dimension(DIMENSION);
    List<Object> input = form.equals("column") ? Values.copyOf(keys) : keys;
    return form.equals("rows")
        ? () -> byRow(client, input)
        : () -> dimension.lookup(input).toLongArray();
  }

  private static long[] byRow(DimkeyClient client, List<Object> keys) {
    long[] ids = new long[keys.size()];
    int[] done = {0};
    try (RowKeyer<Object> keyer =
        client.lookupRows(
            Keying.of(DIMENSION + "=key"), (row, keyed) -> ids[done[0]++] = keyed.id(0))) {
      keys.forEach(key -> keyer.add(key, key));
    }
    return ids;
  }

  /** The median, once the JIT compiler has done its work. */
  private static double rate(Supplier<long[]> work, long[] expected) {
    double[] rates = new double[ROUNDS];
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      long start = System.nanoTime();
      long[] ids = work.get();
      rates[Math.max(round, 0)] = ids.length * 1e9 / (System.nanoTime() - start);
      if (!Arrays.equals(ids, expected)) {
        throw new IllegalStateException("wrong ids");
      }
    }
    Arrays.sort(rates);
    return rates[ROUNDS / 2];
  }
}
