package io.dimkey;

import java.io.Serializable;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Which columns of the facts make one dimension's key: {@code [OUT:]DIM=COL[,COL...]}.
 *
 * @param output null for the default name
 */
record KeyMapping(String output, String dimension, List<String> columns) implements Serializable {
  private static final Pattern TARGET = Pattern.compile("(?:([^=]+):)?([^:=]+)");

  static KeyMapping of(String target, String... columns) {
    Matcher matcher = TARGET.matcher(target);
    if (!matcher.matches() || columns.length == 0 || List.of(columns).contains("")) {
      throw malformed(target + "=" + String.join(",", columns));
    }
    return new KeyMapping(matcher.group(1), matcher.group(2), List.of(columns));
  }

  static KeyMapping parse(String text) {
    String[] sides = text.split("=", 2);
    if (sides.length != 2) {
      throw malformed(text);
    }
    return of(sides[0], sides[1].split(",", -1));
  }

  private static DimkeyException malformed(String text) {
    return DimkeyException.invalid("the key '" + text + "' is not [OUT:]DIM=COL[,COL...]");
  }
}
