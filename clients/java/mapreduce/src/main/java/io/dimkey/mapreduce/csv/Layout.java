package io.dimkey.mapreduce.csv;

import java.io.Serializable;
import java.text.Normalizer;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** How one file is laid out. */
final class Layout implements Serializable {
  private static final long serialVersionUID = 1L;

  byte delimiter;

  /** Without padding; "1", "2" and so on if nothing names the columns. */
  List<String> names;

  /** As it came, or null if there is none. */
  String header;

  long headerLine;
  int bodyOffset;
  long bodyLine;

  /** The columns that a name could mean. Its exact spelling is preferred. */
  int[] placesOf(String name) {
    int[] exact = placesWhere(name::equals);
    return exact.length > 0 ? exact : placesWhere(other -> match(name, other));
  }

  private int[] placesWhere(Predicate<String> test) {
    return IntStream.range(0, names.size()).filter(i -> test.test(names.get(i))).toArray();
  }

  boolean hasColumnsOf(Layout other) {
    return delimiter == other.delimiter
        && names.size() == other.names.size()
        && IntStream.range(0, names.size()).allMatch(i -> match(names.get(i), other.names.get(i)));
  }

  private static boolean match(String one, String other) {
    return Normalizer.normalize(unpadded(one), Normalizer.Form.NFC)
        .equalsIgnoreCase(Normalizer.normalize(unpadded(other), Normalizer.Form.NFC));
  }

  static String unpadded(String name) {
    return name.replaceAll("^[ \t\u00A0\uFEFF]+|(?<![ \t\u00A0\uFEFF])[ \t\u00A0\uFEFF]+$", "");
  }
}
