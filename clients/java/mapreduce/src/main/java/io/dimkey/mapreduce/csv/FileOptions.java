package io.dimkey.mapreduce.csv;

import java.io.Serializable;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** What the user has said of the input files. */
final class FileOptions implements Serializable {
  private static final long serialVersionUID = 1L;

  @Option(
      names = "--delimiter",
      paramLabel = "CHAR",
      description = "One character, or tab. By default it is found: comma, semicolon, tab or bar.")
  private String delimiter;

  @Option(
      names = "--encoding",
      paramLabel = "NAME",
      description = "For files without a byte order mark. Default UTF-8.")
  private String encoding = "UTF-8";

  @Option(names = "--header-row", paramLabel = "N", description = "The line of the header.")
  int headerRow;

  @Option(names = "--no-header", description = "The columns are 1, 2, ...")
  private boolean noHeader;

  @Option(
      names = "--columns",
      split = ",",
      paramLabel = "NAME",
      description = "Names for the columns. There is no header unless --header-row says so.")
  List<String> columns = new ArrayList<>();

  @Option(names = "--no-quotes", description = "Quotes are plain text.")
  private boolean noQuotes;

  @Option(
      names = "--totals",
      paramLabel = "fail|skip|keep",
      description = "For a last row that looks like totals. Default fail.")
  Totals.Rule totals = Totals.Rule.FAIL;

  boolean hasHeader() {
    return headerRow > 0 || (!noHeader && columns.isEmpty());
  }

  Charset encoding() {
    if (!Charset.isSupported(encoding)) {
      throw new IllegalArgumentException("--encoding " + encoding + " is not known");
    }
    return Charset.forName(encoding);
  }

  /** The dialects that a file may have, given the delimiters to try if the user named none. */
  List<Dialect> dialects(String usual) {
    String given = "tab".equals(delimiter) || "\\t".equals(delimiter) ? "\t" : delimiter;
    if (given != null && !given.matches("[\\p{ASCII}&&[^\"\r\n]]")) {
      throw new IllegalArgumentException("--delimiter takes one ASCII character, or tab");
    }
    List<Dialect> dialects = new ArrayList<>();
    for (char each : (given != null ? given : usual).toCharArray()) {
      dialects.add(dialect((byte) each));
    }
    return dialects;
  }

  Dialect dialect(byte chosen) {
    return new Dialect(chosen, !noQuotes);
  }
}
