package io.dimkey.tests.mapreduce;

import static io.dimkey.tests.Checks.keys;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.dimkey.Frame;
import io.dimkey.Loading;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class AsOfTest extends WithHadoop {
  @Test
  void versionsAndAttributesAreThoseThatTheCommandAppends() throws Exception {
    client.createDimension(
        "product",
        List.of("sku"),
        List.of("name:history", "cost:decimal(9,2)", "mass:float64", "tag:bytes", "sold:bool"));
    Frame versions =
        Frame.ofRows(
            List.of("sku", "since", "name", "cost", "mass", "tag", "sold"),
            List.of(
                List.of("a", "2024-01-01", "", "1.5", 1e-7, new byte[] {0, -1}, true),
                List.of(
                    "a",
                    "2024-02-01T00:00:00.25",
                    "a \"b\", c",
                    "1.5",
                    12345678.0,
                    new byte[] {0, -1},
                    true)));
    client.load(versions, Loading.of("product", "sku").atColumn("since"));
    Path input = file("sku,day,title\na,15/01/2024,x\na,02/02/2024,y\nb,02/02/2024,z\n");
    String flags =
        "--key product=sku --at-column day --date-format dmy --attr from:product.valid_from";
    for (String name : List.of("name", "cost", "mass", "tag", "sold")) {
      flags += " --attr product." + name;
    }
    succeeded(run(input, flags + " --new-attr product.name=title"));
    List<String> expected =
        server.command(("lookup " + input + " " + flags).split(" ")).lines().toList();
    assertEquals(expected.subList(1, 4), body(expected.get(0)).lines().toList());
    assertEquals("z", expected.get(3).split(",")[5]);
  }

  @Test
  void realNumbersAreWrittenAsTheCommandWritesThem() throws Exception {
    List<Double> reals =
        new ArrayList<>(
            List.of(
                0.0,
                -0.0,
                1e-4,
                1e-5,
                100.0,
                1e14,
                1e15,
                1e23,
                0.1 + 0.2,
                Double.MIN_VALUE,
                Double.NaN,
                -1 / 0.0));
    new Random(1)
        .longs(500)
        .forEach(bits -> reals.addAll(List.of(Double.longBitsToDouble(bits), bits / 1e3)));
    List<String> codes = keys("%d", reals.size());
    client.load(Frame.of("code", codes).with("x", reals), Loading.of("real", "code").create());
    Path input = file("code\n" + String.join("\n", codes));
    String flags = "--key real=code --attr real.x";
    succeeded(run(input, flags + " --lookup"));
    assertEquals(
        server.command(("lookup " + input + " " + flags).split(" ")), parts("part-").get(0));
  }
}
