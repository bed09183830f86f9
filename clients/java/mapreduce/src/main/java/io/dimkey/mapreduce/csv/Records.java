package io.dimkey.mapreduce.csv;

import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.io.Text;

/**
 * Cuts a source into records, from an offset where one starts. Where a record with a stray quote
 * ends cannot be known, so its first line is taken for it.
 */
final class Records {
  private static final int MAX_RECORD_BYTES = 8 << 20;

  private final Source source;
  private final Dialect dialect;
  private byte[] buffer = new byte[1 << 16];
  private int held;
  private boolean ended;
  private long bufferOffset;
  private int start;
  private int end;
  private int next;
  private long line;

  Records(Source source, Dialect dialect, long offset, long line) throws IOException {
    this.source = source;
    this.dialect = dialect;
    this.line = line;
    bufferOffset = offset;
    source.skipTo(offset);
  }

  /** Moves to the next record, if there is one. */
  boolean advance() throws IOException {
    line += countLines(buffer, start, next);
    start = next;
    while (!ended || start < held) {
      end = findEnd();
      // The byte after the line break must be here, since it may be the LF of a CRLF.
      if (end >= 0 && (ended || end + 1 < held)) {
        next = afterBreak(buffer, end, held);
        return true;
      }
      readMore();
    }
    next = start;
    return false;
  }

  private int findEnd() {
    int found = dialect.scan(buffer, start, held, ended);
    boolean isStray =
        found == Dialect.TEXT_AFTER_QUOTE
            || (found == Dialect.OPEN_QUOTE && (ended || held - start > MAX_RECORD_BYTES));
    return isStray ? endOfLine(buffer, start, held) : found;
  }

  private void readMore() throws IOException {
    if (held - start > MAX_RECORD_BYTES) {
      throw new IOException(source.path + ", line " + line + ": the row is longer than 8 MiB");
    }
    System.arraycopy(buffer, start, buffer, 0, held - start);
    bufferOffset += start;
    held -= start;
    start = 0;
    if (held == buffer.length) {
      buffer = Arrays.copyOf(buffer, Math.min(2 * held, MAX_RECORD_BYTES + 2));
    }
    held = source.fill(buffer, held);
    ended = held < buffer.length;
  }

  static int endOfLine(byte[] text, int from, int limit) {
    int at = from;
    while (at < limit && !Dialect.isBreak(text[at])) {
      at++;
    }
    return at;
  }

  static int afterBreak(byte[] text, int at, int limit) {
    boolean isPair = at + 1 < limit && text[at] == '\r' && text[at + 1] == '\n';
    return Math.min(at + (isPair ? 2 : 1), limit);
  }

  static int countLines(byte[] text, int from, int to) {
    int lines = 0;
    for (int at = endOfLine(text, from, to); at < to; lines++) {
      at = endOfLine(text, afterBreak(text, at, to), to);
    }
    return lines;
  }

  /** The record's place in the source's text. */
  long offset() {
    return bufferOffset + start;
  }

  long line() {
    return line;
  }

  boolean isBlank(char filler) {
    return dialect.isBlank(buffer, start, end, filler);
  }

  /** The record as it came, without its line break. */
  void copyTo(Text target) {
    target.set(buffer, start, end - start);
  }
}
