package io.dimkey.mapreduce;

import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import io.dimkey.KeyPlan;
import io.dimkey.MissFinder;
import io.dimkey.MissingKeys;
import io.dimkey.v1.DimensionPreview;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Queue;
import java.util.UUID;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;

/** Runs a job on another job's input that lists its distinct new keys, and previews them. */
final class PreviewJob {
  private PreviewJob() {}

  static List<DimensionPreview> run(
      Job original,
      DimkeyClient client,
      KeyPlan plan,
      Class<? extends Facts<?, ?, ?>> facts,
      boolean nearMatches)
      throws IOException, InterruptedException {
    Job job = Job.getInstance(original.getConfiguration(), original.getJobName() + " (preview)");
    Path output = FileOutputFormat.getOutputPath(original);
    Path beside = output != null ? output.getParent() : job.getWorkingDirectory();
    Path scratch = new Path(beside, "_dimkey-preview-" + UUID.randomUUID());
    new JobSettings(client.options(), plan, false).store(job, facts);
    configure(job, scratch);
    try {
      if (!job.waitForCompletion(true)) {
        throw new IOException("the job that looks for new keys failed; none was created");
      }
      try (SequenceFile.Reader keys =
          new SequenceFile.Reader(
              job.getConfiguration(),
              SequenceFile.Reader.file(new Path(scratch, "keys-r-00000")))) {
        long start = keys.getPosition();
        return MissingKeys.preview(client, plan, () -> new KeyFile(keys, start), nearMatches);
      }
    } catch (ClassNotFoundException e) {
      throw new IOException("a class of the job is not on the class path", e);
    } finally {
      scratch.getFileSystem(job.getConfiguration()).delete(scratch, true);
    }
  }

  /** One reducer is enough, since one call to the server must see all the keys anyway. */
  private static void configure(Job job, Path scratch) {
    job.setMapperClass(MissMapper.class);
    job.setCombinerClass(DistinctReducer.class);
    job.setReducerClass(DistinctReducer.class);
    job.setNumReduceTasks(1);
    job.setMapOutputKeyClass(BytesWritable.class);
    job.setMapOutputValueClass(NullWritable.class);
    job.setOutputKeyClass(BytesWritable.class);
    job.setOutputValueClass(NullWritable.class);
    job.setOutputFormatClass(SequenceFileOutputFormat.class);
    job.getConfiguration().set("mapreduce.output.basename", "keys");
    FileOutputFormat.setOutputPath(job, scratch);
  }

  private static final class MissMapper<R extends Writable>
      extends Mapper<Object, R, BytesWritable, NullWritable> {
    private final Queue<byte[]> missing = new ArrayDeque<>();

    @Override
    public void run(Context context) throws IOException, InterruptedException {
      JobSettings settings = JobSettings.load(context);
      Facts<R, Object, Object> facts = JobSettings.newFacts(context);
      try (DimkeyClient client = DimkeyClient.connect(settings.options())) {
        MissFinder finder = new MissFinder(client, settings.plan(), missing::add);
        while (context.nextKeyValue()) {
          R row = context.getCurrentValue();
          try {
            finder.add(facts.inputs(row));
          } catch (BadRowException e) {
            facts.reject(row, new Place(context).toString(), e.getMessage(), (key, value) -> {});
          }
          drain(context);
        }
        finder.close();
        drain(context);
      } catch (IOException | DimkeyException e) {
        Causes.print(e);
        throw e;
      }
    }

    private void drain(Context context) throws IOException, InterruptedException {
      while (!missing.isEmpty()) {
        context.write(new BytesWritable(missing.remove()), NullWritable.get());
      }
    }
  }

  private static final class DistinctReducer
      extends Reducer<BytesWritable, NullWritable, BytesWritable, NullWritable> {
    @Override
    protected void reduce(BytesWritable key, Iterable<NullWritable> repeats, Context context)
        throws IOException, InterruptedException {
      context.write(key, NullWritable.get());
    }
  }

  private static final class KeyFile implements Iterator<byte[]> {
    private final SequenceFile.Reader reader;
    private final BytesWritable key = new BytesWritable();
    private boolean more;

    KeyFile(SequenceFile.Reader reader, long start) {
      this.reader = reader;
      try {
        reader.seek(start);
        more = reader.next(key);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public boolean hasNext() {
      return more;
    }

    @Override
    public byte[] next() {
      if (!more) {
        throw new NoSuchElementException();
      }
      byte[] bytes = key.copyBytes();
      try {
        more = reader.next(key);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return bytes;
    }
  }
}
