package io.dimkey.examples;

import io.dimkey.Dimension;
import io.dimkey.DimkeyClient;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import java.util.Arrays;
import java.util.List;

/**
 * {@code java -cp dimkey-client.jar:dimkey-examples.jar io.dimkey.examples.Quickstart HOST:PORT}
 */
public final class Quickstart {
  private Quickstart() {}

  public static void main(String[] arguments) {
    try (DimkeyClient client = DimkeyClient.connect(arguments[0])) {
      Dimension trees = client.createDimension("tree");
      long[] ids = trees.getOrCreate(List.of("oak", "elm", "oak")); // [1, 2, 1]
      List<Object> known = trees.lookup(List.of("elm", "yew")); // [2, null]
      List<Object> keys = trees.reverse(2); // [elm]
      System.out.println(Arrays.toString(ids) + " " + known + " " + keys);

      // Rows that come one at a time are batched, and come back in order.
      try (RowKeyer<String> keyer =
          client.assignRows(
              Keying.of("tree=species"),
              (order, keyed) -> System.out.println(order + " -> " + keyed.id(0)))) {
        keyer.add("order 17", "yew");
        keyer.add("order 18", "oak");
      }
    }
  }
}
