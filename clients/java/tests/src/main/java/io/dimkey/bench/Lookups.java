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
import java.util.Map;
import java.util.Random;
import java.util.Scanner;
import java.util.function.Supplier;

/**
 * Times random lookups in one thread, and checks the ids. The arguments are {@code COUNT ADDRESS}.
 * Each line of input, {@code column|list|rows}, is answered with the keys a second of one round.
 */
public final class Lookups {
  private static final String DIMENSION = "bench0";
  private static final long ROUND_NANOS = 1_000_000_000;

  private Lookups() {}

  public static void main(String[] arguments) {
    try (DimkeyClient client = DimkeyClient.connect(arguments[1])) {
      Frame members = client.dimension(DIMENSION).export().toFrame();
      long[] expected = new long[Integer.parseInt(arguments[0])];
      List<Object> keys = new ArrayList<>();
      Random random = new Random();
      for (int i = 0; i < expected.length; i++) {
        int member = 1 + random.nextInt(members.size() - 1);
        expected[i] = members.column(0).getLong(member);
        keys.add(members.column(1).get(member));
      }
      Dimension dimension = client.dimension(DIMENSION);
      Values column = Values.copyOf(keys);
      Map<String, Supplier<long[]>> forms =
          Map.of(
              "column",
              () -> dimension.lookup(column).toLongArray(),
              "list",
              () -> dimension.lookup(keys).toLongArray(),
              "rows",
              () -> byRow(client, keys));
      new Scanner(System.in)
          .forEachRemaining(form -> System.out.println(rate(forms.get(form), expected)));
    }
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

  private static double rate(Supplier<long[]> work, long[] expected) {
    long keys = 0;
    long nanos = 0;
    while (nanos < ROUND_NANOS) {
      long start = System.nanoTime();
      long[] ids = work.get();
      nanos += System.nanoTime() - start;
      keys += ids.length;
      if (!Arrays.equals(ids, expected)) {
        throw new IllegalStateException("wrong ids");
      }
    }
    return keys * 1e9 / nanos;
  }
}
