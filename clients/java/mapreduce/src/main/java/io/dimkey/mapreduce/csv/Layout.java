package io.dimkey.mapreduce.csv;

import java.io.Serializable;
import java.text.Normalizer;
import java.util.List;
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

  /** The columns that a name could mean. A keying cannot tell names apart by their case. */
  int[] placesOf(String name) {
    return IntStream.range(0, names.size()).filter(i -> match(name, names.get(i))).toArray();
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
