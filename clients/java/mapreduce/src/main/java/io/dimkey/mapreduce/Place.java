package io.dimkey.mapreduce;

import java.io.IOException;
import org.apache.hadoop.mapreduce.MapContext;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;

/** Where a mapper's current row is, for a message. */
final class Place {
  private final Object split;
  private final Object key;

  Place(MapContext<?, ?, ?, ?> context) throws IOException, InterruptedException {
    split = context.getInputSplit();
    Object current = context.getCurrentKey();
    // Hadoop's own readers reuse their keys.
    key = current instanceof Line ? current : String.valueOf(current);
  }

  @Override
  public String toString() {
    return (split instanceof FileSplit file ? file.getPath() : split) + ", " + key;
  }
}
