package io.dimkey.mapreduce.csv;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.regex.Pattern;
import org.apache.hadoop.io.Text;

/** Recognises the row of totals that a report puts under its data, as the dimkey command does. */
final class Totals {
  /** The values of --totals. */
  enum Rule {
    FAIL,
    SKIP,
    KEEP
  }

  private final byte delimiter;
  private final Pattern pattern;

  Totals(byte delimiter) {
    this.delimiter = delimiter;
    String parting = String.format("\\x%02x", delimiter);
    pattern =
        Pattern.compile(
            "[ \"@]*+(?:totals|total|grand total)[ \":]*+(?=@)[^a-z0-9]*+[0-9][^a-z]*+"
                .replace("@", parting),
            Pattern.CASE_INSENSITIVE);
  }

  /** Whether the row's first value is "Total" or the like, and only figures follow. */
  boolean matches(Text row) {
    byte[] bytes = row.getBytes();
    for (int at = 0; at < row.getLength(); at++) {
      if (bytes[at] != ' ' && bytes[at] != '"' && bytes[at] != delimiter) {
        return "TtGg".indexOf(bytes[at]) >= 0
            && pattern.matcher(new String(bytes, 0, row.getLength(), ISO_8859_1)).matches();
      }
    }
    return false;
  }
}
