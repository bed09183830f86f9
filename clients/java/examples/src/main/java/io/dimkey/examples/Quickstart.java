package io.dimkey.examples;

import io.dimkey.Dimension;
import io.dimkey.DimkeyClient;
import io.dimkey.Keying;
import io.dimkey.RowKeyer;
import java.util.Arrays;

/**
 * {@code java -cp dimkey-client.jar:dimkey-examples.jar io.dimkey.examples.Quickstart HOST:PORT}
 */
public final class Quickstart {
  private Quickstart() {}

  public static void main(String[] arguments) {
    try (DimkeyClient client = DimkeyClient.connect(arguments[0])) {
      Dimension trees = client.createDimension("tree");
      System.out.println(Arrays.toString(trees.getOrCreate(Arrays.asList("oak", "elm", "oak"))));
      System.out.println(trees.lookup(Arrays.asList("elm", "yew")));
      System.out.println(trees.reverse(2));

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
