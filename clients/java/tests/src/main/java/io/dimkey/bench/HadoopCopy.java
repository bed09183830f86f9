package io.dimkey.bench;

import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The least that a job can do: it writes each line of IN to OUT, after its offset. */
public final class HadoopCopy extends Configured implements Tool {
  @Override
  public int run(String[] arguments) throws Exception {
    Job job = Job.getInstance(getConf(), "copy");
    job.setNumReduceTasks(0);
    FileInputFormat.addInputPath(job, new Path(arguments[0]));
    FileOutputFormat.setOutputPath(job, new Path(arguments[1]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] arguments) throws Exception {
    System.exit(ToolRunner.run(new HadoopCopy(), arguments));
  }
}
