package io.dimkey.mapreduce.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.charset.MalformedInputException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.io.Text;

/**
 * Finds a file's delimiter and header. The header is the first row that holds all wanted columns.
 */
final class LayoutFinder {
  private static final int SAMPLE_LINES = 100;

  private final Source source;
  private final FileOptions options;
  private final List<String> wanted;
  private final byte[] sample = new byte[1 << 20];
  private final int size;
  private final Comparator<Layout> likelihood =
      Comparator.comparingLong(this::matches)
          .thenComparingLong(LayoutFinder::named)
          .thenComparingInt(layout -> layout.names.size());
  private String delimiters = ",;\t|";
  private int firstOffset;

  LayoutFinder(Source source, FileOptions options, List<String> wanted) throws IOException {
    this.source = source;
    this.options = options;
    this.wanted = wanted;
    size = source.fill(sample, 0);
  }

  Layout find() throws IOException {
    if (size >= 4 && (sample[0] == 0 || sample[1] == 0)) {
      throw refusal("it has NUL bytes: for UTF-16, give --encoding UTF-16LE or UTF-16BE");
    }
    // Excel's way to name the delimiter.
    if (new String(sample, 0, 6, UTF_8).matches("sep=\\p{ASCII}[\r\n]")) {
      delimiters = String.valueOf((char) sample[4]);
      firstOffset = nextLine(0);
    }
    Layout layout = options.hasHeader() ? findHeader() : findFirstRow();
    if (!options.columns.isEmpty()) {
      if (options.columns.size() != layout.names.size()) {
        throw refusal(
            "--columns has "
                + options.columns.size()
                + " names for "
                + layout.names.size()
                + " fields");
      }
      layout.names = options.columns;
    }
    checkWanted(layout);
    return layout;
  }

  private Layout findHeader() throws IOException {
    Layout best = null;
    int offset = 0;
    int last = options.headerRow > 0 ? options.headerRow : SAMPLE_LINES;
    for (int line = 1; line <= last && offset < size; line++) {
      boolean counts = options.headerRow > 0 ? line == last : offset >= firstOffset;
      best = counts ? choose(best, readLine(offset)) : best;
      // A name that stands alone may be a title, so look on.
      if (best != null && matches(best) == wanted.size() && named(best) > 1) {
        break;
      }
      offset = nextLine(offset);
    }
    if (best == null) {
      throw refusal("no header was found: see --header-row, --no-header and --no-quotes");
    }
    try {
      int start = offsetOfLine(best.headerLine);
      Text.validateUTF8(sample, start, best.bodyOffset - start);
    } catch (MalformedInputException e) {
      throw refusal("the header is not valid UTF-8: name the file's encoding with --encoding");
    }
    return best;
  }

  private Layout choose(Layout earlier, Layout later) throws IOException {
    if (earlier == null || later == null) {
      return earlier == null ? later : earlier;
    }
    if (matches(earlier) == wanted.size() && matches(later) == wanted.size() && named(later) > 1) {
      throw refusal(
          String.format(
              "line %d and line %d could each be the header: say which with --header-row",
              earlier.headerLine, later.headerLine));
    }
    return matches(later) > matches(earlier) ? later : earlier;
  }

  /** The reading of a line that looks most like the header, or null if it has none. */
  private Layout readLine(int offset) {
    Layout best = null;
    for (Dialect dialect : options.dialects(delimiters)) {
      int end = dialect.scan(sample, offset, size, size < sample.length);
      if (end >= 0) {
        Layout layout = layoutFrom(dialect, Records.afterBreak(sample, end, size));
        layout.names = new ArrayList<>();
        for (int i = 0; i < dialect.fieldCount(); i++) {
          byte[] name = dialect.field(i);
          layout.names.add(name == null ? "" : Layout.unpadded(new String(name, UTF_8)));
        }
        layout.header = new String(sample, offset, end - offset, UTF_8);
        layout.headerLine = 1 + Records.countLines(sample, 0, offset);
        best = best == null || likelihood.compare(layout, best) > 0 ? layout : best;
      }
    }
    return best;
  }

  private Layout findFirstRow() throws IOException {
    List<Dialect> all = options.dialects(delimiters);
    List<Dialect> fitting = all.stream().filter(this::splitsMostRows).toList();
    // Unlike the others, a tab is never part of the text in row after row.
    if (fitting.stream().anyMatch(dialect -> dialect.delimiter == '\t')) {
      fitting = fitting.stream().filter(dialect -> dialect.delimiter == '\t').toList();
    }
    if (fitting.size() > 1) {
      throw refusal(
          "more than one character could separate the fields: say which with --delimiter");
    }
    Dialect dialect = fitting.isEmpty() ? all.get(0) : fitting.get(0);
    Layout layout = layoutFrom(dialect, firstOffset);
    List<Integer> widths = widths(dialect);
    layout.names =
        IntStream.rangeClosed(1, widths.isEmpty() ? options.columns.size() : widths.get(0))
            .mapToObj(String::valueOf)
            .toList();
    return layout;
  }

  private boolean splitsMostRows(Dialect dialect) {
    List<Integer> widths = widths(dialect);
    return 2 * widths.stream().filter(width -> width > 1).count() > widths.size();
  }

  /** How many fields each of the first rows has. */
  private List<Integer> widths(Dialect dialect) {
    List<Integer> widths = new ArrayList<>();
    int offset = firstOffset;
    while (widths.size() < SAMPLE_LINES && offset < size) {
      int end = dialect.scan(sample, offset, size, size < sample.length);
      if (end < 0) {
        break;
      }
      if (!dialect.isBlank(sample, offset, end, ' ')) {
        widths.add(dialect.fieldCount());
      }
      offset = Records.afterBreak(sample, end, size);
    }
    return widths;
  }

  private Layout layoutFrom(Dialect dialect, int bodyOffset) {
    Layout layout = new Layout();
    layout.delimiter = dialect.delimiter;
    layout.bodyOffset = bodyOffset;
    layout.bodyLine = 1 + Records.countLines(sample, 0, bodyOffset);
    return layout;
  }

  private void checkWanted(Layout layout) throws IOException {
    for (String name : wanted) {
      if (name.matches("\\d+") && options.hasHeader() && options.headerRow == 0) {
        throw refusal("a column named " + name + " needs --no-header, --header-row or --columns");
      }
      int count = layout.placesOf(name).length;
      if (count != 1) {
        throw refusal(
            String.format(
                "%s column is named %s in %s: see --header-row, --columns and --delimiter",
                count == 0 ? "no" : "more than one", name, layout.names));
      }
    }
  }

  private long matches(Layout layout) {
    return wanted.stream().filter(name -> layout.placesOf(name).length > 0).count();
  }

  private static long named(Layout layout) {
    return layout.names.stream().filter(name -> !name.isEmpty()).count();
  }

  private int nextLine(int offset) {
    return Records.afterBreak(sample, Records.endOfLine(sample, offset, size), size);
  }

  private int offsetOfLine(long line) {
    int offset = 0;
    for (long passed = 1; passed < line; passed++) {
      offset = nextLine(offset);
    }
    return offset;
  }

  private IOException refusal(String cause) {
    return new IOException(source.path + ": " + cause);
  }
}
