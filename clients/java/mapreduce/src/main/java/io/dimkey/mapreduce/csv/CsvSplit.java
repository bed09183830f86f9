package io.dimkey.mapreduce.csv;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;

/** A part of a file that starts exactly where a record does. */
final class CsvSplit extends FileSplit {
  private long firstLine;
  private boolean isFirst;
  private boolean isLast;

  /** For Hadoop. */
  CsvSplit() {}

  CsvSplit(Path file, long start, long length, String[] hosts) {
    super(file, start, length, hosts);
  }

  CsvSplit at(long line, boolean first, boolean last) {
    firstLine = line;
    isFirst = first;
    isLast = last;
    return this;
  }

  long firstLine() {
    return firstLine;
  }

  boolean isFirst() {
    return isFirst;
  }

  /** The last split goes on to the end of the text, which may be longer than the file. */
  boolean holds(long offset) {
    return isLast || offset < getStart() + getLength();
  }

  @Override
  public void write(DataOutput output) throws IOException {
    super.write(output);
    output.writeLong(firstLine);
    output.writeBoolean(isFirst);
    output.writeBoolean(isLast);
  }

  @Override
  public void readFields(DataInput input) throws IOException {
    super.readFields(input);
    at(input.readLong(), input.readBoolean(), input.readBoolean());
  }
}
