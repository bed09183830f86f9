package io.dimkey.mapreduce.csv;

import io.dimkey.mapreduce.Line;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;

/**
 * The rows of delimited files, keyed by line. Nobody can tell in the middle of a file whether a
 * line break is quoted, so the submitter reads through each file that needs more than one split.
 */
final class CsvInputFormat extends FileInputFormat<Line, Text> {
  /** Those of the job's input files that are not empty. */
  List<FileStatus> files(JobContext job) throws IOException {
    List<FileStatus> files = listStatus(job);
    for (FileStatus file : files) {
      if (file.isDirectory()) {
        throw new IOException(
            file.getPath() + " is a folder: give -D " + INPUT_DIR_RECURSIVE + "=true to read it");
      }
    }
    files.removeIf(file -> file.getLen() == 0);
    return files;
  }

  @Override
  public List<InputSplit> getSplits(JobContext job) throws IOException {
    CsvSettings settings = CsvSettings.load(job.getConfiguration());
    List<InputSplit> splits = new ArrayList<>();
    for (FileStatus file : files(job)) {
      Layout layout = settings.findLayout(file.getPath(), job.getConfiguration());
      if (!layout.hasColumnsOf(settings.layout)) {
        throw new IOException(
            String.format(
                "%s has the columns %s, but the first file has %s, or another delimiter",
                file.getPath(), layout.names, settings.layout.names));
      }
      try (Source source = settings.open(file.getPath(), job.getConfiguration())) {
        Records records =
            new Records(source, settings.newDialect(), layout.bodyOffset, layout.bodyLine);
        long size =
            computeSplitSize(file.getBlockSize(), getMinSplitSize(job), getMaxSplitSize(job));
        long start = layout.bodyOffset;
        long line = layout.bodyLine;
        while (source.isSplittable && file.getLen() - start > size && skip(records, start + size)) {
          splits.add(
              split(job, file, start, records.offset()).at(line, line == layout.bodyLine, false));
          start = records.offset();
          line = records.line();
        }
        splits.add(split(job, file, start, file.getLen()).at(line, line == layout.bodyLine, true));
      }
    }
    return splits;
  }

  /** Moves to the first record that starts at the offset or later, if there is one. */
  private static boolean skip(Records records, long offset) throws IOException {
    while (records.advance()) {
      if (records.offset() >= offset) {
        return true;
      }
    }
    return false;
  }

  private static CsvSplit split(JobContext job, FileStatus file, long start, long end)
      throws IOException {
    BlockLocation[] blocks =
        file.getPath()
            .getFileSystem(job.getConfiguration())
            .getFileBlockLocations(file, (start + end) / 2, 1);
    String[] hosts = blocks.length > 0 ? blocks[0].getHosts() : new String[0];
    return new CsvSplit(file.getPath(), start, Math.max(end - start, 1), hosts);
  }

  @Override
  public RecordReader<Line, Text> createRecordReader(InputSplit split, TaskAttemptContext task) {
    return new Reader();
  }

  private static final class Reader extends RecordReader<Line, Text> {
    private final Text row = new Text();
    private CsvSplit split;
    private Source source;
    private Records records;
    private boolean followsHeader;
    private Totals totals;
    private Totals.Rule totalsRule;
    private long line;

    /** Whether the records are already at the next row. */
    private boolean isAhead;

    @Override
    public void initialize(InputSplit part, TaskAttemptContext task) throws IOException {
      Configuration configuration = task.getConfiguration();
      CsvSettings settings = CsvSettings.load(configuration);
      split = (CsvSplit) part;
      followsHeader = split.isFirst() && settings.layout.header != null;
      totals = new Totals(settings.layout.delimiter);
      totalsRule = settings.options.totals;
      source = settings.open(split.getPath(), configuration);
      records = new Records(source, settings.newDialect(), split.getStart(), split.firstLine());
    }

    @Override
    public boolean nextKeyValue() throws IOException {
      while ((isAhead || advanceToRow()) && split.holds(records.offset())) {
        isAhead = false;
        records.copyTo(row);
        line = records.line();
        if (!isRule() && !isSkippedTotals()) {
          return true;
        }
      }
      return false;
    }

    private boolean advanceToRow() throws IOException {
      while (records.advance()) {
        if (!records.isBlank(' ')) {
          return true;
        }
      }
      return false;
    }

    private boolean isSkippedTotals() throws IOException {
      if (totalsRule == Totals.Rule.KEEP || !totals.matches(row)) {
        return false;
      }
      isAhead = advanceToRow();
      if (!isAhead && totalsRule == Totals.Rule.FAIL) {
        throw new IOException(
            String.format(
                "%s, line %d: the last row looks like totals: give --totals skip or --totals keep",
                split.getPath(), line));
      }
      return !isAhead;
    }

    /** The row of dashes that SQL consoles print under the header. */
    private boolean isRule() {
      return followsHeader
          && records.offset() == split.getStart()
          && row.find("--") == 0
          && records.isBlank('-');
    }

    @Override
    public Line getCurrentKey() {
      return new Line(line);
    }

    @Override
    public Text getCurrentValue() {
      return row;
    }

    @Override
    public float getProgress() {
      return Math.min(1, (records.offset() - split.getStart()) / (float) split.getLength());
    }

    @Override
    public void close() throws IOException {
      if (source != null) {
        source.close();
      }
    }
  }
}
