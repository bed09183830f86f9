package io.dimkey.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.function.Executable;

/** What many tests check. */
public final class Checks {
  private Checks() {}

  /** The call fails with this ErrorCode, given without its prefix, and names the cause. */
  public static DimkeyException refused(String code, String cause, Executable call) {
    DimkeyException error = assertThrows(DimkeyException.class, call);
    assertEquals("ERROR_CODE_" + code, error.code().name(), error.getMessage());
    assertContains(cause, error.getMessage());
    return error;
  }

  public static void assertContains(String expected, String text) {
    assertTrue(text.contains(expected), () -> "expected '" + expected + "' in: " + text);
  }

  /** Each key of the pairs has one id, the store's, and the ids are exactly 1 to the count. */
  public static void assertDense(
      DimkeyClient client, String dimension, int count, List<Map.Entry<String, Long>> pairs) {
    Map<String, Long> ids = new HashMap<>();
    for (Map.Entry<String, Long> pair : pairs) {
      assertEquals(ids.computeIfAbsent(pair.getKey(), key -> pair.getValue()), pair.getValue());
    }
    assertEquals(
        LongStream.rangeClosed(1, count).boxed().toList(), ids.values().stream().sorted().toList());
    assertEquals(
        new ArrayList<>(ids.values()),
        client.dimension(dimension).lookup(new ArrayList<>(ids.keySet())));
    assertEquals(count, client.counter(dimension).getLastId());
  }

  public static List<String> keys(String format, int count) {
    return IntStream.range(0, count).mapToObj(format::formatted).toList();
  }

  /** Waits, for a few minutes at most, until another process has made the file. */
  public static void awaitFile(Path file) {
    for (int tries = 0; !Files.exists(file); tries++) {
      assertTrue(tries < 4000, () -> file + " did not appear");
      LockSupport.parkNanos(50_000_000);
    }
  }
}
