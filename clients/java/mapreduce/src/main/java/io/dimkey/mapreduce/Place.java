package io.dimkey.mapreduce;

import java.io.IOException;
import org.apache.hadoop.mapreduce.MapContext;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;

/** Where a mapper's current row is, for a message. */
final class Place {
  private final Object split;
  private final String key;

  Place(MapContext<?, ?, ?, ?> context) throws IOException, InterruptedException {
    split = context.getInputSplit();
    key = String.valueOf(context.getCurrentKey());
  }

  @Override
  public String toString() {
    return (split instanceof FileSplit ? ((FileSplit) split).getPath() : split) + ", " + key;
  }
}
