package io.dimkey.mapreduce.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** Writes part files that each have the header, and rejected rows in hidden files beside them. */
final class CsvOutputFormat extends FileOutputFormat<CsvOutputFormat.Kind, Text> {
  private static final String REJECTS_PREFIX = "_rejects-";

  /** Which file a line goes to. */
  enum Kind {
    KEYED,
    REJECTED
  }

  @Override
  public RecordWriter<Kind, Text> getRecordWriter(TaskAttemptContext task) throws IOException {
    return new Writer(getDefaultWorkFile(task, ".csv"), task.getConfiguration());
  }

  /** Moves the rejected rows of a finished job into one file. */
  static void gatherRejects(Path output, Path target, Configuration configuration)
      throws IOException {
    FileSystem files = output.getFileSystem(configuration);
    FileStatus[] parts =
        files.listStatus(output, path -> path.getName().startsWith(REJECTS_PREFIX));
    Arrays.sort(parts);
    try (OutputStream all = target.getFileSystem(configuration).create(target)) {
      all.write("place,cause,row\n".getBytes(UTF_8));
      for (FileStatus part : parts) {
        try (InputStream rows = files.open(part.getPath())) {
          rows.transferTo(all);
        }
      }
    }
    for (FileStatus part : parts) {
      files.delete(part.getPath(), false);
    }
  }

  /** Makes each file when its first line comes. */
  private static final class Writer extends RecordWriter<Kind, Text> {
    private final Path part;
    private final Configuration configuration;
    private final Map<Kind, OutputStream> files = new EnumMap<>(Kind.class);

    Writer(Path part, Configuration configuration) {
      this.part = part;
      this.configuration = configuration;
    }

    @Override
    public void write(Kind kind, Text line) throws IOException {
      OutputStream file = files.containsKey(kind) ? files.get(kind) : open(kind);
      file.write(line.getBytes(), 0, line.getLength());
      file.write('\n');
    }

    private OutputStream open(Kind kind) throws IOException {
      Path path =
          kind == Kind.KEYED ? part : new Path(part.getParent(), REJECTS_PREFIX + part.getName());
      OutputStream file =
          new BufferedOutputStream(path.getFileSystem(configuration).create(path, false), 1 << 16);
      files.put(kind, file);
      CsvSettings settings = CsvSettings.load(configuration);
      if (kind == Kind.KEYED && settings.layout.header != null) {
        StringBuilder header = new StringBuilder(settings.layout.header);
        Dialect dialect = settings.newDialect();
        settings.outputs.forEach(
            name -> header.append((char) dialect.delimiter).append(dialect.quote(name)));
        file.write(header.append('\n').toString().getBytes(UTF_8));
      }
      return file;
    }

    @Override
    public void close(TaskAttemptContext task) throws IOException {
      for (OutputStream file : files.values()) {
        file.close();
      }
    }
  }
}
