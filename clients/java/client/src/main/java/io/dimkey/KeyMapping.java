package io.dimkey;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which columns of the facts make one dimension's key: {@code [OUT:]DIM=COL[,COL...]}. */
final class KeyMapping implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final Pattern TARGET = Pattern.compile("(?:([^=]+):)?([^:=]+)");

  /** Null for the default name. */
  final String output;

  final String dimension;
  final List<String> columns;

  KeyMapping(String target, List<String> columns) {
    Matcher matcher = TARGET.matcher(target);
    if (!matcher.matches() || columns.isEmpty() || columns.contains("")) {
      throw malformed(target + "=" + String.join(",", columns));
    }
    output = matcher.group(1);
    dimension = matcher.group(2);
    this.columns = columns;
  }

  static KeyMapping parse(String text) {
    String[] sides = text.split("=", 2);
    if (sides.length != 2) {
      throw malformed(text);
    }
    return new KeyMapping(sides[0], Arrays.asList(sides[1].split(",", -1)));
  }

  private static DimkeyException malformed(String text) {
    return DimkeyException.invalid("the key '" + text + "' is not [OUT:]DIM=COL[,COL...]");
  }
}
