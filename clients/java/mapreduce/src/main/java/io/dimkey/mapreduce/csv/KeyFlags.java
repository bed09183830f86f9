package io.dimkey.mapreduce.csv;

import io.dimkey.Keying;
import io.dimkey.v1.OnMiss;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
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

  @Option(names = "--at", paramLabel = "TIME|now", description = "The time of all rows.")
  private String at = "";

  @Option(names = "--at-column", paramLabel = "COL", description = "The time of each row.")
  private String atColumn;

  @Option(names = "--member", description = "Append the ids of members, not of their versions.")
  private boolean member;

  @Option(
      names = "--attr",
      paramLabel = "[OUT:]DIM.NAME",
      description = "Also append this attribute.")
  private List<String> attributes = new ArrayList<>();

  @Option(
      names = "--new-attr",
      paramLabel = "DIM.NAME=COL",
      description = "Give new members this attribute.")
  private List<String> newAttributes = new ArrayList<>();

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

  @Option(names = "--decimal-point", description = "Numbers are written 1,234.5.")
  private boolean decimalPoint;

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
    keying = withHistory(keying);
    keying = onMiss != null ? keying.onMiss(OnMiss.valueOf("ON_MISS_" + onMiss)) : keying;
    keying = rejects != null ? keying.rejects("dimkey_rejection") : keying;
    return keying
        .create(create)
        .dateFormat(dateFormat)
        .timezone(timezone)
        .decimalComma(decimalComma)
        .decimalPoint(decimalPoint);
  }

  private Keying withHistory(Keying plain) {
    Keying keying = plain.at(at).atColumn(atColumn).member(member);
    for (String text : attributes) {
      Matcher flag = match("--attr", "[OUT:]DIM.NAME", "(.+)\\.(\\w+)", text);
      keying = keying.attr(flag.group(1), flag.group(2));
    }
    for (String text : newAttributes) {
      Matcher flag = match("--new-attr", "DIM.NAME=COL", "(\\w+)\\.(\\w+)=(.+)", text);
      keying = keying.newAttr(flag.group(1), flag.group(2), flag.group(3));
    }
    return keying;
  }

  private static Matcher match(String flag, String form, String pattern, String text) {
    Matcher matcher = Pattern.compile(pattern).matcher(text);
    if (!matcher.matches()) {
      throw new IllegalArgumentException(flag + " takes " + form + ", not " + text);
    }
    return matcher;
  }

  private static Keying limited(Keying keying, String limit) {
    Matcher flag = match("--max-new", "[DIM=]N", "(?:(\\w+)=)?(\\d{1,18})", limit);
    long keys = Long.parseLong(flag.group(2));
    return flag.group(1) == null ? keying.maxNew(keys) : keying.maxNew(flag.group(1), keys);
  }
}
