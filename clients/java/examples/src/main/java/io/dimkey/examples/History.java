package io.dimkey.examples;

import io.dimkey.DimkeyClient;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.Loading;
import java.util.List;

/** {@code java -cp dimkey-client.jar:dimkey-examples.jar io.dimkey.examples.History HOST:PORT} */
public final class History {
  private History() {}

  public static void main(String[] arguments) {
    try (DimkeyClient client = DimkeyClient.connect(arguments[0])) {
      Frame versions =
          Frame.of("code", List.of("ann", "ann"))
              .with("size", List.of("small", "large"))
              .with("since", List.of("2024-06-01", "2024-08-01"));
      client.load(versions, Loading.of("customer", "code").atColumn("since").create("size"));

      Frame sales = Frame.of("code", List.of("ann")).with("day", List.of("2024-07-15"));
      Keying keying = Keying.of("customer=code").atColumn("day").attr("customer", "size");
      System.out.println(client.assign(sales, keying).row(0)); // [ann, 2024-07-15, 1, small]
    }
  }
}
