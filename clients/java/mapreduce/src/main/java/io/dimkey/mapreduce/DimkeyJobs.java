package io.dimkey.mapreduce;

import io.dimkey.DimkeyClient;
import io.dimkey.KeyPlan;
import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.OnMiss;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;

/**
 * Sets up a job to key its rows. Give the job its jar, input and output first, and get the plan
 * from {@link DimkeyClient#plan}.
 */
public final class DimkeyJobs {
  private DimkeyJobs() {}

  /**
   * Sets the job up to assign: in two phases, or in its mappers alone if it has no reducers. With
   * {@link io.dimkey.Keying#maxNew} this first runs another job, and throws if there are too many
   * new keys.
   */
  public static <R extends Writable> void assign(
      Job job,
      DimkeyClient client,
      KeyPlan plan,
      Class<R> rows,
      Class<? extends Facts<R, ?, ?>> facts)
      throws IOException, InterruptedException {
    if (plan.keying().hasMaxNew()) {
      plan.keying().checkMaxNew(PreviewJob.run(job, client, plan, facts, false));
    }
    KeyPlan ready = client.createMissing(plan).onMiss(OnMiss.ON_MISS_EMPTY);
    new JobSettings(client.options(), ready, true).store(job, facts);
    job.setMapperClass(LookupMapper.class);
    job.setReducerClass(CreateReducer.class);
    job.setMapOutputKeyClass(IntWritable.class);
    job.setMapOutputValueClass(rows);
  }

  /** Sets the job up to look keys up, with no reducers. It creates nothing. */
  public static void lookup(
      Job job, DimkeyClient client, KeyPlan plan, Class<? extends Facts<?, ?, ?>> facts) {
    new JobSettings(client.options(), plan, false).store(job, facts);
    job.setMapperClass(LookupMapper.class);
    job.setNumReduceTasks(0);
  }

  /** Runs another job on this one's input, which says what assign would create. */
  public static List<DimensionPreview> dryRun(
      Job job, DimkeyClient client, KeyPlan plan, Class<? extends Facts<?, ?, ?>> facts)
      throws IOException, InterruptedException {
    return PreviewJob.run(job, client, plan, facts, true);
  }
}
