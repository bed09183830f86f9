package io.dimkey.examples;

import io.dimkey.DimkeyClient;
import io.dimkey.KeyPlan;
import io.dimkey.Keyed;
import io.dimkey.Keying;
import io.dimkey.mapreduce.BadRowException;
import io.dimkey.mapreduce.DimkeyJobs;
import io.dimkey.mapreduce.Facts;
import io.dimkey.v1.Type;
import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * A job of one's own on dimkey's Mapper and Reducer: puts the page's id before each line {@code
 * TIME PAGE} of a log. With dimkey-mapreduce.jar in HADOOP_CLASSPATH: {@code hadoop jar
 * dimkey-examples.jar io.dimkey.examples.KeyVisits -libjars dimkey-mapreduce.jar HOST:PORT IN OUT}
 */
public final class KeyVisits extends Configured implements Tool {
  /** Where a line's key is, and what to write once it has an id. */
  public static final class Visits implements Facts<Text, LongWritable, Text> {
    @Override
    public Object[] inputs(Text line) throws BadRowException {
      String[] fields = line.toString().split(" ");
      if (fields.length != 2) {
        throw new BadRowException("the line is not TIME PAGE");
      }
      return new Object[] {fields[1]};
    }

    @Override
    public void write(Text line, Keyed keyed, Output<LongWritable, Text> output)
        throws IOException, InterruptedException {
      output.write(new LongWritable(keyed.id(0)), line);
    }
  }

  @Override
  public int run(String[] arguments) throws Exception {
    Job job = Job.getInstance(getConf(), "key visits");
    job.setJarByClass(KeyVisits.class);
    FileInputFormat.addInputPath(job, new Path(arguments[1]));
    FileOutputFormat.setOutputPath(job, new Path(arguments[2]));
    try (DimkeyClient client = DimkeyClient.connect(arguments[0])) {
      KeyPlan plan = client.plan(Keying.of("page=url").create(true), column -> Type.TYPE_TEXT);
      DimkeyJobs.assign(job, client, plan, Text.class, Visits.class);
    }
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] arguments) throws Exception {
    System.exit(ToolRunner.run(new KeyVisits(), arguments));
  }
}
