package io.dimkey.mapreduce.csv;

import io.dimkey.Keying;
import io.dimkey.v1.OnMiss;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The flags that say what to key, and how. */
final class KeyFlags {
  /** The values of --on-miss. */
  enum Miss {
    EMPTY,
    UNKNOWN,
    FAIL
  }

  @Option(
      names = "--key",
      required = true,
      paramLabel = "[OUT:]DIM=COL[,COL...]",
      description = "Append the id of these columns in DIM.")
  private List<String> keys;

  @Option(names = "--create", description = "Make missing dimensions, with text parts.")
  private boolean create;

  @Option(names = "--lookup", description = "Never create a key.")
  boolean lookup;

  @Option(names = "--on-miss", paramLabel = "empty|unknown|fail", description = "For --lookup.")
  private Miss onMiss;

  @Option(names = "--dry-run", description = "Only report the keys that would be new.")
  boolean dryRun;

  @Option(
      names = "--max-new",
      paramLabel = "[DIM=]N",
      description = "Refuse a run that would create more keys, before it creates any.")
  private List<String> maxNew = new ArrayList<>();

  @Option(names = "--rejects", paramLabel = "FILE", description = "Set bad rows aside there.")
  String rejects;

  @Option(names = "--null", paramLabel = "TEXT", description = "Another spelling of NULL.")
  private List<String> nulls = new ArrayList<>();

  @Option(
      names = "--date-format",
      paramLabel = "FORMAT",
      description = "dmy, mdy, ymd or strptime's.")
  private String dateFormat = "";

  @Option(names = "--timezone", paramLabel = "ZONE", description = "Default UTC.")
  private String timezone = "";

  @Option(names = "--decimal-comma", description = "Numbers are written 1.234,5.")
  private boolean decimalComma;

  Keying toKeying() {
    if (lookup ? create || dryRun || !maxNew.isEmpty() : onMiss != null) {
      throw new IllegalArgumentException(
          "--on-miss goes with --lookup, and --create, --dry-run and --max-new do not");
    }
    Keying keying = Keying.of(keys.get(0));
    for (String key : keys.subList(1, keys.size())) {
      keying = keying.key(key);
    }
    for (String spelling : nulls) {
      keying = keying.nullText(spelling);
    }
    for (String limit : maxNew) {
      keying = limited(keying, limit);
    }
    keying = onMiss != null ? keying.onMiss(OnMiss.valueOf("ON_MISS_" + onMiss)) : keying;
    keying = rejects != null ? keying.rejects("dimkey_rejection") : keying;
    return keying
        .create(create)
        .dateFormat(dateFormat)
        .timezone(timezone)
        .decimalComma(decimalComma);
  }

  private static Keying limited(Keying keying, String limit) {
    if (!limit.matches("(\\w+=)?\\d{1,18}")) {
      throw new IllegalArgumentException("--max-new takes [DIM=]N, not " + limit);
    }
    String[] sides = limit.split("=");
    long keys = Long.parseLong(sides[sides.length - 1]);
    return sides.length == 1 ? keying.maxNew(keys) : keying.maxNew(sides[0], keys);
  }
}
