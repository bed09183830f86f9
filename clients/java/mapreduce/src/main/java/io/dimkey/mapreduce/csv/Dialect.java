package io.dimkey.mapreduce.csv;

import java.util.Arrays;

/**
 * Finds the fields of one record of delimited text, by the rules of the dimkey command. A record
 * ends in LF, CRLF or CR. A quote opens a quoted field only at the field's start, spaces aside.
 */
final class Dialect {
  /** The text ended before the record did. */
  static final int UNFINISHED = -1;

  /** The text ended inside quotes. */
  static final int OPEN_QUOTE = -2;

  /** Something like {@code "a"b}. */
  static final int TEXT_AFTER_QUOTE = -3;

  private static final byte DOS_END_OF_FILE = 0x1a;

  final byte delimiter;
  final boolean quotes;

  // The record that was last scanned.
  private byte[] text;
  private int start;
  private int[] ends = new int[16];
  private int count;

  Dialect(byte delimiter, boolean quotes) {
    this.delimiter = delimiter;
    this.quotes = quotes;
  }

  /** Where the record at {@code from} ends: at a line break, or at a limit that is final. */
  int scan(byte[] bytes, int from, int limit, boolean isFinal) {
    text = bytes;
    start = from;
    count = 0;
    for (int at = from; ; at++) {
      at = endOfField(at, limit);
      if (at < 0 || (at == limit && !isFinal)) {
        return at < 0 ? at : UNFINISHED;
      }
      ends = count < ends.length ? ends : Arrays.copyOf(ends, 2 * count);
      ends[count++] = at;
      if (at == limit || text[at] != delimiter) {
        return at;
      }
    }
  }

  private int endOfField(int from, int limit) {
    int at = skipSpaces(from, limit);
    if (!quotes || at == limit || text[at] != '"') {
      while (at < limit && !endsField(text[at])) {
        at++;
      }
      return at;
    }
    // A doubled quote closes the quotes and opens them again.
    while (at < limit && text[at] == '"') {
      do {
        at++;
      } while (at < limit && text[at] != '"');
      if (at++ == limit) {
        return OPEN_QUOTE;
      }
    }
    at = skipSpaces(at, limit);
    return at == limit || endsField(text[at]) ? at : TEXT_AFTER_QUOTE;
  }

  private int skipSpaces(int from, int limit) {
    int at = from;
    while (at < limit && text[at] == ' ' && delimiter != ' ') {
      at++;
    }
    return at;
  }

  private boolean endsField(byte character) {
    return character == delimiter || isBreak(character);
  }

  static boolean isBreak(byte character) {
    return character == '\n' || character == '\r';
  }

  int fieldCount() {
    return count;
  }

  /** What a field stands for: null if it is empty or all spaces, quoted or not. */
  byte[] field(int index) {
    int from = index == 0 ? start : ends[index - 1] + 1;
    int first = skipSpaces(from, ends[index]);
    byte[] value =
        quotes && first < ends[index] && text[first] == '"'
            ? unquote(first + 1, ends[index])
            : Arrays.copyOfRange(text, from, ends[index]);
    for (byte character : value) {
      if (character != ' ') {
        return value;
      }
    }
    return null;
  }

  private byte[] unquote(int from, int fieldEnd) {
    int end = fieldEnd - 1;
    while (text[end] != '"') {
      end--;
    }
    byte[] value = new byte[end - from];
    int length = 0;
    for (int at = from; at < end; at += text[at] == '"' ? 2 : 1) {
      value[length++] = text[at];
    }
    return Arrays.copyOf(value, length);
  }

  /** Whether the text holds only delimiters, white space and the filler. */
  boolean isBlank(byte[] bytes, int from, int to, char filler) {
    for (int at = from; at < to; at++) {
      byte b = bytes[at];
      if (b != delimiter && b != ' ' && b != '\t' && b != filler && b != DOS_END_OF_FILE) {
        return false;
      }
    }
    return true;
  }

  /** A value as a field, quoted if anything in it could be misread. */
  String quote(String value) {
    boolean plain =
        !value.isEmpty()
            && value.equals(value.trim())
            && value.chars().noneMatch(c -> c == delimiter || "\"\r\n,;\t|".indexOf(c) >= 0);
    return plain ? value : '"' + value.replace("\"", "\"\"") + '"';
  }
}
